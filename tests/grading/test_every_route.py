"""Access control of every route, for every HTTP method and role."""

import re
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.contrib import admin
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, reverse

from grading.courses.services import create_course
from grading.reviews.releases import release_review
from grading.submissions.services import submit_essay
from tests.grading import access_levels
from tests.support.fixtures import (
    ADVISORY_MESSAGE,
    ESSAY,
    create_assignment,
    create_user,
    score_queued_submissions,
)

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
ROUTE_MODULES = [
    import_module(f"tests.grading.{path.parent.name}.routes")
    for path in sorted(Path(__file__).parent.glob("*/routes.py"))
]
ACCESS_LEVELS = {name: level for module in ROUTE_MODULES for name, level in module.ROUTES.items()}
COMMENT = "A private word."


def iter_routes(patterns, namespace="", parameters=()):
    for pattern in patterns:
        names = (*parameters, *pattern.pattern.regex.groupindex)
        if isinstance(pattern, URLResolver):
            nested_namespace = (
                f"{namespace}{pattern.namespace}:" if pattern.namespace else namespace
            )
            yield from iter_routes(pattern.url_patterns, nested_namespace, names)
        else:
            yield f"{namespace}{pattern.name}", names


ROUTE_PARAMETERS = dict(iter_routes(get_resolver().url_patterns))
ROUTE_PARAMETERS.pop(
    "admin:None"
)  # Django's own redirects and catch-all, which have no name to reverse.
ADMIN_ROUTES = [
    name for name in ROUTE_PARAMETERS if name.startswith("admin:") and name not in ACCESS_LEVELS
]


pytestmark = [pytest.mark.django_db, pytest.mark.slow]


def collect_arguments(submission, teacher):
    """Release `submission`, create the objects that routes need, and return the URL parameters."""
    release_review(submission, teacher, comment=COMMENT)
    assignment = submission.assignment
    records = SimpleNamespace(
        course=assignment.course,
        assignment=assignment,
        teacher=teacher,
        student=submission.student,
        submission=submission,
    )
    arguments = {
        "course_id": assignment.course_id,
        "assignment_id": assignment.pk,
        "submission_id": submission.pk,
        "token": "guessed",
    }
    for module in ROUTE_MODULES:
        if hasattr(module, "create_arguments"):
            arguments.update(module.create_arguments(records))
    return arguments


@pytest.fixture(scope="module")
def shared_records(django_db_setup, django_db_blocker):
    """Objects shared by the module's tests. Each test runs in a savepoint of this transaction."""
    with django_db_blocker.unblock(), transaction.atomic():
        course, other_course = create_course(title="Writing 9"), create_course(title="History 10")
        records = SimpleNamespace(
            course=course,
            other_course=other_course,
            teacher=create_user("teacher", course, "teacher"),
            student=create_user("student", course, "student"),
            classmate=create_user("classmate", course, "student"),
            outsider=create_user("outsider"),
            other_teacher=create_user("other-teacher", other_course, "teacher"),
            assignment=create_assignment(course),
        )
        records.submission = submit_essay(records.assignment, records.student, ESSAY)
        score_queued_submissions()
        records.submission.refresh_from_db()
        records.arguments = collect_arguments(records.submission, records.teacher)
        yield records
        transaction.set_rollback(True)


@pytest.fixture
def url_arguments(shared_records):
    return shared_records.arguments


def build_route_url(name, values):
    return reverse(
        name, kwargs={parameter: values[parameter] for parameter in ROUTE_PARAMETERS[name]}
    )


def strip_csrf_tokens(response):
    return re.sub(rb'name="csrfmiddlewaretoken" value="\w+"', b"", response.content)


def test_every_route_has_access_level():
    assert sorted(ROUTE_PARAMETERS.keys() - set(ADMIN_ROUTES)) == sorted(ACCESS_LEVELS)


@pytest.mark.parametrize("name", ACCESS_LEVELS)
def test_route_unauthorized_user_is_denied(
    name, url_arguments, web_client, api_client, shared_records
):
    outsider, classmate, other_teacher = (
        shared_records.outsider,
        shared_records.classmate,
        shared_records.other_teacher,
    )
    access_level, url = ACCESS_LEVELS[name], build_route_url(name, url_arguments)
    missing_url = build_route_url(
        name,
        {key: 10**9 if isinstance(value, int) else value for key, value in url_arguments.items()},
    )
    for user in (outsider, classmate, other_teacher):
        is_member = user == classmate
        secrets = [ESSAY[-30:], ADVISORY_MESSAGE, COMMENT, "The student"]
        secrets += [] if is_member else ["Writing 9", "A later bell"]
        statuses = set()
        for method in METHODS:
            client = (api_client if name.startswith("api:") else web_client)(user)
            with CaptureQueriesContext(connection) as queries:
                response = client.generic(method, url)
            statuses.add(response.status_code)
            body = response.getvalue()
            assert not [secret for secret in secrets if secret.encode() in body]
            if response.status_code in (403, 404):
                write_statements = [
                    query["sql"]
                    for query in queries
                    if re.match("INSERT|UPDATE|DELETE", query["sql"])
                ]
                assert [sql for sql in write_statements if "django_session" not in sql] == []
            if response.status_code == 404:
                assert strip_csrf_tokens(response) == strip_csrf_tokens(
                    client.generic(method, missing_url)
                )
        statuses.discard(405)
        is_authorized = {
            access_levels.MEMBERS: is_member,
            access_levels.FACULTY: user == other_teacher,
        }.get(access_level)
        if access_level in (access_levels.ANYONE, access_levels.SIGNED_IN) or is_authorized:
            assert min(statuses) <= 400 and 404 not in statuses, user
        elif access_level in (access_levels.FACULTY, access_levels.SUPERUSERS):
            assert statuses == {403}, user
        elif access_level is access_levels.PARTNERS:
            assert statuses == {401}, user
        elif access_level is access_levels.ADMINS:
            assert statuses == {302}, user
        else:
            assert statuses == (
                {403} if access_level is access_levels.TEACHERS and is_member else {404}
            ), user


NON_TEACHER_LEVELS = (
    access_levels.SECRET,
    access_levels.ADMINS,
    access_levels.SUPERUSERS,
    access_levels.PARTNERS,
)
TEACHER_STATUSES = {
    **dict.fromkeys(["api:duplicate", "api:member-reset-link", "api:welcome-links"], 201),
    "api:rescore": 202,
    "fits:settled": 286,
    **dict.fromkeys(
        ["api:roster", "api:file-preview", "api:reply", "lti:choose", "lti:login", "lti:launch"],
        400,
    ),
    "api:refile": 400,
    **dict.fromkeys(
        [
            *("accounts:sign-out", "accounts:recovery", "courses:section", "courses:join-link"),
            *("assignments:archive", "assignments:revoke", "assignments:retire-rubric"),
            *("fits:choose", "imports:discard", "lti:cell", "lti:roster"),
            *("reviews:reply", "reviews:withdraw", "reviews:rescore", "submissions:changes"),
            *("submissions:write", "submissions:draft", "submissions:upload"),
            *("submissions:progress", "submissions:draft-versions"),
            *("privacy:delete-course", "privacy:delete-assignment"),
        ],
        302,
    ),
}
"""The expected status, if not 200, of a GET, or of an empty POST on a route without GET."""


@pytest.mark.parametrize(
    "name", [name for name in ACCESS_LEVELS if ACCESS_LEVELS[name] not in NON_TEACHER_LEVELS]
)
def test_route_allows_teacher_and_denies_anonymous(
    name, url_arguments, web_client, api_client, shared_records
):
    url, is_api = build_route_url(name, url_arguments), name.startswith("api:")
    client = (api_client if is_api else web_client)(shared_records.teacher)
    response = client.get(url)
    if response.status_code == 405:
        response = client.post(url)
    assert response.status_code == TEACHER_STATUSES.get(name, 200)
    assert not response.get("Location", "").startswith(reverse("accounts:sign-in")) or (
        name == "accounts:sign-out"
    )
    if ACCESS_LEVELS[name] is not access_levels.ANYONE:
        for method in METHODS:
            response = Client().generic(method, url)
            assert response.status_code == (401 if is_api else 302)
            assert is_api or response.url.startswith(reverse("accounts:sign-in"))


@pytest.mark.parametrize(
    "name", [name for name in ACCESS_LEVELS if {"course_id"} < set(ROUTE_PARAMETERS.get(name, ()))]
)
def test_route_id_from_other_course_returns_404(name, url_arguments, web_client, shared_records):
    teacher, other_course = shared_records.teacher, shared_records.other_course
    other_course.memberships.create(user=teacher, role="teacher")
    url = build_route_url(name, {**url_arguments, "course_id": other_course.pk})
    assert {web_client(teacher).generic(method, url).status_code for method in METHODS} <= {
        404,
        405,
    }


def test_admin_routes_redirect_non_admin(web_client, shared_records):
    for user in (
        shared_records.outsider,
        shared_records.classmate,
        shared_records.teacher,
        shared_records.other_teacher,
    ):
        client = web_client(user)
        for name in ADMIN_ROUTES:
            url = build_route_url(
                name, {**dict.fromkeys(ROUTE_PARAMETERS[name], 1), "app_label": "courses"}
            )
            for method in ("GET", "POST"):
                response = client.generic(method, url)
                assert response.status_code == 302 and response.url.startswith("/admin/"), url


ADDABLE_MODELS = {
    *("accounts.User", "core.SiteSettings", "assignments.Assignment"),
    *("courses.Course", "courses.Membership", "courses.Section", "auth.Group"),
    *("lti.Registration", "partners.Partner"),
    *("training.Exclusion", "training.ModelVersion", "training.Run", "training.Table"),
}


def test_admin_pages_load_for_admin(url_arguments, admin_client):
    add_statuses = {}
    for model in admin.site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        assert admin_client.get(reverse(f"{name}_changelist"), {"q": "a"}).status_code == 200
        if instance := model._default_manager.first():
            assert (
                admin_client.get(reverse(f"{name}_change", args=[instance.pk])).status_code == 200
            )
        add_statuses[model._meta.label] = admin_client.get(reverse(f"{name}_add")).status_code
    assert add_statuses == {
        label: 200 if label in ADDABLE_MODELS else 403 for label in add_statuses
    }
