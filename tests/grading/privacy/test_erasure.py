import numpy as np
import pytest
from django.core.files.storage import FileSystemStorage
from django.urls import reverse
from rest_framework.test import APIClient

from grading.accounts.models import User
from grading.core import rate_limits
from grading.core.models import RateLimitCounter
from grading.courses.services import enroll_user
from grading.fits.models import FittedModel
from grading.imports.models import ImportItem
from grading.imports.services import rematch_import, start_import, submit_import
from grading.lti.models import LaunchSession
from grading.operations.periodic_tasks import HOURLY_TASKS
from grading.privacy import services
from grading.privacy.messages import describe_ambiguous_imports, describe_outcome
from grading.privacy.models import AuditLogEntry, PendingFileDeletion
from grading.privacy.scopes import build_student_scope
from grading.reviews.releases import release_review
from grading.submissions.models import Result, SimilarityMatch, SimilaritySignature, Submission
from grading.submissions.services import submit_essay
from grading.submissions.visibility import get_advisories
from grading.training.models import ModelVersion
from grading.training.training_examples import (
    compute_student_key,
    get_training_digests,
    save_training_digests,
)
from scorer.splits import hash_text
from tests.grading.fits import factories
from tests.grading.privacy.student_records import (
    NAME,
    PERSONAL_STRINGS,
    SHARED_TEXT,
    USERNAME,
    build_essay_text,
    build_upload,
    create_training_table,
    dump_storage,
    find_locations_containing,
)
from tests.grading.reviews.factories import create_assignment, create_submission, get_submission_url
from tests.support.fixtures import build_scorer_result, create_user, score_queued_submissions
from worker.tasks.scoring import score_next_batch

pytestmark = pytest.mark.slow


@pytest.fixture
def erase_student(run_commit_hooks):
    def erase_and_commit(student):
        with run_commit_hooks():
            return services.erase_student(student, "admin")

    return erase_and_commit


def get_student_rows(student):
    scope = build_student_scope([student])
    return {
        model_class: list(scope.get_queryset(model_class).order_by("pk").values())
        for model_class in scope.model_classes
    }


def test_erasure_removes_all_rows_and_files(student_records, erase_student):
    assert all(find_locations_containing([word]) for word in PERSONAL_STRINGS)
    assert any(
        location.startswith("file ") for location in find_locations_containing(PERSONAL_STRINGS)
    )
    rows_by_model = get_student_rows(student_records.student)
    erase_student(student_records.student)
    assert find_locations_containing(PERSONAL_STRINGS) == set()
    for model_class, rows in rows_by_model.items():
        ids = [row[model_class._meta.pk.attname] for row in rows]
        assert not model_class._base_manager.filter(pk__in=ids).exists(), model_class


def test_erasure_revokes_sessions_and_tokens(student_records, erase_student):
    rate_limits.reset_rate_limit(f"submit:{student_records.classmate.pk}")
    session_count, session = LaunchSession.objects.count(), student_records.browser.session
    assert RateLimitCounter.objects.exists() and session.exists(session.session_key)
    erase_student(student_records.student)
    assert not (RateLimitCounter.objects.exists() or session.exists(session.session_key))
    assert LaunchSession.objects.count() == session_count - 1
    token_client = APIClient(headers={"Authorization": f"Token {student_records.token}"})
    assert token_client.get("/api/v1/assignments/").status_code == 401


def test_erasure_audit_entry_has_counts_without_names(student_records, erase_student):
    expected_counts = services.build_erasure_scope(student_records.student).count_records()
    erase_student(student_records.student)
    entry = AuditLogEntry.objects.get()
    assert (entry.action, entry.by) == ("erasure", "admin")
    assert (entry.about, entry.counts) == (f"Account {student_records.student.pk}", expected_counts)
    assert expected_counts["Essays"] == 4 and expected_counts["Rows in training tables"] == 2


def test_erasure_preserves_classmate_work_and_clears_advisory(
    student_records, erase_student, web_client
):
    teacher_client = web_client(student_records.teacher)
    assert NAME in teacher_client.get(get_submission_url(student_records.copied_submission)).text
    expected_rows = get_student_rows(student_records.classmate)
    erase_student(student_records.student)
    expected_rows[SimilarityMatch] = []
    for submission in expected_rows[Submission]:
        submission["resemblance_id"] = None
    for import_item in expected_rows[ImportItem]:
        import_item["table_id"] = None  # The uploaded file had the erased student's row too.
    assert get_student_rows(student_records.classmate) == expected_rows
    assert (
        student_records.copied_submission.original.read().decode()
        == student_records.copied_submission.text
    )
    page = teacher_client.get(get_submission_url(student_records.copied_submission))
    assert "Is this your own?" in page.text and NAME not in page.text
    student_records.table.refresh_from_db()
    assert student_records.table.essays == 1


def test_erasure_recomputes_similarity_matches(assignment, erase_student):
    source_submission = create_submission(assignment, "source", text=SHARED_TEXT)
    first_copy, second_copy = (
        create_submission(assignment, name, text=f"{SHARED_TEXT} {name} {name}s {name}ed")
        for name in ("one", "two")
    )
    assert first_copy.resemblance.other == second_copy.resemblance.other == source_submission
    erase_student(source_submission.student)
    first_copy.refresh_from_db()
    assert "The two" in get_advisories(first_copy)[-1]["message"]


def test_erasure_preserves_classmate_row_with_same_text(
    assignment, student, classmate, erase_student
):
    submission = create_submission(assignment, student)
    table = create_training_table(
        assignment.rubric, ("student", submission.text), ("classmate", submission.text)
    )
    erase_student(student)
    assert table.rows.get().student == classmate


def test_erasure_deletes_table_row_predating_account(assignment, erase_student):
    table = create_training_table(assignment.rubric, ("The latecomer", build_essay_text("early")))
    erase_student(create_user("latecomer"))
    assert not table.rows.exists()


def test_erasure_deletes_training_digests_and_requeues_run(student_records, erase_student):
    version = ModelVersion.objects.create(
        rubric=student_records.assignment.rubric, bundle="trained", origin="trained", manifest={}
    )
    retained_digests = {
        compute_student_key(student_records.classmate.pk),
        hash_text(student_records.copied_submission.text),
    }
    save_training_digests(
        version,
        retained_digests
        | {
            compute_student_key(student_records.student.pk),
            hash_text(student_records.released_submission.text),
        },
    )
    erase_student(student_records.student)
    student_records.run.refresh_from_db()
    assert (get_training_digests(version), student_records.run.state) == (
        retained_digests,
        "queued",
    )


def test_erasure_refits_model_without_student(course, teacher, erase_student):
    submissions = factories.create_encoded_essays(
        factories.create_custom_assignment(course, teacher), 24
    )
    factories.label_essays(submissions[:21], teacher)
    assert str(submissions[0].pk) in FittedModel.objects.get().labels
    erase_student(submissions[0].student)
    assert not FittedModel.objects.exists()
    factories.run_workers_until_idle()
    assert set(FittedModel.objects.get().labels) == {
        str(submission.pk) for submission in submissions[1:21]
    }
    assert factories.get_predicted_scores(submissions[-1])


def test_erasure_deletes_essay_vector(scored_submission, erase_student):
    vector = np.arange(8, dtype=np.float16).tobytes()
    scored_submission.results.update(vector=vector)
    assert find_locations_containing([repr(vector)[2:-1]]) == {"submissions_result"}
    erase_student(scored_submission.student)
    assert find_locations_containing([repr(vector)[2:-1]]) == set()


@pytest.mark.django_db(transaction=True)
def test_erasure_during_scoring_preserves_rest_of_batch(
    assignment, student, classmate, monkeypatch
):
    submit_essay(assignment, student, SHARED_TEXT)
    classmate_submission = submit_essay(assignment, classmate, SHARED_TEXT)

    class ErasingModel:
        version = "test-version"

        def score(self, submissions):
            if len(submissions) == 2:
                services.erase_student(student, "admin")
            return [build_scorer_result(classmate_submission) for _ in submissions]

    monkeypatch.setattr("worker.tasks.scoring.get_model", lambda bundle: ErasingModel())
    assert score_next_batch() == 2
    assert Submission.objects.get().result.overall == 3
    assert (
        SimilaritySignature.objects.get().submission
        == Result.objects.get().submission
        == classmate_submission
    )


def test_erasure_leaves_ambiguous_import_unmatched(assignment, teacher, student, erase_student):
    same_name_student = create_user("twin", assignment.course, "student")
    User.objects.filter(pk=same_name_student.pk).update(name=student.name)
    batch = start_import(
        assignment, teacher, [build_upload("The student.txt", build_essay_text("whose"))]
    )
    assert "(student)" in batch.items.get().note
    assert "stay: 1." in describe_ambiguous_imports(services.build_erasure_scope(student))
    erase_student(student)
    rematch_import(batch)
    import_item = batch.items.get()
    assert (import_item.student, import_item.text) == (
        None,
        build_essay_text("whose"),
    ) and "(student)" not in import_item.note


def test_erasure_deletes_import_of_departed_student(assignment, teacher, student, erase_student):
    batch = start_import(
        assignment, teacher, [build_upload("scan.txt", build_essay_text("left"))], student=student
    )
    student.memberships.update(is_active=False)
    submit_import(batch, teacher)
    assert ImportItem.objects.get().student is None
    erase_student(student)
    assert find_locations_containing(["The student has left", "left0"]) == set()


def test_erasure_of_teacher_deletes_only_student_work(student_records, other_course, erase_student):
    enroll_user(other_course, student_records.student, "teacher")
    score_queued_submissions()
    graded_submission = create_submission(create_assignment(other_course), "pupil")
    release_review(graded_submission, student_records.student, comment="Well put.")
    erase_student(student_records.student)
    assert [membership.course for membership in student_records.student.memberships.all()] == [
        other_course
    ]
    assert graded_submission.reviews.get().author.username == USERNAME
    assert find_locations_containing(["marzipan"]) == set()
    assert (
        describe_outcome(erase_student(student_records.student)) == "There was nothing to delete."
    )


def test_erasure_failure_rolls_back(student_records, erase_student, monkeypatch):
    initial_contents = dump_storage()
    monkeypatch.setattr("grading.privacy.unlinked_records.redact_admin_log", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        erase_student(student_records.student)
    assert dump_storage() == initial_contents


def test_erasure_storage_failure_is_reported_and_retried(
    student_records, erase_student, monkeypatch
):
    def raise_permission_error(self, name):
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(FileSystemStorage, "delete", raise_permission_error)
        assert "hasn't deleted yet: 1." in describe_outcome(erase_student(student_records.student))
    assert len(find_locations_containing(PERSONAL_STRINGS)) == 1
    monkeypatch.setattr("grading.privacy.storage_cleanup._truncate_write_ahead_log", lambda: None)
    for task in HOURLY_TASKS:
        task()
    assert (
        find_locations_containing(PERSONAL_STRINGS) == set()
        and not PendingFileDeletion.objects.exists()
    )


def test_course_deletion_preserves_other_courses_and_accounts(
    student_records, other_course, run_commit_hooks
):
    enroll_user(other_course, student_records.student, "student")
    score_queued_submissions()
    other_submission = create_submission(
        create_assignment(other_course), student_records.student, text=build_essay_text("history")
    )
    with run_commit_hooks():
        services.delete_course(student_records.course, "admin")
    assert Submission.objects.get() == other_submission
    assert find_locations_containing(["marzipan"]) == {"training_tablerow"}
    assert [row.writer for row in student_records.table.rows.order_by("pk")] == [
        student_records.student.email,
        "neighbour",
    ]
    assert find_locations_containing(["common1", "A later bell", "Is this your own"]) == set()
    assert (
        User.objects.filter(
            pk__in=[student_records.student.pk, student_records.classmate.pk]
        ).count()
        == 2
    )
    assert AuditLogEntry.objects.get().counts["Essays"] == 6


def test_course_deletion_optionally_erases_exclusive_students(
    student_records, other_course, run_commit_hooks, web_client
):
    enroll_user(other_course, student_records.classmate, "student")
    with run_commit_hooks():
        services.delete_course(student_records.course, "admin", erase_accounts=True)
    assert find_locations_containing(PERSONAL_STRINGS) == set()
    for user in (student_records.classmate, student_records.teacher):
        assert web_client(user).get(reverse("dashboard:home")).status_code == 200


def test_batched_course_deletion_logs_one_entry(assignment, monkeypatch):
    monkeypatch.setattr(services, "BATCH_SIZE", 2)
    for index in range(5):
        create_submission(assignment, f"writer{index}")
    services.delete_course(assignment.course, "admin")
    counts = AuditLogEntry.objects.get().counts
    assert (counts["Courses"], counts["Enrolments"], counts["Essays"]) == (1, 5, 5)
