import pytest
from django.urls import reverse

from grading.assignments.models import Assignment, Rubric
from grading.assignments.rubrics.services import sync_bundled_rubrics
from scorer.bundles import list_bundled_names
from tests.grading.assignments.form_data import build_assignment_form_data

URL = "/api/v1/assignments/"


@pytest.fixture
def other_rubric(assignment):
    return Rubric.objects.create(name="other", definition=assignment.rubric.definition)


def test_rubric_api_lists_each_bundled_model_with_terms(api_client, teacher):
    sync_bundled_rubrics()
    rubrics = api_client(teacher).get("/api/v1/rubrics/").json()["results"]
    assert [rubric["name"] for rubric in rubrics] == list_bundled_names()
    assert all(rubric["terms"] and rubric["definition"]["traits"] for rubric in rubrics)


@pytest.mark.parametrize("encoding", ["json", "multipart"])
def test_assignment_api_create_applies_defaults(api_client, teacher, course, encoding):
    body = {"course": course.pk, "title": "Zoos", "rubric": "ellipse"}
    created_assignment = api_client(teacher).post(URL, body, format=encoding).json()
    assert (
        created_assignment["rubric"],
        created_assignment["feedback"],
        created_assignment["is_open"],
    ) == (
        "ellipse",
        "after_review",
        True,
    )
    assert (
        created_assignment["points"],
        created_assignment["spellcheck"],
        created_assignment["due_at"],
    ) == (100, True, None)
    assert api_client(teacher).get(URL, {"course": course.pk}).json()["results"] == [
        created_assignment
    ]


@pytest.mark.parametrize(("role", "status"), [("student", 403), ("other_teacher", 404)])
def test_assignment_api_write_by_non_teacher_is_rejected(
    role, status, request, api_client, assignment
):
    client = api_client(request.getfixturevalue(role))
    body = {"course": assignment.course_id, "title": "Zoos", "rubric": "ellipse"}
    assert client.post(URL, body, format="json").status_code == status
    assert client.patch(f"{URL}{assignment.pk}/", body, format="json").status_code == status
    assert [stored_assignment.title for stored_assignment in Assignment.objects.all()] == [
        "A later bell"
    ]


@pytest.mark.parametrize("field", ["title", "prompt", "rubric", "feedback", "course"])
@pytest.mark.parametrize("value", ["a\\u0000", "\\ud800"])
def test_assignment_api_invalid_characters_return_400(
    api_client, teacher, assignment, field, value
):
    body = f'{{"{field}": "{value}"}}'
    response = api_client(teacher).patch(
        f"{URL}{assignment.pk}/", body, content_type="application/json"
    )
    assert response.status_code == 400 and field in response.json()["fields"]


def test_assignment_api_patch_title_preserves_is_open(api_client, teacher, assignment):
    url = f"{URL}{assignment.pk}/"
    api_client(teacher).patch(url, {"is_open": False}, format="json")
    assert api_client(teacher).patch(url, {"title": "New"}).json()["is_open"] is False


def test_rubric_change_after_submission_is_rejected(
    api_client, web_client, admin_client, teacher, submission, other_rubric
):
    assignment = submission.assignment
    response = api_client(teacher).patch(
        f"{URL}{assignment.pk}/", {"rubric": "other"}, format="json"
    )
    assert response.json()["code"] == "rubric_in_use"
    form = build_assignment_form_data(title="Kept in the form", rubric=other_rubric.pk, points=100)
    for client, url in [
        (
            web_client(teacher),
            reverse("assignments:edit", args=[assignment.course_id, assignment.pk]),
        ),
        (admin_client, reverse("admin:assignments_assignment_change", args=[assignment.pk])),
    ]:
        page = client.post(url, form).text
        assert "Students have submitted already" in page and "Kept in the form" in page
    assert Assignment.objects.get().rubric.name == "ellipse"
