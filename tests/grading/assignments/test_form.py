import pytest
from django.test import Client
from django.urls import reverse

from grading.assignments.models import Assignment, Rubric
from grading.courses.models import Course
from grading.reviews.releases import release_review, set_status_override
from grading.submissions.services import submit_essay
from scorer.rubrics import load_rubric
from tests.grading.assignments.form_data import build_assignment_form_data, extract_form_data


@pytest.fixture
def ielts_rubric(db):
    definition = load_rubric("ielts").model_dump(mode="json")
    return Rubric.objects.update_or_create(name="ielts", defaults={"definition": definition})[0]


@pytest.fixture
def submit_form(web_client, teacher, course):
    """A function that posts the create form, or the edit form of `assignment`, with `form_data`
    applied.
    """
    client = web_client(teacher)

    def post_form(assignment=None, **form_data):
        url = reverse("assignments:create", args=[course.pk])
        if assignment:
            url = reverse("assignments:edit", args=[course.pk, assignment.pk])
        return client.post(
            url, extract_form_data(client.get(url), **{"title": "Zoos", **form_data})
        )

    return post_form


def test_form_title_only_stores_defaults(submit_form):
    assert submit_form().status_code == 302
    created_assignment = Assignment.objects.get()
    assert (
        created_assignment.rubric.name,
        created_assignment.points,
        created_assignment.is_open,
    ) == ("ellipse", 100, True)
    assert (
        created_assignment.weights,
        created_assignment.grade_table,
        created_assignment.pass_score,
        created_assignment.due_at,
    ) == (
        {},
        [],
        None,
        None,
    )


def test_form_unmodified_save_changes_nothing(submit_form, policy_change_signals):
    submit_form(
        due_at_0="2030-07-01", time_zone="Europe/Dublin", weight_4=2, label_0="A", pass_score=3
    )
    initial_values = Assignment.objects.values().get()
    assert (initial_values["weights"], initial_values["pass_score"]) == ({"grammar": 2}, 3)
    assert initial_values["grade_table"][-1] == {"score": 5, "percent": 100, "label": "A"}
    assert submit_form(Assignment.objects.get()).status_code == 302
    assert Assignment.objects.values().get() == initial_values and policy_change_signals == []


@pytest.mark.parametrize(
    ("day", "expected_utc"),
    [("2030-01-15", "2030-01-16T04:59"), ("2030-07-15", "2030-07-16T03:59")],
)
def test_form_parses_due_date_in_selected_zone(submit_form, day, expected_utc):
    submit_form(due_at_0=day, time_zone="America/New_York")
    assert Assignment.objects.get().due_at.isoformat().startswith(expected_utc)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"due_at_0": "2030-03-10", "due_at_1": "02:30"}, "The clocks change"),
        ({"due_at_0": "2030-11-03", "due_at_1": "01:30"}, "The clocks change"),
        ({"due_at_0": "0001-01-01"}, "Give a year"),
        ({"due_at_0": "9999-12-31"}, "Give a year"),
        ({"due_at_0": "2030-05-02", "lock_at_0": "2030-05-01"}, "be before the due date"),
        ({"time_zone": "../etc"}, "Select a valid choice"),
        ({"min_words": 300, "max_words": 200}, "below the minimum words"),
        ({"points": "nan"}, "Enter a number"),
        ({"points": 0}, "greater than or equal"),
        ({f"weight_{index}": 0 for index in range(6)}, "needs a weight above 0"),
        ({"percent_0": 10}, "earn less than"),
        ({"percent_0": ""}, "empty the whole row"),
        ({"score_0": 4.5}, "two rows for 4.5"),
        ({"score_8": "", "percent_8": ""}, "needs a row for the lowest score"),
        ({"pass_score": 6}, "from 0 to 5"),
        ({"rubric": "none"}, "Select a valid choice"),
    ],
)
def test_form_invalid_input_shows_error_and_preserves_data(submit_form, overrides, message):
    response = submit_form(**{"time_zone": "America/New_York", "prompt": "Kept.", **overrides})
    assert message in response.text and extract_form_data(response)["prompt"].strip() == "Kept."
    assert not Assignment.objects.exists()


def test_form_rubric_change_resets_weights_and_table(submit_form, ielts_rubric):
    assert submit_form(rubric=ielts_rubric.pk, weight_0=3, label_0="A").status_code == 302
    created_assignment = Assignment.objects.get()
    assert (
        created_assignment.rubric,
        created_assignment.points,
        created_assignment.weights,
        created_assignment.grade_table,
    ) == (
        ielts_rubric,
        9,
        {},
        [],
    )


def test_rubric_picker_shows_descriptions_and_terms(web_client, teacher, course, ielts_rubric):
    page = web_client(teacher).get(reverse("assignments:create", args=[course.pk])).text
    assert "IELTS Writing Task 2" in page and "estimates, not official IELTS results" in page
    assert Rubric.objects.get(name="ellipse").terms in page


def test_rubric_picker_omits_qwk_and_research_model(web_client, teacher, course):
    page = web_client(teacher).get(reverse("assignments:create", args=[course.pk])).text
    assert "QWK" not in page and "not fit for grading" not in page
    assert "88% of the time." in page and "0.51 out of 1" in page


def test_research_model_selected_by_api_is_kept_by_form(
    api_client, submit_form, teacher, assignment
):
    url = f"/api/v1/assignments/{assignment.pk}/"
    assert api_client(teacher).patch(url, {"rubric": "ielts-lstm"}).status_code == 200
    assert submit_form(assignment).status_code == 302
    assert Assignment.objects.get().rubric.name == "ielts-lstm"


@pytest.mark.parametrize(
    "body",
    [
        {"due_at": "2030-03-01T23:59"},
        {"due_at": "9999-12-31T23:59-12:00"},
        {"time_zone": "Mars/Olympus"},
        {"weights": {"style": 1}},
        {"weights": {"grammar": "2"}},
        {"weights": [1]},
        {"grade_table": [{"score": 1}]},
        {"grade_table": [{"score": 1, "percent": 101, "label": ""}]},
        {"grade_table": [{"score": 1, "percent": 50, "label": "\x00"}]},
        {"grade_table": "A"},
        {"points": "nan"},
        {"max_attempts": 0},
    ],
)
def test_assignment_api_invalid_value_reports_field(api_client, teacher, assignment, body):
    response = api_client(teacher).patch(
        f"/api/v1/assignments/{assignment.pk}/", body, format="json"
    )
    assert response.status_code == 400 and response.json()["fields"].keys() == body.keys()


def test_reference_is_hidden_from_students(api_client, web_client, teacher, student, assignment):
    url = f"/api/v1/assignments/{assignment.pk}/"
    body = {"reference": "The ideal essay."}
    assert api_client(teacher).patch(url, body).json()["reference"] == body["reference"]
    for path in (url, "/api/v1/assignments/", assignment.get_absolute_url()):
        response = web_client(student).get(path)
        assert response.status_code == 200 and "ideal essay" not in response.text


def test_duplicate_copies_settings_without_dates_or_submissions(
    api_client, teacher, submission, other_course
):
    url, client = f"/api/v1/assignments/{submission.assignment_id}/", api_client(teacher)
    settings = {"points": 20, "weights": {"grammar": 2}, "due_at": "2030-03-01T23:59Z"}
    original_data = client.patch(url, settings, format="json").json()
    copy = client.post(f"{url}duplicate/").json()
    changed_fields = {name for name in original_data if original_data[name] != copy[name]}
    assert changed_fields == {"id", "title", "due_at", "your_terms", "is_open", "created_at"}
    assert not Assignment.objects.get(pk=copy["id"]).submissions.exists()
    assert client.post(f"{url}duplicate/", {"course": other_course.pk}).status_code == 404


def test_archived_assignment_listed_only_for_teachers_and_submitters(
    web_client, teacher, student, classmate, submission, course
):
    url = reverse("assignments:archive", args=[course.pk, submission.assignment_id])

    def is_listed(user, query=""):
        return "A later bell" in web_client(user).get(course.get_absolute_url() + query).text

    web_client(teacher).post(url)
    assert [is_listed(user) for user in (teacher, student)] == [False, False]
    assert [is_listed(user, "?archived") for user in (teacher, student, classmate)] == [1, 1, 0]
    assert web_client(student).get(submission.get_absolute_url()).status_code == 200
    web_client(teacher).post(url, {"restore": ""})
    assert is_listed(classmate)


def test_course_page_counts_distinct_students(
    web_client, teacher, classmate, scored_submission, course
):
    release_review(scored_submission, teacher)
    assert (
        "Feedback ready"
        in web_client(scored_submission.student).get(course.get_absolute_url()).text
    )
    submit_essay(
        scored_submission.assignment,
        scored_submission.student,
        f"{scored_submission.text} Revised.",
    )
    page = web_client(teacher).get(course.get_absolute_url()).text
    assert "1 of 2 submitted" in page and "1 to review" in page
    assert "A later bell" in web_client(classmate).get("/").text
    assert "A later bell" not in web_client(scored_submission.student).get("/").text


def test_home_page_excused_student_has_no_pending_assignment(
    web_client, teacher, student, assignment, course
):
    set_status_override(assignment, student, teacher, "excused")
    assert "A later bell" not in web_client(student).get("/").text
    assert "Excused" in web_client(student).get(course.get_absolute_url()).text


def test_assignment_admin_applies_service_validation(
    admin_client, assignment, policy_change_signals
):
    url = reverse("admin:assignments_assignment_change", args=[assignment.pk])
    form_data = build_assignment_form_data(rubric=assignment.rubric_id, points=20)
    assert (
        "by criterion name" in admin_client.post(url, {**form_data, "weights": '{"style": 2}'}).text
    )
    assert admin_client.post(url, form_data).status_code == 302 and policy_change_signals == [None]
    add_url = reverse("admin:assignments_assignment_add")
    assert (
        admin_client.post(add_url, {**form_data, "course": assignment.course_id}).status_code == 302
    )


def test_form_lms_penalty_option_requires_lms_course(submit_form, assignment, monkeypatch):
    def submit_with_lms_penalty():
        submit_form(assignment, lms_applies_late_penalty="on")
        return Assignment.objects.get().lms_applies_late_penalty

    assert not submit_with_lms_penalty()
    monkeypatch.setattr(Course, "is_from_lms", True)
    assert submit_with_lms_penalty()


def test_form_expired_session_returns_long_fields(course):
    form_data = {"prompt": "A prompt.", "source": "A passage.", "reference": "An answer."}
    url = reverse("assignments:create", args=[course.pk])
    page = Client(enforce_csrf_checks=True).post(url, form_data).text
    assert all(text in page for text in form_data.values())


def test_form_stale_revision_conflicts_once_and_preserves_data(
    submit_form, web_client, colleague, assignment
):
    client = web_client(colleague)
    url = reverse("assignments:edit", args=[assignment.course_id, assignment.pk])
    initial_response = client.get(url)
    assert submit_form(assignment, title="First").status_code == 302
    invalid_response = client.post(url, extract_form_data(initial_response, title=""))
    conflict_response = client.post(url, extract_form_data(invalid_response, title="Second"))
    assert "Someone changed this assignment" in conflict_response.text
    assert Assignment.objects.get().title == "First"
    for _ in range(2):  # A double click is no conflict.
        assert client.post(url, extract_form_data(conflict_response)).status_code == 302
    assert Assignment.objects.get().title == "Second"
