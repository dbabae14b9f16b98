import json
import secrets
import tomllib
from importlib import resources
from typing import Any

from django.conf import settings
from django.db import transaction

from grading.accounts.models import Role, User
from grading.accounts.tokens import issue_token
from grading.assignments.models import Assignment, Rubric
from grading.assignments.rubrics.services import create_rubric
from grading.assignments.services import save_assignment
from grading.courses.services import create_course, enroll_user
from grading.files import write_private_file
from grading.reviews.releases import release_review
from grading.submissions.models import Submission
from grading.submissions.services import BACKGROUND_PRIORITY, submit_essay

ROLES = ("admin", "teacher", "student")


@transaction.atomic
def install_demo() -> dict[str, dict[str, str]]:
    """Create the sample courses if needed, and return the credentials stored in `demo.json`."""
    path = settings.HOME / "demo.json"
    is_new = not User.objects.filter(username="demo-teacher").exists()
    if path.exists() and not is_new:
        return json.loads(path.read_text())
    users = {
        role: _get_or_create_user(f"demo-{role}", f"Demo {role}", role == "admin") for role in ROLES
    }
    if is_new:
        _add_course(users["teacher"], users["student"])
        _add_custom_rubric_course(users["teacher"])
    credentials = {role: _reset_credentials(user) for role, user in users.items()}
    write_private_file(path, json.dumps(credentials, indent=2) + "\n")
    return credentials


def _get_or_create_user(username: str, name: str, is_admin: bool = False) -> User:
    return User.objects.filter(username=username).first() or User.objects.create_user(
        username,
        name=name,
        is_staff=is_admin,
        is_superuser=is_admin,
        can_teach=username == "demo-teacher",
    )


def _reset_credentials(user: User) -> dict[str, str]:
    password = "-".join(secrets.token_hex(3) for _ in range(3))
    user.set_password(password)
    user.save(update_fields=["password"])
    return {"username": user.username, "password": password, "token": issue_token(user)}


def _add_course(teacher: User, student: User) -> None:
    sample = read_sample("course")
    assignment = _create_assignment(sample, teacher, Rubric.objects.get(name=sample["rubric"]))
    enroll_user(assignment.course, student, Role.STUDENT)
    for student_number, text in enumerate(sample["essays"], 1):
        _submit_sample_essay(assignment, student_number, text)


def _add_custom_rubric_course(teacher: User) -> None:
    """Create a course with a custom rubric, and enough graded essays to fit a model."""
    sample = read_sample("stories")
    assignment = _create_assignment(sample, teacher, create_rubric(teacher, sample["rubric"]))
    trait_names = [trait.name for trait in assignment.spec.traits]
    for student_number, essay in enumerate(sample["stories"], 1):
        submission = _submit_sample_essay(assignment, student_number, essay["text"])
        if student_number <= sample["marked"]:
            release_review(
                submission, teacher, scores=dict(zip(trait_names, essay["scores"], strict=True))
            )


def read_sample(name: str) -> dict[str, Any]:
    return tomllib.loads((resources.files("grading.operations.demo") / f"{name}.toml").read_text())


def _create_assignment(sample: dict[str, Any], teacher: User, rubric: Rubric) -> Assignment:
    course = create_course(title=sample["course"])
    enroll_user(course, teacher, Role.TEACHER)
    return save_assignment(
        Assignment(course=course, title=sample["title"], prompt=sample["prompt"], rubric=rubric)
    )


def _submit_sample_essay(assignment: Assignment, student_number: int, text: str) -> Submission:
    student = _get_or_create_user(
        f"demo-sample-{student_number}", f"Sample student {student_number}"
    )
    enroll_user(assignment.course, student, Role.STUDENT)
    return submit_essay(assignment, student, text, priority=BACKGROUND_PRIORITY)
