import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from grading.assignments.models import Rubric
from grading.assignments.services import duplicate_assignment
from grading.scoring.services import claim_batch, store_results
from grading.submissions import similarity
from grading.submissions.models import (
    IS_FLAGGED_EXPRESSION,
    ShingleHash,
    SimilarityMatch,
    Submission,
)
from grading.submissions.services import submit_essay
from tests.support.fixtures import build_scorer_result, create_user, score_queued_submissions


def generate_text(seed, word_count=200):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghij", k=5)) for _ in range(word_count))


@pytest.fixture
def submit_and_score(assignment):
    def submit_text(student, text, target_assignment=assignment):
        essay = submit_essay(target_assignment, student, text)
        score_queued_submissions(flagged=False)
        return essay

    return submit_text


def get_flagged_submissions():
    return set(Submission.objects.filter(IS_FLAGGED_EXPRESSION))


def test_similarity_match_is_visible_only_to_teacher(
    submit_and_score, api_client, web_client, assignment, student, classmate, teacher
):
    assignment.feedback = "instant"
    assignment.save()
    original_submission, copied_submission = (
        submit_and_score(student, generate_text(1)),
        submit_and_score(classmate, f"{generate_text(2, 30)} {generate_text(1, 170)}"),
    )
    assert get_flagged_submissions() == {original_submission, copied_submission}
    for essay, other_student in ((original_submission, classmate), (copied_submission, student)):
        url = f"/api/v1/submissions/{essay.pk}/"
        (advisory,) = api_client(teacher).get(url).json()["result"]["advisories"]
        assert (
            advisory["code"] == "similar_to_classmate" and other_student.name in advisory["message"]
        )
        response = api_client(essay.student).get(url)
        assert (response.json()["result"], response.json()["advice"]) == (None, [])
        page = web_client(essay.student).get(essay.get_absolute_url()).text
        assert "Your teacher will look" in page
        assert not any(
            word in response.text + page for word in (other_student.name, "nearly the same")
        )


def test_similarity_advisory_anonymous_uses_pseudonym(
    submit_and_score, api_client, assignment, student, classmate, teacher
):
    assignment.anonymous = True
    assignment.save()
    original_submission, copied_submission = (
        submit_and_score(student, generate_text(1)),
        submit_and_score(classmate, generate_text(1)),
    )
    (advisory,) = (
        api_client(teacher).get(f"/api/v1/submissions/{copied_submission.pk}/").json()["advisories"]
    )
    assert (
        original_submission.student_label in advisory["message"]
        and student.name not in advisory["message"]
    )


def test_similarity_ignores_revisions_source_and_other_assignments(
    submit_and_score, assignment, student, classmate
):
    assignment.source = generate_text(9, 400)
    assignment.save()
    for _ in range(2):
        submit_and_score(student, f"{assignment.source} {generate_text(1)}")
    submit_and_score(classmate, f"{assignment.source} {generate_text(2)}")
    other_assignment = duplicate_assignment(assignment, assignment.course, is_open=True)
    submit_and_score(classmate, generate_text(1), target_assignment=other_assignment)
    assert get_flagged_submissions() == set()


def test_similarity_without_bundle_still_flags_copies(submit_and_score, student, classmate):
    Rubric.objects.update(bundle="")
    essays = {submit_and_score(author, generate_text(1)) for author in (student, classmate)}
    jobs = claim_batch("")
    store_results(
        jobs, [build_scorer_result(job.submission, flagged=False) for job in jobs], "reader"
    )
    assert get_flagged_submissions() == essays


def test_similarity_batch_flags_copies_and_prunes_index(assignment, course, monkeypatch):
    monkeypatch.setattr(similarity, "MAX_STUDENTS_PER_HASH", 3)
    monkeypatch.setattr(similarity, "LOOKUP_BATCH_SIZE", 4)
    authors = [create_user(f"writer-{index}", course, "student") for index in range(6)]
    copies = [
        submit_essay(assignment, author, generate_text(1)) for author in [authors[0], *authors]
    ]
    distinct_submission = submit_essay(assignment, authors[1], generate_text(2))
    for _ in range(2):
        similarity.compare_with_classmates(*copies, distinct_submission)
        assert get_flagged_submissions() == set(copies) and SimilarityMatch.objects.count() == len(
            copies
        )
        assert set(ShingleHash.objects.values_list("submission", flat=True)) == {
            submission.pk for submission in (*copies[1:4], distinct_submission)
        }


def test_similarity_query_count_is_bounded(submit_and_score, course, monkeypatch):
    monkeypatch.setattr(similarity, "MAX_STUDENTS_PER_HASH", 3)
    query_counts = []
    for index in range(7):
        author = create_user(f"writer-{index}", course, "student")
        with CaptureQueriesContext(connection) as queries:
            submit_and_score(author, generate_text(1))
        query_counts.append(len(queries))
    assert (
        len(set(query_counts[3:])) == 1
        and ShingleHash.objects.count() == 3 * similarity.INDEXED_HASH_COUNT
    )
    assert len(get_flagged_submissions()) == 7
