import pytest
from django.urls import reverse

from grading.core.exceptions import ServiceError
from grading.reviews.releases import release_review
from grading.scoring.services import claim_batch, store_results
from grading.submissions.services import submit_essay
from scorer.parts import parse_essay
from tests.support.fixtures import ESSAY, build_scorer_result

HEADING = "Rui <b>Vale\nMs. Tarn\n14 October 2026"
TEXT = f"{HEADING}\n{ESSAY}\nWorks Cited\nKorr, Ilse. Sleep. Northgate Press, 2018."
BODY_WORD_COUNT = len(ESSAY.split())


def test_word_maximum_counts_only_body(assignment, student):
    assignment.max_words = BODY_WORD_COUNT
    assert submit_essay(assignment, student, TEXT).word_count == BODY_WORD_COUNT
    with pytest.raises(ServiceError, match=f"has {BODY_WORD_COUNT + 8} words"):
        submit_essay(assignment, student, f"{ESSAY}\nReferences\nWe are all tired in the morning.")


def test_autosave_returns_unscored_word_count(web_client, assignment, student):
    url = reverse("submissions:draft", args=[assignment.course_id, assignment.pk])
    response = web_client(student).post(url, {"text": TEXT, "revision": "1", "owner": student.pk})
    unscored_count = len(TEXT.split()) - BODY_WORD_COUNT
    assert response.json()["unscored_word_count"] == unscored_count
    page = web_client(student).get(assignment.get_absolute_url()).text
    assert f'data-unscored-words="{unscored_count}"' in page


def test_unscored_parts_appear_on_pages_and_in_the_api(
    web_client, api_client, assignment, student, teacher
):
    submission = submit_essay(assignment, student, TEXT)
    result = build_scorer_result(submission)
    result.marks, result.parts = [], list(parse_essay(submission.to_essay()).parts)
    store_results(claim_batch("ellipse"), [result], "test-version")
    submission.refresh_from_db()
    release_review(submission, teacher)

    review_url = reverse("reviews:review", args=[assignment.course_id, submission.pk])
    for user, url in ((teacher, review_url), (student, submission.get_absolute_url())):
        page = web_client(user).get(url).text
        assert f'<span class="unscored">{HEADING.replace("<b>", "&lt;b&gt;")}</span>' in page
        assert "Not scored or counted (in grey): heading, reference list." in page
        parts = (
            api_client(user).get(f"/api/v1/submissions/{submission.pk}/").json()["result"]["parts"]
        )
        assert parts[0] == {"start": 0, "end": len(HEADING), "kind": "heading"}
