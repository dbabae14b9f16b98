"""Submit every form of every page twice, with each of its buttons."""

import re
from urllib.parse import urljoin

import lxml.html
import pytest
from django.contrib import admin
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from grading.accounts.models import Invitation
from grading.courses.models import Course
from tests.grading.test_every_route import ACCESS_LEVELS, build_route_url, collect_arguments

VALUES_BY_TYPE = {"email": "new@school.example", "password": "a long enough password"}
IGNORED_TABLES_PATTERN = re.compile("django_session|core_formsubmission")


def iter_forms(client, url):
    """Yield the action and the fields for each button of each POST form at `url`."""
    response = client.get(url)
    if response.status_code != 200 or "html" not in response.get("Content-Type", ""):
        return
    for form in lxml.html.fromstring(response.text).forms:
        if form.method != "POST" or urljoin(url, form.action or "").startswith("http"):
            continue
        fields = dict(form.form_values())
        assert "csrfmiddlewaretoken" in fields, url
        for field in form.xpath(".//*[@required][@name]"):
            if not fields.get(field.name) and field.get("type") != "file":
                fields[field.name] = VALUES_BY_TYPE.get(field.get("type"), "Typed")
        for button in form.xpath(".//button[not(@type='button')]|.//input[@type='submit']")[:3]:
            action = urljoin(url, button.get("formaction") or form.action or "")
            button_field = (
                {button.get("name"): button.get("value", "")} if button.get("name") else {}
            )
            yield action, fields | button_field


def submit_form_twice(client, action, fields):
    """Assert that a duplicate POST has no effect, and return whether the first one wrote data."""
    cookies, responses, write_statements = client.cookies.output(), [], []
    with transaction.atomic():
        for _ in range(2):
            with CaptureQueriesContext(connection) as queries:
                response = client.post(action, fields)
            statements = (query["sql"] for query in queries)
            changes = [sql for sql in statements if re.match("INSERT|UPDATE|DELETE", sql)]
            write_statements.append(
                [sql for sql in changes if not IGNORED_TABLES_PATTERN.search(sql[:60])]
            )
            if response.streaming:
                break  # A download may be repeated.
            responses.append((response.status_code, response.get("Location"), response.content))
            client.cookies.load(cookies.replace("Set-Cookie: ", ""))
        transaction.set_rollback(True)
    if responses and responses[0][0] < 400:
        assert responses[1] == responses[0] and write_statements[1] == [], action
    return bool(write_statements[0])


@pytest.mark.slow
@pytest.mark.parametrize(("role", "min_writing_count"), [("teacher", 25), ("student", 2)])
def test_every_form_is_idempotent(
    request, scored_submission, teacher, web_client, role, min_writing_count
):
    arguments, user = collect_arguments(scored_submission, teacher), request.getfixturevalue(role)
    urls = [
        build_route_url(name, arguments) for name in ACCESS_LEVELS if not name.startswith("api:")
    ]
    if user == teacher:
        teacher.is_staff = teacher.is_superuser = True
        teacher.save()
        for model in admin.site._registry:
            name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
            instances = model._default_manager.all()[:1]
            urls += [reverse(f"{name}_change", args=[instance.pk]) for instance in instances]
    client, submitted_keys, writing_count = web_client(user), set(), 0
    for url in urls:
        for action, fields in iter_forms(client, url):
            if (key := (action, *fields)) not in submitted_keys:
                submitted_keys.add(key)
                writing_count += submit_form_twice(client, action, fields)
    assert writing_count >= min_writing_count


def test_form_from_new_page_load_is_not_deduplicated(teacher, web_client):
    client, url = web_client(teacher), reverse("courses:create")
    for _ in range(2):
        action, fields = list(iter_forms(client, url))[-1]
        client.post(action, fields)
    assert Course.objects.filter(title="Typed").count() == 2


def test_stored_response_is_replayed_only_to_sender(admin_client, teacher, web_client):
    forms = iter_forms(admin_client, reverse("accounts:school"))
    action, fields = next(form for form in forms if "invite" in form[1])
    link = re.search(r"<code>([^<]+)</code>", admin_client.post(action, fields).text)[1]
    assert link in admin_client.post(action, fields).text
    assert Invitation.objects.count() == 1
    for other_client in (web_client(teacher), Client()):
        assert link not in other_client.post(action, fields).text
