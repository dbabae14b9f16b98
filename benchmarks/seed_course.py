"""Seeds one course with a teacher and students. Django must be set up first."""

import csv
import io
import random
import re
import secrets
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib import import_module, resources
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.core.files.uploadedfile import SimpleUploadedFile
from django.middleware.csrf import CSRF_SESSION_KEY
from django.test.client import BOUNDARY, encode_multipart
from rest_framework.authtoken.models import Token

from grading.accounts.models import Role, User
from grading.accounts.tokens import hash_token
from grading.assignments.models import Assignment, Rubric
from grading.assignments.services import save_assignment
from grading.courses.models import Course, Membership

CSRF_TOKEN = "s" * 32


class SeededCourse:
    def __init__(self, size: int) -> None:
        self.course = course = Course.objects.create(title=f"A class of {size}")
        self.teacher, *self.students = users = User.objects.bulk_create(
            User(
                username=f"p{course.pk}-{index}", name=f"Sample person {index}", can_teach=not index
            )
            for index in range(size + 1)
        )
        Membership.objects.bulk_create(
            Membership(course=course, user=user, role=Role.TEACHER if user.can_teach else "student")
            for user in users
        )
        self._tokens = {user.pk: secrets.token_hex(20) for user in users}
        Token.objects.bulk_create(
            Token(user_id=pk, key=hash_token(token)) for pk, token in self._tokens.items()
        )

    def create_assignment(self, rubric: str = "ellipse", **fields: Any) -> Assignment:
        fields = {
            "prompt": load_demo_course()["prompt"],
            "rubric": Rubric.objects.get(name=rubric),
        } | fields
        return save_assignment(Assignment(course=self.course, title="An essay", **fields))

    def build_api_headers(self, user: User) -> dict[str, str]:
        token = self._tokens[user.pk]
        return {"Authorization": f"Token {token}", "Content-Type": "application/json"}


def build_session_header(user: User) -> dict[str, str]:
    """Return a `Cookie` header for a session of `user` that has a CSRF secret."""
    session = import_module(settings.SESSION_ENGINE).SessionStore()
    session[auth.SESSION_KEY] = str(user.pk)
    session[auth.BACKEND_SESSION_KEY] = settings.AUTHENTICATION_BACKENDS[0]
    session[auth.HASH_SESSION_KEY] = user.get_session_auth_hash()
    session[CSRF_SESSION_KEY] = CSRF_TOKEN
    session.save()
    return {"Cookie": f"{settings.SESSION_COOKIE_NAME}={session.session_key}"}


def build_import_body(students: Sequence[User], texts: Sequence[str]) -> bytes:
    """Return a multipart body with a CSV table of one essay per student."""
    rows = zip((student.username for student in students), texts, strict=True)
    csv.writer(table := io.StringIO()).writerows([("username", "text"), *rows])
    file = SimpleUploadedFile("essays.csv", table.getvalue().encode())
    return encode_multipart(BOUNDARY, {"file": file})


@cache
def load_demo_course() -> dict[str, Any]:
    """Return the sample course, whose essays are model-written."""
    return tomllib.loads((resources.files("grading.operations.demo") / "course.toml").read_text())


def generate_essay(rng: random.Random, sentence_count: int) -> str:
    """Sample sentences from the demo's essays, for benchmarks that need no dataset."""
    sentence_pool = [
        sentence
        for essay in load_demo_course()["essays"]
        for sentence in re.findall(r"\w[^.!?]*[.!?]", essay)
    ]
    return " ".join(rng.choices(sentence_pool, k=sentence_count))
