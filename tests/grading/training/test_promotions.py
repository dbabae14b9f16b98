"""Tests of model comparison, promotion, rollback and rescoring."""

import html

import pytest
from django.contrib.auth.models import Permission
from django.urls import reverse

from grading.assignments.rubrics.services import revise_rubric
from grading.core.exceptions import ServiceError
from grading.operations.heartbeat import record_status
from grading.reviews.releases import release_review
from grading.scoring.services import claim_batch, store_results
from grading.submissions.services import submit_essay
from grading.training.models import Promotion, Run
from grading.training.promotions import (
    get_current_promotion,
    promote_version,
    rescore_with_active_model,
)
from grading.training.runs import start_run
from scorer.bundles import BUNDLED_TERMS, BUNDLED_WEIGHTS_VARIABLE, Bundle
from tests.grading.fits import factories
from tests.grading.reviews.factories import create_assignment
from tests.grading.training.factories import (
    TEXT,
    build_rows,
    enqueue_run,
    get_admin_url,
    score_all_batches,
    submit_and_get_version,
    train_model,
)
from tests.support.fixtures import ESSAY, build_scorer_result, create_user
from worker.tasks.training import process_next_run

pytestmark = [pytest.mark.usefixtures("reader"), pytest.mark.slow]


def build_ellipse_rows(rubric, count=30):
    scores = (
        {trait.name: 1 + row["ideas"] / 2 for trait in rubric.spec.traits}
        for row in build_rows(count)
    )
    return [
        {"text": row["text"], **row_scores}
        for row, row_scores in zip(build_rows(count), scores, strict=True)
    ]


def post_action(client, instance, action, **data):
    return html.unescape(client.post(get_admin_url(instance, action), data, follow=True).text)


def post_rollback(client, rubric):
    rubric.refresh_from_db()
    return post_action(client, rubric, "rollback", promotion=get_current_promotion(rubric).pk)


def test_promote_worse_candidate_requires_reason_and_rolls_back(
    custom_rubric, course, student, admin_client, admin_user
):
    baseline_run = train_model(custom_rubric, build_rows(100))
    assert "is now the active model" in post_action(admin_client, baseline_run.candidate, "promote")
    inverted_rows = [row | {"style": 60 - row["style"]} for row in build_rows(30, 1)]
    worse_run = train_model(
        custom_rubric,
        build_rows(20, 2),
        recipe="",
        candidate=train_model(custom_rubric, inverted_rows).candidate,
    )
    assert worse_run.baseline == baseline_run.candidate
    assert (
        worse_run.parsed_comparison.active.compared
        == worse_run.parsed_comparison.candidate.compared
        == 20
    )
    assert not worse_run.parsed_comparison.caveat

    page = post_action(admin_client, worse_run.candidate, "promote", reason=" ")
    assert "It is worse than the active model" in page and Promotion.objects.count() == 1
    assert "A trial." in post_action(
        admin_client, worse_run.candidate, "promote", reason="A trial."
    )
    promotion = Promotion.objects.first()
    assert (promotion.author, promotion.reason) == (admin_user, "A trial.")
    assert any("worse" in warning for warning in promotion.concerns)
    assert (
        submit_and_get_version(create_assignment(course, rubric=custom_rubric), student)
        == worse_run.candidate.version
    )

    assert "is active again" in post_action(
        admin_client, custom_rubric, "rollback", promotion=promotion.pk
    )
    assert "nothing was done" in post_action(
        admin_client, custom_rubric, "rollback", promotion=promotion.pk
    )
    assert (
        submit_and_get_version(create_assignment(course, rubric=custom_rubric), student)
        == baseline_run.candidate.version
    )
    assert "There is no model now" in post_rollback(admin_client, custom_rubric)


def test_comparison_training_overlap_omits_active_model(custom_rubric, admin_user):
    first_run = train_model(custom_rubric, build_rows(40))
    promote_version(first_run.candidate, admin_user, "To begin with.")
    # Each of the ten held-out essays now has an author from the first model's training set.
    second_run = train_model(
        custom_rubric,
        [row | {"student": f"pupil-0-{index % 13}"} for index, row in enumerate(build_rows(40))],
    )
    assert second_run.parsed_comparison.active is None
    assert "learnt from nearly all of these essays" in " ".join(
        second_run.parsed_comparison.promotion_warnings
    )


def test_promote_failed_fairness_check_requires_reason(custom_rubric, admin_client):
    version = train_model(custom_rubric, build_rows(40)).candidate
    biased_rows = [
        row | {"gender": "xy"[index % 2], "ideas": max(row["ideas"] - 3 * (index % 2), 0)}
        for index, row in enumerate(build_rows(200, 1))
    ]
    evaluation_run = train_model(custom_rubric, biased_rows, recipe="", candidate=version)
    assert evaluation_run.parsed_comparison.candidate.compared == 200
    assert "fails the fairness limit for gender: y" in post_action(admin_client, version, "promote")
    assert not Promotion.objects.exists()


def test_promote_started_assignment_stays_pinned_until_rescored(
    assignment, course, teacher, student, admin_client, admin_user
):
    rubric, old_version = assignment.rubric, Bundle.find("ellipse").version
    empty_assignment = create_assignment(course)
    released_essay, unreleased_essay = (
        submit_essay(assignment, student, text) for text in (ESSAY, TEXT)
    )
    score_all_batches()
    review = release_review(released_essay, teacher).review
    new_version = train_model(rubric, build_ellipse_rows(rubric)).candidate
    promote_version(new_version, admin_user, "To try it.")
    assert (
        submit_and_get_version(assignment, student),
        submit_and_get_version(empty_assignment, student),
    ) == (
        old_version,
        new_version.version,
    )

    claimed_submission = submit_essay(assignment, student, ESSAY)
    jobs = claim_batch("ellipse")
    page = post_action(admin_client, rubric, "rescore", assignment=assignment.pk)
    assert "3 essays will be scored again" in page
    assert store_results(jobs, [build_scorer_result(claimed_submission)], old_version) == []
    score_all_batches()
    versions = assignment.submissions.order_by("pk").values_list("result__model_version", flat=True)
    assert list(versions) == [old_version, *[new_version.version] * 3]
    assert assignment.submissions.get(pk=released_essay.pk).release.review == review
    assert unreleased_essay.results.count() == 2

    post_rollback(admin_client, rubric)
    assert (
        submit_and_get_version(assignment, student),
        submit_and_get_version(create_assignment(course), student),
    ) == (
        new_version.version,
        old_version,
    )
    assert "Rescore all 2 assignments" in admin_client.get(get_admin_url(rubric)).text
    post_action(admin_client, rubric, "rescore", all="")
    score_all_batches()
    assert set(versions.all()) == {old_version}


def test_promote_with_fitted_model_keeps_predictions(custom_assignment, teacher, admin_user):
    essays = factories.create_encoded_essays(custom_assignment, 24)
    factories.label_essays(essays[:20], teacher)
    original_scores = factories.get_predicted_scores(essays[-1])
    assert original_scores

    promote_version(
        train_model(custom_assignment.rubric, build_rows(40), kinds=[]).candidate,
        admin_user,
        "To try it.",
    )
    factories.run_workers_until_idle()
    (late_essay,) = factories.create_encoded_essays(custom_assignment, 1)
    assert factories.get_predicted_scores(essays[-1]) == original_scores
    assert late_essay.result.model_version == essays[-1].result.model_version

    assert rescore_with_active_model(custom_assignment) == 25
    factories.run_workers_until_idle()
    assert factories.get_predicted_scores(essays[-1]) == original_scores and essays[
        -1
    ].result.model.endswith("-fitted")


def test_rubric_picker_promoted_model_shows_agreement_and_terms(
    custom_rubric, course, teacher, web_client, admin_user, monkeypatch
):
    def get_choice_html():
        page = web_client(teacher).get(reverse("assignments:create", args=[course.pk])).text
        return html.unescape(page).split("<bdi>Story</bdi>")[1].split("</label>")[0]

    promote_version(train_model(custom_rubric, build_rows(40)).candidate, admin_user, "To try it.")
    assert "(10 from uploaded tables)" in get_choice_html() and BUNDLED_TERMS in get_choice_html()
    monkeypatch.setenv(BUNDLED_WEIGHTS_VARIABLE, "off")
    assert "agreement with people" not in get_choice_html() and "MIT licence" in get_choice_html()


def test_revised_rubric_keeps_model_and_rollback(
    custom_assignment, student, admin_user, admin_client
):
    version = train_model(custom_assignment.rubric, build_rows(40)).candidate
    promote_version(version, admin_user, "To try it.")
    submit_essay(custom_assignment, student, TEXT)
    revised_rubric = revise_rubric(
        custom_assignment.rubric, custom_assignment.rubric.definition | {"label": "Tale"}
    )
    assert revised_rubric != custom_assignment.rubric and revised_rubric.bundle == version.bundle
    assert "There is no model now" in post_rollback(admin_client, revised_rubric)
    assert admin_client.post(get_admin_url(version, "delete"), {"post": "yes"}).status_code == 403


def test_admin_actions_view_only_staff_get_403(assignment, web_client):
    viewer = create_user("viewer")
    viewer.is_staff = True
    viewer.save()
    version, client = assignment.rubric.versions.get(), web_client(viewer)
    assert client.get(get_admin_url(version, "download")).status_code == 403
    viewer.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    assert client.get(get_admin_url(version)).status_code == 200
    urls = [get_admin_url(version, "promote"), get_admin_url(version, "compare")]
    urls += [get_admin_url(assignment.rubric, button) for button in ("rollback", "rescore")]
    urls += [reverse(f"admin:training_{kind}_add") for kind in ("run", "table", "modelversion")]
    assert {client.post(post_url).status_code for post_url in urls} == {403}


def test_revised_rubric_shares_tables_and_promotions(
    custom_rubric, custom_assignment, course, student, admin_client, admin_user
):
    run = train_model(custom_rubric, build_rows(40))
    promote_version(run.candidate, admin_user, "To begin with.")
    submit_essay(custom_assignment, student, TEXT)
    custom_rubric.refresh_from_db()
    revised_rubric = revise_rubric(
        custom_rubric, custom_rubric.definition | {"label": "Short story"}
    )
    assert revised_rubric != custom_rubric and revised_rubric.has_model
    assert (
        f"rubric={revised_rubric.pk}&amp;tables="
        in admin_client.get(get_admin_url(run.tables.get())).text
    )
    assert start_run(Run(rubric=revised_rubric, recipe="fit", kinds=[]), list(run.tables.all())).pk
    assert "There is no model now" in post_rollback(admin_client, revised_rubric)
    revised_rubric.refresh_from_db()
    assert (
        not revised_rubric.has_model
        and not create_assignment(course, rubric=revised_rubric).has_model
    )


def test_comparison_small_duplicated_table_is_inconclusive(custom_rubric, admin_client):
    table = build_rows(40)
    run = train_model(
        custom_rubric, table + [row | {"student": f"{row['student']}b"} for row in table]
    )
    assert run.parsed_comparison.trained_on + run.parsed_comparison.candidate.compared == len(table)
    assert "too close to tell" in post_action(admin_client, run.candidate, "promote")
    assert not Promotion.objects.exists()


def test_start_run_gpu_recipe_without_gpu_is_rejected(custom_rubric):
    record_status("training")
    with pytest.raises(ServiceError, match="needs a GPU"):
        enqueue_run(custom_rubric, build_rows(70), recipe="paper")
    record_status("training", has_gpu=True)
    assert enqueue_run(custom_rubric, build_rows(70), recipe="paper").pk and not process_next_run()
