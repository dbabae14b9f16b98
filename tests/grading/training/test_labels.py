"""Tests of a run's label selection and held-out split."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from grading.jobs import services
from grading.reviews.bulk_release import release_in_bulk
from grading.reviews.labels import KINDS
from grading.reviews.models import Review
from grading.reviews.releases import release_review
from grading.reviews.services import save_review
from grading.reviews.view_tracking import record_view
from grading.submissions.models import Submission
from grading.submissions.services import submit_essay
from grading.training import erasure
from grading.training.datasets import add_table
from grading.training.models import Exclusion, Run, TableRow
from grading.training.training_examples import get_run_reviews, load_run_examples
from tests.grading.reviews.factories import create_assignment, create_submission
from tests.grading.training.factories import (
    TEXT,
    build_csv_file,
    build_rows,
    create_reviewed_essays,
    enqueue_run,
    get_admin_url,
)
from tests.support.fixtures import create_user


def get_selected_submissions(rubric, **filters):
    run = Run(rubric=rubric, **{"kinds": list(KINDS), **filters})
    return {review.submission for review in get_run_reviews(run)}


def load_next_run_examples():
    (run,) = services.claim_jobs(Run.get_due_jobs())
    return load_run_examples(run)


def post_exclusion(client, **targets):
    client.post(
        reverse("admin:training_exclusion_add"),
        {name: target.pk for name, target in targets.items()},
    )


def test_run_reviews_exclude_bulk_and_unopened_releases(assignment, teacher):
    edited_essay, accepted_essay, unopened_essay, bulk_essay = (
        create_submission(assignment, f"writer-{index}") for index in range(4)
    )
    save_review(edited_essay, teacher, scores={"grammar": 2})
    record_view(accepted_essay, teacher, on_page=True)
    release_review(accepted_essay, teacher)
    release_review(unopened_essay, teacher)
    assert release_in_bulk(assignment, teacher, {bulk_essay.pk: bulk_essay.revision}) == [
        bulk_essay.pk
    ]

    rubric = assignment.rubric
    assert get_selected_submissions(rubric) == {edited_essay, accepted_essay}
    assert get_selected_submissions(rubric, kinds=["accepted"]) == {accepted_essay}
    assert get_selected_submissions(rubric, kinds=["bulk", "unopened"]) == set()


def test_run_reviews_course_and_date_filters_apply(
    custom_assignment, teacher, other_course, other_teacher
):
    old_essay, new_essay = create_reviewed_essays(custom_assignment, teacher, build_rows(2))
    (other_course_essay,) = create_reviewed_essays(
        create_assignment(other_course, rubric=custom_assignment.rubric),
        other_teacher,
        build_rows(1, 1),
    )
    created_at = timezone.now() - timedelta(days=30)
    Review.objects.filter(submission=old_essay).update(created_at=created_at)

    assert get_selected_submissions(
        custom_assignment.rubric, courses=[custom_assignment.course_id]
    ) == {old_essay, new_essay}
    assert get_selected_submissions(
        custom_assignment.rubric, since=created_at.date() + timedelta(days=1)
    ) == {
        new_essay,
        other_course_essay,
    }
    assert get_selected_submissions(custom_assignment.rubric, until=created_at.date()) == {
        old_essay
    }


def test_split_students_and_texts_are_disjoint(custom_assignment, teacher):
    submitted_rows = build_rows(30)
    create_reviewed_essays(custom_assignment, teacher, submitted_rows)
    same_author_rows = [
        row | {"student": f"PUPIL-0-{index}"} for index, row in enumerate(build_rows(15, 1))
    ]
    duplicate_rows = [
        row | {"student": "", "text": row["text"].upper()} for row in submitted_rows[::2]
    ]
    enqueue_run(custom_assignment.rubric, same_author_rows + duplicate_rows)

    essays = load_next_run_examples()
    authors_by_text = {
        row["text"]: row["student"].lower() for row in submitted_rows + same_author_rows
    }
    held_out_authors, training_authors = (
        {
            authors_by_text[example.essay.text.lower()]
            for example in essays
            if example.held_out == is_held_out
        }
        for is_held_out in (True, False)
    )
    assert (len(essays), len(held_out_authors), len(training_authors)) == (45, 4, 11)
    assert not held_out_authors & training_authors


def test_run_examples_exclusions_apply_to_reviews_and_tables(
    custom_assignment, teacher, other_course, other_teacher, admin_client
):
    excluded_essay, _, included_essay, _ = create_reviewed_essays(
        custom_assignment, teacher, build_rows(4)
    )
    create_reviewed_essays(
        create_assignment(other_course, rubric=custom_assignment.rubric),
        other_teacher,
        build_rows(2, 1),
    )
    excluded_rows = [
        build_rows(1, 2)[0] | {"student": name} for name in ("pupil-0-0", "late-joiner")
    ]
    excluded_rows.append(build_rows(1, 1)[0] | {"student": ""})
    enqueue_run(custom_assignment.rubric, excluded_rows + build_rows(30, 3))
    post_exclusion(admin_client, student=excluded_essay.student)
    post_exclusion(admin_client, student=create_user("late-joiner"))
    post_exclusion(admin_client, course=other_course)

    texts = {example.essay.text for example in load_next_run_examples()}
    assert texts == {row["text"] for row in build_rows(4)[2:] + build_rows(30, 3)}
    admin_client.post(
        get_admin_url(Exclusion.objects.get(student=excluded_essay.student), "delete"),
        {"post": "yes"},
    )
    assert get_selected_submissions(custom_assignment.rubric) >= {excluded_essay, included_essay}


@pytest.mark.parametrize("has_both", [True, False])
def test_exclusion_both_or_neither_target_is_rejected(has_both, course, student, admin_client):
    data = {"course": course.pk, "student": student.pk} if has_both else {}
    page = admin_client.post(reverse("admin:training_exclusion_add"), data).text
    assert "Choose either a course or a student" in page and not Exclusion.objects.exists()


@pytest.mark.parametrize("removal", ["excluded", "erased"])
def test_running_run_student_removed_restarts(removal, custom_rubric, student, admin_client):
    run = enqueue_run(
        custom_rubric, [{**build_rows(1, 5)[0], "student": "student"}, *build_rows(30)]
    )
    assert len(load_next_run_examples()) == 31
    if removal == "excluded":
        post_exclusion(admin_client, student=student)
    else:
        erasure.erase_student_training_data(student)
    run.refresh_from_db()
    assert run.status == "Waiting" and len(load_next_run_examples()) == 30


def test_student_rows_match_by_name_or_text(custom_assignment, classmate):
    duplicate_row, other_row = {"text": TEXT, "ideas": 1, "style": 10}, build_rows(1)[0]
    table = [
        duplicate_row | {"student": ""},
        duplicate_row | {"student": "classmate"},
        duplicate_row | {"student": "The newcomer", "text": other_row["text"]},
    ]
    add_table(custom_assignment.rubric, build_csv_file(table))
    new_student = create_user("newcomer", custom_assignment.course, "student")
    submit_essay(custom_assignment, new_student, TEXT)

    assert sorted(row.number for row in erasure.get_student_rows(new_student)) == [2, 4]
    erasure.erase_submission_training_data(Submission.objects.all())
    assert sorted(row.number for row in TableRow.objects.all()) == [3, 4]
    erasure.erase_student_training_data(new_student)
    assert (TableRow.objects.get().student, custom_assignment.rubric.tables.get().essays) == (
        classmate,
        1,
    )
