"""Tests of which labels a fit uses, which assignments share it, and when it is retrained."""

import pytest
from django.urls import reverse
from django.utils.html import escape

from grading.assignments.rubrics.services import revise_rubric
from grading.assignments.services import set_assignment_archived
from grading.courses.services import create_course, enroll_user
from grading.fits.models import FittedModel
from grading.fits.services import delete_fits_for_submissions, set_fitting_enabled
from grading.operations.periodic_tasks import HOURLY_TASKS
from grading.reviews import bulk_release
from grading.reviews.releases import release_review
from grading.submissions.models import Submission
from grading.training.exclusions import add_exclusion, remove_exclusion
from grading.training.models import Exclusion
from scorer.bundles import BUNDLED_WEIGHTS_VARIABLE, get_base_license_terms
from tests.grading.fits.factories import (
    TRAITS,
    build_rubric_definition,
    create_encoded_essays,
    encode_queued_essays,
    get_fit_status,
    get_predicted_scores,
    label_essays,
    refresh_essays,
    run_workers_until_idle,
    submit_essays,
)
from tests.grading.reviews.factories import create_assignment

pytestmark = pytest.mark.slow


def test_fit_bulk_and_unopened_releases_are_ignored(custom_assignment, teacher, fitted_essays):
    version = get_fit_status(custom_assignment, teacher).version
    release_review(refresh_essays(fitted_essays)[20], teacher)
    assert (
        len(
            bulk_release.release_in_bulk(
                custom_assignment,
                teacher,
                bulk_release.preview_bulk_release(custom_assignment, teacher, {}).ready,
            )
        )
        == 25
    )
    kinds = [essay.review.kind for essay in refresh_essays(fitted_essays)]
    assert kinds == ["blind"] * 20 + ["unopened"] + ["bulk"] * 5
    for periodic_task in HOURLY_TASKS:
        periodic_task()
    run_workers_until_idle()
    fit_status = get_fit_status(custom_assignment, teacher)
    assert (fit_status.label_count, fit_status.version) == (20, version)


def test_fit_other_course_is_shared_only_with_same_teacher(
    custom_assignment, teacher, other_course, other_teacher, fitted_essays
):
    next_course = create_course(title="Next year")
    enroll_user(next_course, teacher, "teacher")
    next_assignment, other_assignment = (
        create_assignment(course, rubric=custom_assignment.rubric)
        for course in (next_course, other_course)
    )
    (next_essay,), (other_essay,) = (
        submit_essays(next_assignment, 1),
        submit_essays(other_assignment, 1),
    )
    encode_queued_essays()
    assert get_predicted_scores(next_essay)
    set_fitting_enabled(other_assignment, other_teacher, is_enabled=True)
    run_workers_until_idle()
    assert (
        not get_predicted_scores(other_essay)
        and get_fit_status(other_assignment, other_teacher).label_count == 0
    )
    assert (
        "All are from other assignments" in get_fit_status(next_assignment, teacher).explanation[-1]
    )


def test_fit_archived_assignment_remains_usable(custom_assignment, fitted_essays):
    set_assignment_archived(custom_assignment, True)
    run_workers_until_idle()
    (essay,) = create_encoded_essays(
        create_assignment(custom_assignment.course, rubric=custom_assignment.rubric), 1
    )
    assert get_predicted_scores(essay)


@pytest.mark.parametrize("membership_changes", [{"is_active": False}, {"role": "student"}])
def test_fit_teacher_leaves_course_is_deleted(
    custom_assignment, teacher, colleague, fitted_essays, membership_changes
):
    assert (
        get_fit_status(custom_assignment, colleague).headline
        == "The suggested scores agree with The teacher very well"
    )
    membership = custom_assignment.course.memberships.get(user=teacher)
    for name, value in membership_changes.items():
        setattr(membership, name, value)
    membership.save()
    run_workers_until_idle()
    assert not get_predicted_scores(fitted_essays[-1]) and not FittedModel.objects.exists()


def test_fit_two_teachers_labels_are_not_pooled(custom_assignment, teacher, colleague):
    essays = create_encoded_essays(custom_assignment, 25)
    label_essays(essays[:12], teacher)
    label_essays(essays[12:24], colleague)
    assert not get_predicted_scores(essays[-1])


def test_fit_revised_rubric_keeps_traits_with_same_scale(custom_assignment, teacher, fitted_essays):
    rescaled_rubric = revise_rubric(
        custom_assignment.rubric, build_rubric_definition([TRAITS[0], TRAITS[1] | {"max": 10}])
    )
    (essay,) = create_encoded_essays(
        create_assignment(custom_assignment.course, rubric=rescaled_rubric), 1
    )
    assert get_predicted_scores(essay).keys() == {"ideas"}
    rewritten_rubric = revise_rubric(
        rescaled_rubric, build_rubric_definition([{"name": "plot", "min": 1, "max": 5}])
    )
    assert (
        get_fit_status(
            create_assignment(custom_assignment.course, rubric=rewritten_rubric), teacher
        ).label_count
        == 0
    )


@pytest.mark.parametrize("excluded_field", ["student", "course"])
def test_fit_exclusion_removes_labels(custom_assignment, teacher, fitted_essays, excluded_field):
    exclusion = Exclusion(
        **{
            excluded_field: {
                "student": fitted_essays[0].student,
                "course": custom_assignment.course,
            }[excluded_field]
        }
    )
    add_exclusion(exclusion)
    run_workers_until_idle()
    assert not get_predicted_scores(fitted_essays[-1]) and not FittedModel.objects.exists()
    fit_status = get_fit_status(custom_assignment, teacher)
    assert fit_status.label_count == (19 if excluded_field == "student" else 0)
    assert ("can’t learn from this course" in fit_status.headline) == (excluded_field == "course")
    remove_exclusion(exclusion)
    run_workers_until_idle()
    assert get_predicted_scores(fitted_essays[-1])


def test_delete_fits_for_submissions_deletes_only_affected_fits(fitted_essays):
    delete_fits_for_submissions(Submission.objects.filter(pk=fitted_essays[-1].pk))
    assert FittedModel.objects.exists()
    delete_fits_for_submissions(Submission.objects.filter(pk=fitted_essays[0].pk))
    assert not FittedModel.objects.exists()


def test_fit_encoder_change_retrains_from_labels(
    custom_assignment, teacher, fitted_essays, monkeypatch
):
    original_status, reviews = (
        get_fit_status(custom_assignment, teacher),
        [submission.review_id for submission in refresh_essays(fitted_essays)],
    )
    version, license_terms = original_status.version, original_status.license_terms
    monkeypatch.setenv(BUNDLED_WEIGHTS_VARIABLE, "off")
    assert get_fit_status(custom_assignment, teacher).version is None
    for periodic_task in HOURLY_TASKS:
        periodic_task()
    assert run_workers_until_idle() == 26
    fit_status = get_fit_status(custom_assignment, teacher)
    assert (
        get_predicted_scores(fitted_essays[-1])
        and fitted_essays[-1].result.model_version == fit_status.version != version
    )
    assert fit_status.license_terms == get_base_license_terms() != license_terms
    assert [submission.review_id for submission in refresh_essays(fitted_essays)] == reviews


def test_rubric_picker_shows_license_terms(
    web_client, api_client, custom_assignment, teacher, monkeypatch
):
    def get_displayed_terms():
        rubrics = api_client(teacher).get("/api/v1/rubrics/").json()["results"]
        page = (
            web_client(teacher)
            .get(reverse("assignments:create", args=[custom_assignment.course_id]))
            .text
        )
        assert all(rubric["terms"] and escape(rubric["terms"]) in page for rubric in rubrics)
        return {rubric["terms"] for rubric in rubrics}

    assert all("non-commercial" in license_terms.lower() for license_terms in get_displayed_terms())
    monkeypatch.setenv(BUNDLED_WEIGHTS_VARIABLE, "off")
    assert get_displayed_terms() == {get_base_license_terms()}
