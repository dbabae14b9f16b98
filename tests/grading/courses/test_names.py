from django.urls import reverse

from tests.grading.reviews.factories import create_submission, get_assignment_url


def test_rename_student_duplicate_name_shows_usernames(
    course, scored_submission, teacher, web_client
):
    client, people_url = web_client(teacher), reverse("courses:people", args=[course.pk])
    form = {"add_student": "", "name": "The studnet", "student_username": "newcomer"}
    assert "newcomer" in client.post(people_url, form).text
    member = course.memberships.get(user__username="newcomer")
    client.post(f"{people_url}{member.pk}/", {"rename": "", "name": " The  student "})
    create_submission(scored_submission.assignment, member.user)
    for route in ("reviews:queue", "reviews:bulk"):
        page = client.get(get_assignment_url(scored_submission.assignment, route)).text
        assert "The student (newcomer)" in page and "The student (student)" in page


def test_rename_colleague_is_rejected(course, teacher, colleague, api_client):
    url = f"/api/v1/courses/{course.pk}/members/{colleague.memberships.get().pk}/"
    assert api_client(teacher).patch(url, {"name": "Other"}).json()["code"] == "not_renamable"
