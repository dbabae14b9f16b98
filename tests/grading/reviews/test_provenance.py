"""`Review.kind` records the provenance of a review's scores."""

import pytest

from grading.reviews import bulk_release
from grading.reviews.labels import get_training_labels
from grading.reviews.releases import release_review, withdraw_release
from grading.reviews.services import save_review
from tests.grading.reviews.factories import (
    create_submission,
    extract_form_data,
    get_assignment_url,
    get_submission_url,
)


def get_review_kind(submission):
    submission.refresh_from_db()
    return submission.review.kind


@pytest.mark.parametrize(("data", "kind"), [({}, "accepted"), ({"trait-0": "4"}, "edited")])
def test_review_kind_from_page_is_accepted_or_edited(
    web_client, scored_submission, teacher, data, kind
):
    client = web_client(teacher)
    page = client.get(get_submission_url(scored_submission)).text
    client.post(
        get_submission_url(scored_submission),
        extract_form_data(page, release="", comment="Good.", **data),
    )
    assert get_review_kind(scored_submission) == kind and get_training_labels().count() == 1
    assert f"came about: {kind}" in client.get(get_submission_url(scored_submission)).text


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ([], "unopened"),
        (["comment"], "unopened"),
        (["revision"], "accepted"),
        (["scores"], "edited"),
    ],
)
def test_review_kind_from_api_depends_on_posted_fields(
    api_client, scored_submission, teacher, fields, kind
):
    url = f"/api/v1/submissions/{scored_submission.pk}/"
    body = api_client(teacher).get(url).json() | {"comment": "Good.", "scores": {"grammar": 4}}
    data = {name: body[name] for name in fields}
    assert (
        api_client(teacher).post(f"{url}release/", data, format="json").json()["review"]["kind"]
        == kind
    )
    assert get_training_labels().exists() == (kind != "unopened")


def test_training_labels_exclude_bulk_release_until_reviewed(web_client, assignment, teacher):
    unchanged_submission, corrected_submission = (
        create_submission(assignment, "kept"),
        create_submission(assignment, "corrected"),
    )
    web_client(teacher).get(get_submission_url(unchanged_submission))
    bulk_release.release_in_bulk(
        assignment, teacher, bulk_release.preview_bulk_release(assignment, teacher, {}).ready
    )
    assert (
        get_review_kind(unchanged_submission),
        get_review_kind(corrected_submission),
        get_training_labels().count(),
    ) == ("bulk", "bulk", 0)
    release_review(corrected_submission, teacher, scores={"grammar": 2})
    withdraw_release(unchanged_submission, teacher)
    web_client(teacher).get(get_submission_url(unchanged_submission))
    release_review(unchanged_submission, teacher)
    assert (get_review_kind(unchanged_submission), get_review_kind(corrected_submission)) == (
        "accepted",
        "edited",
    )


def test_save_review_colleague_comment_preserves_grader(scored_submission, teacher, colleague):
    save_review(scored_submission, teacher, scores={"grammar": 4})
    review = save_review(scored_submission, colleague, comment="I agree.")
    assert (review.kind, review.grader_id) == ("edited", teacher.pk)


def test_dashboard_agreement_reports_review_kinds(web_client, api_client, assignment, teacher):
    release_review(create_submission(assignment, "unopened"), teacher)
    release_review(create_submission(assignment, "edited"), teacher, scores={"grammar": 4})
    agreement = (
        api_client(teacher)
        .get(f"/api/v1/assignments/{assignment.pk}/dashboard/")
        .json()["agreement"]
    )
    assert (agreement["essays"], agreement["kinds"], agreement["released_unopened"]) == (
        1,
        {"edited": 1},
        1,
    )
    page = web_client(teacher).get(get_assignment_url(assignment, "dashboard:assignment")).text
    assert "these kinds: 1 edited." in page and "1 released without being opened" in page
