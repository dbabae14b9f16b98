import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from grading.accounts.models import User
from grading.courses import services
from grading.courses.models import Course
from tests.support.fixtures import create_user

PASSWORD = "several plain words"
ACCOUNT = {"name": "A newcomer", "username": "new", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture
def course_url(course):
    return f"/api/v1/courses/{course.pk}/"


@pytest.fixture
def join_url(api_client, teacher, course_url):
    assert api_client(teacher).get(f"{course_url}join-link/").json() == {"url": None}
    return api_client(teacher).post(f"{course_url}join-link/").json()["url"]


def test_course_api_create_requires_invited_teacher(api_client, teacher, student):
    assert (
        api_client(teacher).post("/api/v1/courses/", {"title": "Poetry"}).json()["role"]
        == "teacher"
    )
    assert api_client(student).post("/api/v1/courses/", {"title": "Poetry"}).status_code == 403


def test_join_link_new_user_joins_section(client, join_url, course):
    section = course.sections.create(name="Period 1")
    assert "Your section" in client.post(join_url, ACCOUNT).text
    assert (
        client.post(join_url, {**ACCOUNT, "section": section.pk}).url == course.get_absolute_url()
    )
    membership = course.memberships.get(user__username="new")
    assert (membership.role, membership.section) == ("student", section)
    assert not membership.user.can_create_courses


def test_join_link_get_creates_no_membership(web_client, join_url, outsider):
    web_client(outsider).get(join_url)
    assert not outsider.memberships.exists()
    web_client(outsider).post(join_url)
    assert outsider.memberships.get().role == "student"


def test_join_link_existing_membership_is_unchanged(api_client, join_url, teacher, student):
    student.memberships.update(is_active=False)
    api_url = join_url.replace("/join/", "/api/v1/join/")
    assert api_client(teacher).post(api_url).json()["role"] == "teacher"
    assert api_client(student).post(api_url).json()["code"] == "removed"


@pytest.mark.parametrize("method", ["post", "delete"])
def test_join_link_replaced_or_disabled_returns_404(
    api_client, client, join_url, teacher, course_url, method
):
    getattr(api_client(teacher), method)(f"{course_url}join-link/")
    assert client.get(join_url).status_code == 404


def test_join_link_sign_ups_are_rate_limited(join_url, monkeypatch):
    monkeypatch.setattr(services, "MAX_SIGN_UPS_PER_DAY", 1)
    Client().post(join_url, ACCOUNT)
    assert "too often" in Client().post(join_url, {**ACCOUNT, "username": "second"}).text
    assert not User.objects.filter(username="second").exists()


def test_add_colleague_requires_existing_teacher(
    api_client, course_url, teacher, student, other_teacher
):
    def add_member(username):
        return api_client(teacher).post(f"{course_url}members/", {"username": username}).json()

    assert (
        add_member("student") == add_member("nobody") and add_member("nobody")["code"] == "invalid"
    )
    assert add_member("Other-Teacher")["role"] == "teacher"


def test_deactivate_last_teacher_is_rejected(
    api_client, web_client, admin_client, course_url, teacher, course
):
    pk = teacher.memberships.get().pk
    response = api_client(teacher).patch(
        f"{course_url}members/{pk}/", {"is_active": False}, format="json"
    )
    assert response.json()["code"] == "last_teacher"
    page_url, admin_route = (
        reverse("courses:member", args=[course.pk, pk]),
        "admin:courses_membership_change",
    )
    assert "needs a teacher" in web_client(teacher).post(page_url, {"active": "no"}).text
    assert (
        "needs a teacher"
        in admin_client.post(reverse(admin_route, args=[pk]), {"role": "teacher"}).text
    )
    create_user("colleague", course, "teacher")
    assert web_client(teacher).post(page_url, {"active": "no"}).url == "/"


def test_section_api_is_scoped_to_course(api_client, course_url, teacher, student, other_course):
    client, member_url = api_client(teacher), f"{course_url}members/{student.memberships.get().pk}/"
    section_id = client.post(f"{course_url}sections/", {"name": "Period 1"}).json()["id"]
    assert client.post(f"{course_url}sections/", {"name": "period 1"}).status_code == 409
    other_section_id = other_course.sections.create(name="Period 1").pk
    assert client.patch(member_url, {"section": other_section_id}).status_code == 400
    assert client.patch(member_url, {"section": section_id}).json()["section"] == section_id
    client.delete(f"{course_url}sections/{section_id}/")
    assert client.get(member_url).json().items() >= {"section": None, "is_active": True}.items()


def test_member_list_moves_and_filters_students(web_client, teacher, student, classmate, course):
    section, list_url = (
        course.sections.create(name="A"),
        reverse("courses:people", args=[course.pk]),
    )
    form_data = {"members": [student.memberships.get().pk], "section": section.pk, "move": ""}
    web_client(teacher).post(list_url, form_data)
    for query in ({"section": section.pk}, {"q": "STUD"}):
        assert [
            membership.user
            for membership in web_client(teacher).get(list_url, query).context["page"]
        ] == [student]


def test_member_lists_query_count_is_constant(web_client, teacher, assignment, course, course_url):
    client, section = web_client(teacher), course.sections.create(name="A")
    paths = [
        reverse("courses:people", args=[course.pk]),
        reverse("courses:settings", args=[course.pk]),
        reverse("assignments:extensions", args=[course.pk, assignment.pk]),
        f"{course_url}members/",
        f"/api/v1/assignments/{assignment.pk}/extensions/",
    ]

    def add_students_and_count_queries(*names):
        for name in names:
            user = create_user(name, course, "student")
            user.memberships.update(section=section)
            assignment.extensions.create(student=user, extra_attempts=1)
        client.get("/")
        with CaptureQueriesContext(connection) as queries:
            assert {client.get(path).status_code for path in paths} == {200}
        return len(queries)

    assert add_students_and_count_queries("a") == add_students_and_count_queries("b", "c", "d")


def test_admin_creates_course_section_and_membership(admin_client, outsider, other_course):
    def post_add_form(model, **form_data):
        return admin_client.post(reverse(f"admin:courses_{model}_add"), form_data)

    post_add_form("course", title="Poetry")
    course = Course.objects.get(title="Poetry").pk
    assert post_add_form("section", course=course, name="A").status_code == 302
    assert "a section of that name" in post_add_form("section", course=course, name="a").text
    membership_data = {"course": course, "user": outsider.pk, "role": "teacher", "is_active": "on"}
    other_section_id = other_course.sections.create(name="B").pk
    assert (
        "no such section"
        in post_add_form("membership", **membership_data, section=other_section_id).text
    )
    post_add_form("membership", **membership_data)
    assert outsider.memberships.get().course_id == course
