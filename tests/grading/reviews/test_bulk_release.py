from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from grading.reviews.bulk_release import release_in_bulk
from grading.reviews.models import Release
from grading.reviews.releases import release_review, withdraw_release
from grading.reviews.services import save_review
from grading.submissions.models import ScoringJob, SimilarityMatch
from grading.submissions.services import submit_essay
from tests.grading.reviews.factories import (
    create_custom_assignment,
    create_submission,
    extract_form_data,
    get_assignment_url,
)
from tests.support.fixtures import ESSAY


def get_released_kinds():
    releases = Release.objects.filter(withdrawal=None)
    return dict(releases.values_list("review__submission", "review__kind"))


def test_bulk_preview_mixed_submissions_lists_ready_and_skipped(
    api_client, teacher, student, assignment
):
    create_submission(assignment, student)
    unreviewed_submission, edited_submission = (
        create_submission(assignment, student),
        create_submission(assignment, "edited", 4),
    )
    save_review(edited_submission, teacher, scores={"grammar": 4})
    flagged_submission, withdrawn_submission = (
        create_submission(assignment, "odd", is_flagged=True),
        create_submission(assignment, "back"),
    )
    release_review(withdrawn_submission, teacher)
    withdraw_release(withdrawn_submission, teacher)
    submit_essay(assignment, create_submission(assignment, "waiting").student, ESSAY)
    url = f"/api/v1/assignments/{assignment.pk}/release/"

    preview = api_client(teacher).get(url).json()
    assert preview == {
        "ready": {
            str(unreviewed_submission.pk): unreviewed_submission.revision,
            str(edited_submission.pk): edited_submission.revision,
        },
        "unopened": 1,
        "overalls": {"3.0": 1, "4.0": 1},
        "corrections": [],
        "left_out": {"flagged": 1, "withdrawn": 1, "waiting": 1},
    }
    assert get_released_kinds() == {}
    expected_revisions = {**preview["ready"], flagged_submission.pk: flagged_submission.revision}
    outcome = api_client(teacher).post(url, {"ready": expected_revisions}, format="json").json()
    assert outcome == {
        "released": [unreviewed_submission.pk, edited_submission.pk],
        "skipped": [flagged_submission.pk],
    }
    assert get_released_kinds() == {
        unreviewed_submission.pk: "bulk",
        edited_submission.pk: "accepted",
    }


def test_bulk_release_changed_since_preview_is_skipped(web_client, teacher, colleague, assignment):
    unchanged_submission, edited_submission, copied_submission = (
        create_submission(assignment, name) for name in ("same", "altered", "copied")
    )
    client, url = web_client(teacher), get_assignment_url(assignment, "reviews:bulk")
    page = client.get(url).text
    assert "3 essays will be released" in page
    save_review(edited_submission, colleague, scores={"grammar": 1})
    late_submission = create_submission(assignment, "late")
    copied_submission.set_current(
        resemblance=SimilarityMatch.objects.create(
            submission=copied_submission, other=late_submission, share=1
        )
    )
    page = client.post(url, extract_form_data(page), follow=True).text
    assert "Released 1 essay." in page and "2 changed after the summary" in page
    assert get_released_kinds() == {unchanged_submission.pk: "bulk"}


def test_bulk_release_incomplete_or_other_assignment_is_skipped(
    api_client, course, teacher, student, assignment
):
    custom_assignment = create_custom_assignment(course, teacher)
    essay, other_submission = (
        submit_essay(custom_assignment, student, ESSAY),
        create_submission(assignment, student),
    )
    url = f"/api/v1/assignments/{custom_assignment.pk}/release/"
    assert api_client(teacher).get(url).json()["left_out"] == {"waiting": 1}
    ScoringJob.objects.update(state=ScoringJob.State.DONE)
    for scores in ({}, {"ideas": 3}):
        if scores:
            save_review(essay, teacher, scores=scores)
        assert api_client(teacher).get(url).json()["left_out"] == {"unscored": 1}
        expected_revisions = {
            submission.pk: submission.revision for submission in (essay, other_submission)
        }
        assert (
            api_client(teacher)
            .post(url, {"ready": expected_revisions}, format="json")
            .json()["released"]
            == []
        )
    assert api_client(teacher).post(url, {"ready": {"x": "1.0"}}, format="json").status_code == 400


def test_bulk_release_matches_single_release_in_constant_queries(teacher, assignment):
    def count_queries(size):
        submissions = [create_submission(assignment, f"{size}-{index}") for index in range(size)]
        with CaptureQueriesContext(connection) as queries:
            expected_revisions = {essay.pk: essay.revision for essay in submissions}
            assert release_in_bulk(assignment, teacher, expected_revisions) == list(
                expected_revisions
            )
        return len(queries)

    assert count_queries(2) == count_queries(5)
    release_review(create_submission(assignment, "single"), teacher)
    released_submissions = assignment.submissions.filter(release__review=F("review"))
    fields = ("overall", "traits", "marks", "next_steps", "comment", "own_comments", "author")
    *bulk_rows, single_row = released_submissions.values_list(
        *(f"review__{name}" for name in fields)
    )
    assert bulk_rows == [single_row] * 7


def test_bulk_preview_search_filter_includes_corrections(web_client, teacher, assignment):
    corrected_submission, other_submission = (
        create_submission(assignment, "corrected"),
        create_submission(assignment, "other"),
    )
    release_review(corrected_submission, teacher)
    save_review(corrected_submission, teacher, scores={"grammar": 5})
    client, url = web_client(teacher), get_assignment_url(assignment, "reviews:bulk")
    page = client.get(url, {"q": "corrected"}).text
    assert (
        "feedback and grade of: The corrected." in page
        and str(other_submission.student) not in page
    )
    client.post(url, extract_form_data(page))
    corrected_submission.refresh_from_db()
    assert (
        corrected_submission.release.review.scores["grammar"] == 5
        and other_submission.pk not in get_released_kinds()
    )
