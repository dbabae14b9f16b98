"""A student with a row in every owned table, and a search for residual personal data."""

import io
import re
import zipfile
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.utils import timezone

from grading.accounts.one_time_links import issue_reset_link
from grading.accounts.tokens import issue_token
from grading.assignments.models import Extension, LmsDates
from grading.courses.services import enroll_user
from grading.imports.services import start_import, submit_import
from grading.partners.models import Partner
from grading.reviews import blind_marking
from grading.reviews.models import LabelingPriority, ReviewRead
from grading.reviews.releases import release_review, set_status_override, withdraw_release
from grading.reviews.services import save_review
from grading.reviews.view_tracking import record_view
from grading.submissions.current_results import set_current_results
from grading.submissions.drafts import save_draft, save_pending_upload
from grading.submissions.regrade_requests import create_regrade_request
from grading.submissions.services import submit_essay, submit_file
from grading.training.datasets import add_table
from grading.training.models import Exclusion, Run, RunExample
from tests.grading.reviews.factories import create_assignment
from tests.support.fixtures import score_queued_submissions

NAME, USERNAME, EMAIL = "Zuleika Quarrington", "zq2031", "zed.q@pupils.example"
LTI_SUBJECT, EXTERNAL_ID = "subject-77aa", "portal-88bb"
MARKER_WORD = "marzipan"
"""Occurs in all text written by or to the student, and nowhere else."""
PERSONAL_STRINGS = [*NAME.split(), USERNAME, EMAIL, LTI_SUBJECT, EXTERNAL_ID, MARKER_WORD]
SHARED_TEXT = " ".join(f"common{index}" for index in range(60))


def build_essay_text(word):
    return f"Students learns more when {' '.join(f'{word}{index}' for index in range(20))}."


def build_upload(name, text):
    return SimpleUploadedFile(name, text.encode())


def create_training_table(rubric, *rows):
    traits = [trait.name for trait in rubric.spec.traits]
    lines = [["student", "text", *traits], *([*row, *"3" * len(traits)] for row in rows)]
    return add_table(rubric, build_upload("marked.csv", "\n".join(map(",".join, lines))))


class StudentRecords:
    """Creates a student with a row in every table that a user owns.

    `classmate` copied the essay of `released_submission`, and shares an import and table.
    """

    def __init__(self, lms, classmate, admin):
        self.assignment, self.teacher, self.classmate = lms.assignment, lms.teacher, classmate
        self.course = self.assignment.course
        enroll_user(self.course, classmate, "student")
        self._create_account(lms, admin)
        self._create_submissions()
        self._create_imports()
        self._create_training_data()

    def _create_account(self, lms, admin):
        lms.enroll_user(LTI_SUBJECT)
        self.launch_response = lms.launch_tool(LTI_SUBJECT, lms.link)
        self.student = student = lms.get_user(LTI_SUBJECT)
        student.name, student.username = NAME, USERNAME
        student.email = student.recovery_email = EMAIL
        student.set_password("a long enough password")
        student.save()
        self.browser = Client()
        self.browser.force_login(student)
        self.token = issue_token(student)
        issue_reset_link(student, admin)
        LogEntry.objects.log_actions(admin.pk, [student], CHANGE)
        LogEntry.objects.log_actions(admin.pk, student.memberships.all(), CHANGE)
        partner = Partner.objects.create(name="Portal", webhook_url="https://portal.example/hook")
        partner.courses.add(self.course)
        partner.students.create(outside_id=EXTERNAL_ID, user=student)

    def _create_submissions(self):
        assignment, student, teacher = self.assignment, self.student, self.teacher
        self.released_submission = submit_file(
            assignment, student, build_upload(f"{NAME}.txt", f"{SHARED_TEXT} {MARKER_WORD}")
        )
        self.copied_submission = submit_file(
            assignment, self.classmate, build_upload("mine.txt", f"{SHARED_TEXT} honestly")
        )
        self.unreleased_submission = submit_essay(
            assignment, student, build_essay_text(f"{MARKER_WORD}a")
        )
        self.blind_submission = submit_essay(
            assignment, student, build_essay_text(f"{MARKER_WORD}b")
        )
        score_queued_submissions()
        for submission in (
            self.released_submission,
            self.copied_submission,
            self.unreleased_submission,
            self.blind_submission,
        ):
            submission.refresh_from_db()
        record_view(self.released_submission, teacher, on_page=True)
        release_review(self.released_submission, teacher, comment=f"Good {MARKER_WORD}, Zuleika.")
        self.released_submission.refresh_from_db()
        ReviewRead.objects.create(
            submission=self.released_submission,
            teacher=teacher,
            review=self.released_submission.review,
        )
        create_regrade_request(self.released_submission, student, f"What about the {MARKER_WORD}?")
        release_review(self.unreleased_submission, teacher, comment=f"Taken back: {MARKER_WORD}.")
        withdraw_release(self.unreleased_submission, teacher)
        save_review(self.unreleased_submission, teacher, comment=f"Not yet: {MARKER_WORD}.")
        release_review(self.copied_submission, teacher, comment="Is this your own?")
        set_current_results(blind_marking.mask_results([self.blind_submission.result]))
        LabelingPriority.objects.create(submission=self.blind_submission, place=1)
        save_draft(assignment, student, f"An unfinished {MARKER_WORD}")
        save_draft(assignment, student, "")
        save_draft(assignment, student, f"An unfinished {MARKER_WORD}")
        save_pending_upload(
            assignment, student, build_upload(f"{NAME} 2.txt", build_essay_text(f"{MARKER_WORD}c"))
        )
        due_at = timezone.now() + timedelta(days=1)
        Extension.objects.create(assignment=assignment, student=student, due_at=due_at)
        LmsDates.objects.update_or_create(assignment=assignment, student=student)
        set_status_override(assignment, student, teacher, "excused")

    def _create_imports(self):
        assignment = create_assignment(self.course, "Handed in on paper")
        csv_text = f"name,text\n{NAME},{build_essay_text(f'{MARKER_WORD}d')}\n"
        csv_text += f"{self.classmate},{build_essay_text('theirs')}"
        submit_import(
            start_import(assignment, self.teacher, [build_upload("all.csv", csv_text)]),
            self.teacher,
        )
        start_import(
            assignment,
            self.teacher,
            [build_upload(f"{NAME}.txt", build_essay_text(f"{MARKER_WORD}e"))],
        )
        unmatched_uploads = [
            *(
                build_upload(f"{NAME} {suffix}.txt", build_essay_text(f"{MARKER_WORD}{suffix}"))
                for suffix in ("one", "two")
            ),
            build_upload("quarringtonzuleika_12_345_scan.pdf", "Not a PDF"),
            build_upload(
                "empty.csv", f"name,text\n{NAME},\n{self.classmate},{build_essay_text('more')}"
            ),
        ]
        start_import(assignment, self.teacher, unmatched_uploads)

    def _create_training_data(self):
        self.table = create_training_table(
            self.assignment.rubric,
            (EMAIL, build_essay_text(f"{MARKER_WORD}f")),
            ("", self.unreleased_submission.text),
            (self.classmate.username, build_essay_text("marked")),
        )
        self.run = Run.objects.create(rubric=self.assignment.rubric, recipe="fit", state="running")
        RunExample.objects.create(
            run=self.run, review=self.released_submission.review, held_out=False
        )
        Exclusion.objects.create(student=self.student)


def dump_storage():
    """Return the contents of each table and file, listing tables by database introspection."""
    contents = {}
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            contents[table] = repr(cursor.fetchall())
    contents["sessions, unpacked"] = repr(
        [session.get_decoded() for session in Session.objects.all()]
    )
    for path in filter(Path.is_file, Path(settings.MEDIA_ROOT).rglob("*")):
        contents[f"file {path.name}"] = repr(path.read_bytes())
    return contents


def find_locations_containing(words):
    pattern = re.compile("|".join(map(re.escape, words)), re.IGNORECASE)
    return {location for location, contents in dump_storage().items() if pattern.search(contents)}


def read_zip(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}
