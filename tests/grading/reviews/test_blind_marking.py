"""Scores in the blind sample are hidden from teachers until release."""

import re
from io import BytesIO
from zipfile import ZipFile

from django.db import transaction
from django.urls import reverse

from grading.reviews import blind_marking, bulk_release
from grading.reviews.models import ScoreMask
from grading.reviews.releases import release_review
from grading.reviews.services import save_review
from grading.submissions.models import Result
from grading.submissions.services import rescore_submission
from tests.grading.fits.factories import (
    create_custom_assignment,
    create_encoded_essays,
    get_predicted_scores,
    label_essays,
    refresh_essays,
)
from tests.grading.reviews.factories import (
    create_submission,
    extract_form_data,
    get_assignment_url,
    get_submission_url,
    update_assignment,
)
from tests.grading.test_every_route import ACCESS_LEVELS, build_route_url, collect_arguments
from tests.support.fixtures import score_queued_submissions

_CSRF_TOKEN_PATTERN = rb'(csrfmiddlewaretoken" value=|X-CSRFToken": )"\w+"'


def build_uniform_scores(submission, score):
    return {trait.name: score for trait in submission.assignment.spec.traits}


def get_masked_ids():
    return set(ScoreMask.objects.values_list("pk", flat=True))


def normalize_body(response):
    """Return the body of `response` without CSRF tokens or a spreadsheet's timestamps."""
    body = response.getvalue()
    if body.startswith(b"PK"):
        with ZipFile(BytesIO(body)) as archive:
            body = b"".join(
                archive.read(name) for name in archive.namelist() if "Props" not in name
            )
    return re.sub(_CSRF_TOKEN_PATTERN, b"", body)


def test_routes_hidden_scores_changed_return_same_responses(
    scored_submission, assignment, teacher, web_client
):
    arguments = collect_arguments(scored_submission, teacher)
    client, early_submission = web_client(teacher), create_submission(assignment, "before")
    blind_marking.set_sample_percent(assignment, 100)
    late_submission = create_submission(assignment, "after", 2.0, interval_radius=1)
    save_review(late_submission, teacher, scores=build_uniform_scores(late_submission, 2))
    urls = {
        build_route_url(name, arguments | {"submission_id": submission.pk}): name
        for name in ACCESS_LEVELS.keys() - {"api:schema"}
        for submission in (early_submission, late_submission)
    }

    def fetch_bodies(request_urls):
        responses = {url: client.get(url) for url in request_urls}
        return {
            url: normalize_body(response)
            for url, response in responses.items()
            if response.status_code == 200
        }

    def overwrite_scores():
        hidden_results = Result.objects.filter(
            submission__in=[early_submission, late_submission]
        ).exclude(traits={})
        for index, result in enumerate(hidden_results.order_by("-pk")):
            trait = {"score": 5, "estimate": 4.9, "low": 4.1, "high": 5, "comment": "Superb."}
            Result.objects.filter(pk=result.pk).update(
                traits=dict.fromkeys(result.traits, trait),
                overall=5,
                next_steps=["Publish it."],
                uncertainty=index / 2,
            )

    def find_affected_routes(request_urls):
        with transaction.atomic():
            baseline = fetch_bodies(request_urls)
            overwrite_scores()
            changed_urls = [
                url for url, body in fetch_bodies(baseline).items() if body != baseline[url]
            ]
            transaction.set_rollback(True)
        # Some responses, such as a new sign-in form, differ on every request.
        return {
            urls[url] for url, body in fetch_bodies(changed_urls).items() if body == baseline[url]
        }

    readable_urls = fetch_bodies(urls)  # The first requests create the CSRF secret and a key.
    assert find_affected_routes(readable_urls) == set()
    blind_marking.unmask_results(assignment.submissions.all())
    score_routes = {
        "reviews:queue",
        "reviews:review",
        "reviews:history",
        "api:queue",
        "api:submission",
    }
    score_routes |= {"dashboard:assignment", "dashboard:csv", "dashboard:xlsx"}
    affected_routes = find_affected_routes(
        url for url in readable_urls if urls[url] in score_routes
    )
    assert affected_routes == score_routes, "Without masks, the check must detect the score routes."


def test_agreement_blind_review_uses_hidden_result(
    web_client, api_client, scored_submission, teacher
):
    client, assignment = web_client(teacher), scored_submission.assignment
    client.post(get_assignment_url(assignment, "fits:model"), {"blind_percent": 100})
    page = client.get(get_submission_url(scored_submission)).text
    assert "The suggested scores are hidden for this essay" in page and "Plural subject." in page
    scores = {f"trait-{index}": "3" for index in range(6)}
    client.post(
        get_submission_url(scored_submission), extract_form_data(page, release="", **scores)
    )
    body = api_client(teacher).get(f"/api/v1/submissions/{scored_submission.pk}/").json()
    assert (body["review"]["kind"], body["blind"]) == ("blind", False)
    assert body["result"]["overall"] == 3
    agreement = (
        api_client(teacher)
        .get(f"/api/v1/assignments/{assignment.pk}/dashboard/")
        .json()["agreement"]
    )
    assert (agreement["kinds"], agreement["unchanged"]) == ({"blind": 1}, 1)
    assert (
        release_review(
            refresh_essays([scored_submission])[0], teacher, scores={"grammar": 4}
        ).review.kind
        == "edited"
    )


def test_dashboard_blind_reviews_reports_separate_agreement(
    web_client, api_client, assignment, teacher
):
    release_review(create_submission(assignment, "seen"), teacher, scores={"grammar": 3})
    blind_marking.set_sample_percent(assignment, 100)
    submission = create_submission(assignment, "unseen")
    release_review(
        submission,
        teacher,
        scores=build_uniform_scores(submission, 2) | {"grammar": 3, "syntax": 3},
    )
    agreement = (
        api_client(teacher)
        .get(f"/api/v1/assignments/{assignment.pk}/dashboard/")
        .json()["agreement"]
    )
    assert (agreement["kinds"], agreement["blind_share"]) == ({"blind": 1, "accepted": 1}, 2 / 6)
    page = web_client(teacher).get(get_assignment_url(assignment, "dashboard:assignment")).text
    assert ">67%<" in page and "with suggested scores hidden it is 33%" in page


def test_result_admin_masked_submission_hides_scores(admin_client, scored_submission):
    url = reverse("admin:submissions_result_change", args=[scored_submission.result_id])
    assert admin_client.get(url).status_code == 200
    blind_marking.set_sample_percent(scored_submission.assignment, 100)
    assert admin_client.get(url).status_code == 302
    response = admin_client.get(reverse("admin:submissions_result_changelist"))
    assert not any(result.traits for result in response.context["cl"].result_list)


def test_blind_sample_maintains_percent_and_skips_opened(web_client, assignment, teacher):
    submissions = [create_submission(assignment, f"early-{index}") for index in range(4)]
    for submission in submissions[:2]:
        web_client(teacher).get(get_submission_url(submission))
    blind_marking.set_sample_percent(assignment, 50)
    assert get_masked_ids() == {submission.pk for submission in submissions[2:]}
    release_review(
        refresh_essays(submissions)[3], teacher, scores=build_uniform_scores(submissions[3], 2)
    )
    for index in range(4):
        create_submission(assignment, f"late-{index}")
    assert len(get_masked_ids()) == 3
    preview = bulk_release.preview_bulk_release(assignment, teacher, {})
    assert preview.left_out == {"blind": 3} and get_masked_ids().isdisjoint(preview.ready)
    blind_marking.set_sample_percent(assignment, 0)
    assert not get_masked_ids() and not assignment.submissions.filter(result__traits={}).exists()


def test_rescore_masked_submission_stays_masked(scored_submission):
    blind_marking.set_sample_percent(scored_submission.assignment, 100)
    rescore_submission(scored_submission)
    score_queued_submissions(4.0)
    assert not get_predicted_scores(scored_submission)
    update_assignment(scored_submission.assignment, feedback="instant")
    assert get_predicted_scores(scored_submission) == build_uniform_scores(scored_submission, 4)


def test_release_after_sample_disabled_stays_blind(web_client, scored_submission, teacher):
    blind_marking.set_sample_percent(scored_submission.assignment, 100)
    page = web_client(teacher).get(get_submission_url(scored_submission)).text
    blind_marking.set_sample_percent(scored_submission.assignment, 0)
    scores = {f"trait-{index}": "2" for index in range(6)}
    web_client(teacher).post(
        get_submission_url(scored_submission), extract_form_data(page, release="", **scores)
    )
    assert get_predicted_scores(scored_submission) == build_uniform_scores(scored_submission, 3)
    assert (scored_submission.release.review.kind, scored_submission.review.overall) == ("blind", 2)


def test_refit_masked_submission_hides_fitted_result(course, teacher):
    custom_assignment = create_custom_assignment(course, teacher)
    submissions = create_encoded_essays(custom_assignment, 30)
    label_essays(submissions[:20], teacher)
    blind_marking.set_sample_percent(custom_assignment, 10)
    masked_submissions = [
        submission for submission in submissions if submission.pk in get_masked_ids()
    ]
    previous_result_id = ScoreMask.objects.get(pk=masked_submissions[0].pk).hidden_id
    label_essays(
        [
            next(
                submission
                for submission in refresh_essays(submissions[20:])
                if submission not in masked_submissions
            )
        ],
        teacher,
    )
    assert len(masked_submissions) == 3 and not any(map(get_predicted_scores, masked_submissions))
    hidden_result = ScoreMask.objects.get(pk=masked_submissions[0].pk).hidden
    assert hidden_result.pk != previous_result_id and hidden_result.is_fitted
