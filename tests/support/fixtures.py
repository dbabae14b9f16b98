"""Shared fixtures: one course with its users and a submission, and users from outside it.

Django models are imported inside the fixtures, because this plugin loads before Django.
"""

import pytest

ESSAY = (
    "Students learns more when they are rested, so our school should start later.\n\n"
    "My first class begins before sunrise, and hardly anybody in it is awake."
)
ADVISORY_MESSAGE = "It may not answer the prompt."


def create_user(username, course=None, role=None):
    from grading.accounts.models import User
    from grading.courses.services import enroll_user

    user = User.objects.create_user(username, name=f"The {username}", can_teach=role == "teacher")
    if course:
        enroll_user(course, user, role)
    return user


def build_scorer_result(submission, score=3.0, flagged=True):
    """Return a scorer `Result` for `submission` with fixed values."""
    from scorer.results import Advisory, Mark, Result, TraitResult, Vector

    trait = TraitResult(
        score=score, estimate=3.0625, low=2.375, high=3.625, comment="Mostly clear."
    )
    return Result(
        id=str(submission.pk),
        model="ellipse",
        overall=score,
        traits={rubric_trait.name: trait for rubric_trait in submission.assignment.spec.traits},
        marks=[
            Mark(start=9, end=15, kind="agreement", message="Plural subject.", suggestion="learn")
        ],
        advisories=[Advisory(code="off_topic", message=ADVISORY_MESSAGE)] if flagged else [],
        next_steps=["Check each verb against its subject."],
        vector=Vector(encoder="test", data=b"\x00\x3c"),
    )


def score_queued_submissions(score=3.0, flagged=True):
    """Store `build_scorer_result` for every queued submission, through the scoring services."""
    from grading.scoring.services import claim_batch, store_results

    while jobs := claim_batch("ellipse"):
        results = [build_scorer_result(job.submission, score, flagged) for job in jobs]
        store_results(jobs, results, "test-version")


@pytest.fixture
def course(db):
    from grading.courses.services import create_course

    return create_course(title="Writing 9")


@pytest.fixture
def teacher(course):
    return create_user("teacher", course, "teacher")


@pytest.fixture
def colleague(course):
    return create_user("colleague", course, "teacher")


@pytest.fixture
def student(course):
    return create_user("student", course, "student")


@pytest.fixture
def classmate(course):
    return create_user("classmate", course, "student")


@pytest.fixture
def outsider(db):
    return create_user("outsider")


@pytest.fixture
def other_course(db):
    from grading.courses.services import create_course

    return create_course(title="History 10")


@pytest.fixture
def other_teacher(other_course):
    return create_user("other-teacher", other_course, "teacher")


@pytest.fixture
def assignment(course):
    return create_assignment(course)


def create_assignment(course):
    from grading.assignments.models import Assignment, Rubric
    from grading.assignments.services import save_assignment

    rubric = Rubric.objects.get(name="ellipse")
    return save_assignment(
        Assignment(course=course, title="A later bell", prompt="Start at nine?", rubric=rubric)
    )


@pytest.fixture
def submission(assignment, student):
    """The student's queued submission."""
    from grading.submissions.services import submit_essay

    return submit_essay(assignment, student, ESSAY)


@pytest.fixture
def scored_submission(submission):
    """The student's submission, scored 3 on each trait."""
    score_queued_submissions()
    submission.refresh_from_db()
    return submission


@pytest.fixture
def web_client():
    """A function that returns a Django test client signed in as `user`."""
    from django.test import Client

    def create_client(user):
        client = Client()
        client.force_login(user)
        return client

    return create_client


@pytest.fixture
def api_client():
    """A function that returns an API client for `user`. Pass `format="json"` with a body."""
    from rest_framework.authtoken.models import Token
    from rest_framework.test import APIClient

    from grading.accounts.tokens import hash_token

    def create_client(user):
        token = f"token-of-{user.pk}"
        Token.objects.get_or_create(user=user, key=hash_token(token))
        return APIClient(headers={"Authorization": f"Token {token}"})

    return create_client
