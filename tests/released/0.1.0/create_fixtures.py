"""Create `home.zip`: a data directory of release 0.1.0, with its API responses.

Run it on the release's code, not today's. The essays are the demo's, which are model-written.

    TRAITMARK_HOME=NEW PYTHONPATH=RELEASE python -m grading.cli migrate
    TRAITMARK_HOME=NEW PYTHONPATH=RELEASE python -m grading.cli shell < create_fixtures.py
"""

import json
import shutil
from datetime import UTC, datetime

from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client

from grading.accounts.links import invite_teacher
from grading.accounts.models import User
from grading.assignments.models import Assignment, Extension
from grading.assignments.rubrics.services import create_rubric
from grading.assignments.services import save_assignment
from grading.demo.services import install_demo
from grading.imports.services import start_import
from grading.lti import models as lti
from grading.lti.keys import rotate_key
from grading.partners.models import Partner
from grading.partners.services import issue_secrets, submit_on_behalf
from grading.reviews import services as reviews
from grading.submissions import drafts, services
from worker.scoring import score_next_batch

sign_ins = install_demo()
student, teacher = (User.objects.get(username=f"demo-{each}") for each in ("student", "teacher"))
task = Assignment.objects.get()
course, samples = task.course, list(task.submissions.order_by("pk"))
text = f"{samples[0].text}\r\n\r\nC’est tout — 😀"


def file(name):
    return SimpleUploadedFile(name, text.encode())


def another(title, rubric=task.rubric, **terms):
    return save_assignment(
        Assignment(course=course, title=title, prompt=task.prompt, rubric=rubric, **terms)
    )


traits = [{"name": "ideas", "label": "Idées", "min": 0, "max": 6, "step": 1}]
story = another("A story", create_rubric(teacher, {"label": "Story", "traits": traits}))
practice = another("Practice", feedback="instant")
later = another("Later", due_at=datetime(2099, 1, 1, tzinfo=UTC))
partner = Partner.objects.create(name="Sample partner")
partner.courses.add(course)
issue_secrets(partner)

upload = services.submit_file(task, student, file("é essay.txt"))
by_hand = services.submit_essay(story, student, samples[1].text)
practised = services.submit_essay(practice, student, samples[2].text)
submit_on_behalf(partner, task, student_id="s-1", text=samples[3].text)
while score_next_batch():
    pass
for essay in [upload, by_hand, *samples]:
    essay.refresh_from_db()

reviews.release(upload, teacher, scores={"grammar": 4.5}, comment="Très bien 😀")
services.ask_for_second_look(upload, student, "Why this score?")
reviews.release(by_hand, teacher, scores={"ideas": 5})
reviews.release(samples[0], teacher)
reviews.release(samples[1], teacher)
reviews.withdraw(samples[1], teacher)
reviews.save_review(samples[2], teacher, comment="Not released yet.")
reviews.rule(story, samples[3].student, teacher, "excused")
reviews.bank_comment(teacher, "Give each reason an example.")
drafts.save_draft(later, student, "Half a thought")
drafts.hold_upload(later, student, file("held.txt"))
batch = start_import(later, teacher, [file("demo-sample-1.txt")])
Extension.objects.create(assignment=later, student=student, extra_attempts=1)
course.sections.create(name="Period 1")
invite_teacher(name="Sample colleague")
rotate_key()
platform = lti.Registration.objects.create(
    name="Sample LMS", product="other", issuer="https://lms.example", client_id="1"
)
lti.Identity.objects.create(registration=platform, subject="1", user=student)
context = lti.Context.objects.create(registration=platform, lms_id="1", course=course)
link = lti.Link.objects.create(context=context, lms_id="1", assignment=later)
lti.Cell.objects.create(link=link, student=student)

own = [f"submissions/{essay.pk}/" for essay in (upload, by_hand, practised)]
asked = {
    "student": [
        *own,
        f"assignments/{later.pk}/draft/",
        f"courses/{course.pk}/progress/",
        f"submissions/{upload.pk}/second-looks/",
    ],
    "teacher": [
        *own,
        *(f"submissions/{essay.pk}/" for essay in samples[:4]),
        *(f"submissions/{essay.pk}/reviews/" for essay in (upload, *samples[:3])),
        *(f"assignments/{each.pk}/students/" for each in (task, story)),
        f"imports/{batch.pk}/items/",
        "assignments/",
        "courses/",
    ],
}
answers = []
for role, paths in asked.items():
    headers = {"Host": "127.0.0.1", "Authorization": f"Token {sign_ins[role]['token']}"}
    for path in paths:
        response = Client(headers=headers).get(f"/api/v1/{path}")
        assert response.status_code == 200, path
        answers.append({"role": role, "path": path, "answer": response.json()})

waiting = services.submit_essay(later, samples[4].student, samples[4].text)
record = {
    "answers": answers,
    "original": {"submission": upload.pk, "text": text},
    "waiting": {"assignment": later.pk, "submission": waiting.pk},
}
(settings.HOME / "record.json").write_text(json.dumps(record))
connection.cursor().execute("VACUUM")
connection.close()
shutil.make_archive("home", "zip", settings.HOME)
