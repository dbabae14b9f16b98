import pytest
from django.urls import reverse

from grading.assignments.models import Assignment, Rubric
from grading.assignments.rubrics.services import create_rubric, revise_rubric
from grading.assignments.services import save_assignment
from grading.core.exceptions import ConflictError
from grading.reviews.releases import release_review
from grading.submissions.services import submit_essay
from tests.grading.assignments.form_data import extract_form_data
from tests.support.fixtures import ESSAY

URL = "/api/v1/rubrics/"


def build_definition(**trait):
    ideas = {"name": "ideas", "min": 1, "max": 4, "descriptors": {"4": "Vivid."}}
    return {"label": "Story", "traits": [ideas | trait]}


@pytest.fixture
def rubric(teacher):
    return create_rubric(teacher, build_definition())


def create_assignment(rubric, course, **settings):
    return save_assignment(Assignment(course=course, title="A story", rubric=rubric, **settings))


def test_custom_rubric_visible_to_colleague_only_when_used(
    api_client, rubric, course, colleague, student, other_teacher
):
    def is_visible_to(user):
        return rubric.name in [
            rubric_data["name"] for rubric_data in api_client(user).get(URL).json()["results"]
        ]

    assert not is_visible_to(colleague)
    create_assignment(rubric, course)
    assert [is_visible_to(user) for user in (colleague, student, other_teacher)] == [
        True,
        False,
        False,
    ]
    assert api_client(colleague).delete(f"{URL}{rubric.pk}/").status_code == 403
    body = {
        "course": other_teacher.memberships.get().course_id,
        "title": "A",
        "rubric": rubric.name,
    }
    assert api_client(other_teacher).post("/api/v1/assignments/", body).status_code == 400


def test_rubric_api_student_create_and_bundled_update_return_403(api_client, student, teacher):
    body, bundled_rubric = {"definition": build_definition()}, Rubric.objects.get(name="ellipse")
    assert api_client(student).post(URL, body, format="json").status_code == 403
    assert (
        api_client(teacher).patch(f"{URL}{bundled_rubric.pk}/", body, format="json").status_code
        == 403
    )


def test_revise_rubric_preserves_graded_assignments(api_client, rubric, course, teacher, student):
    used_assignment, unused_assignment = (
        create_assignment(rubric, course),
        create_assignment(rubric, course, weights={"ideas": 2}),
    )
    submission = submit_essay(used_assignment, student, ESSAY)
    release_review(submission, teacher, scores={"ideas": 3})
    feedback = api_client(student).get(f"/api/v1/submissions/{submission.pk}/").json()

    body = {"definition": build_definition(name="voice", max=6)}
    revised_rubric = api_client(teacher).patch(f"{URL}{rubric.pk}/", body, format="json").json()

    assert api_client(student).get(f"/api/v1/submissions/{submission.pk}/").json() == feedback
    used_assignment, unused_assignment = (
        Assignment.objects.get(pk=assignment.pk)
        for assignment in (used_assignment, unused_assignment)
    )
    assert used_assignment.rubric.definition == rubric.definition
    assert (unused_assignment.rubric_id, unused_assignment.weights) == (revised_rubric["id"], {})
    listed_ids = [
        rubric_data["id"] for rubric_data in api_client(teacher).get(URL).json()["results"]
    ]
    assert revised_rubric["id"] in listed_ids and rubric.pk not in listed_ids
    with pytest.raises(ConflictError, match="replaced"):
        revise_rubric(rubric, build_definition())


def test_revise_rubric_preserves_other_teachers_assignments(rubric, other_course):
    other_assignment = create_assignment(rubric, other_course)
    assert revise_rubric(rubric, build_definition(max=6)) != rubric
    assert Assignment.objects.get(pk=other_assignment.pk).spec.traits[0].max == 4


def test_rubric_switch_after_submission_requires_same_scales(rubric, course, student, teacher):
    used_assignment = create_assignment(rubric, course)
    submit_essay(used_assignment, student, ESSAY)
    used_assignment.rubric = revise_rubric(
        rubric, build_definition(descriptors={"4": "Vivid and fresh."})
    )
    save_assignment(used_assignment)
    used_assignment.rubric = create_rubric(teacher, build_definition(max=5))
    with pytest.raises(ConflictError, match="submitted already"):
        save_assignment(used_assignment)


def test_instant_feedback_without_model_is_rejected(api_client, rubric, course, teacher):
    body = {"course": course.pk, "title": "A", "rubric": rubric.name, "feedback": "instant"}
    assert "feedback" in api_client(teacher).post("/api/v1/assignments/", body).json()["fields"]


@pytest.mark.parametrize(
    "definition",
    [
        [],
        {"label": "Story", "traits": []},
        build_definition(max=1),
        build_definition(max=1e308, step=1e-308),
        build_definition(min=-1),
        build_definition(weight=1e308),
        build_definition(label="a" * 101),
        build_definition(label="a\x00"),
        build_definition(descriptors={"9": "Off the scale."}),
    ],
)
def test_rubric_api_invalid_definition_returns_400(api_client, teacher, definition):
    response = api_client(teacher).post(URL, {"definition": definition}, format="json")
    assert response.status_code == 400 and "definition" in response.json()["fields"]


def test_editor_add_and_remove_trait_preserves_input(web_client, teacher):
    client, url = web_client(teacher), reverse("assignments:new-rubric")
    page = client.get(url)
    for form_data in (
        {"label": "Story", "t0-label": "Dropped", "add": ""},
        {"t1-label": "Ideas", "t1-level_4": "Vivid.", "add": ""},
        {"t2-label": "Word choice", "t2-step": "0.5", "remove": "0"},
        {"t0-max": "3", "t1-level_2.5": "Apt.", "save": ""},
    ):
        page = client.post(url, extract_form_data(page, **form_data))
    assert "on the scale" in page.text and not teacher.rubrics.exists()
    client.post(url, extract_form_data(page, **{"t0-max": "4", "save": ""}))
    traits = teacher.rubrics.get().spec.traits
    assert [(trait.name, trait.descriptors) for trait in traits] == [
        ("ideas", {4: "Vivid."}),
        ("word_choice", {2.5: "Apt."}),
    ]


def test_editor_copy_of_bundled_rubric_has_traits_without_model(web_client, teacher):
    bundled_rubric, client = Rubric.objects.get(name="ellipse"), web_client(teacher)
    url = reverse("assignments:copy-rubric", args=[bundled_rubric.pk])
    client.post(url, extract_form_data(client.get(url), save=""))
    copy = teacher.rubrics.get()
    assert copy.spec.traits == bundled_rubric.spec.traits and not copy.bundle


@pytest.mark.parametrize(("label", "expected"), [("Ideas", "idaes"), ("Evidence", "evidence")])
def test_editor_preserves_trait_name_only_for_similar_label(web_client, teacher, label, expected):
    traits = [{"name": "idaes", "label": "Idaes", "min": 1, "max": 4}]
    rubric, client = (
        create_rubric(teacher, {"label": "Story", "traits": traits}),
        web_client(teacher),
    )
    url = reverse("assignments:edit-rubric", args=[rubric.pk])
    client.post(url, extract_form_data(client.get(url), **{"t0-label": label, "save": ""}))
    (trait,) = teacher.rubrics.get(retired=False).spec.traits
    assert (trait.name, trait.label) == (expected, label)
