from grading.courses.services import enroll_user


def test_inactive_member_gets_404_until_reenrolled(api_client, submission, student, course):
    url = f"/api/v1/submissions/{submission.pk}/"
    course.memberships.filter(user=student).update(is_active=False)
    assert api_client(student).get(url).status_code == 404
    enroll_user(course, student, "student")
    assert api_client(student).get(url).status_code == 200


def test_role_is_scoped_to_course(api_client, submission, course, other_teacher):
    enroll_user(course, other_teacher, "student")
    client = api_client(other_teacher)
    roles = {
        course_data["title"]: course_data["role"]
        for course_data in client.get("/api/v1/courses/").json()["results"]
    }
    assert roles == {"Writing 9": "student", "History 10": "teacher"}
    assert client.get(f"/api/v1/submissions/{submission.pk}/").status_code == 404


def test_submission_page_superuser_gets_404(admin_client, submission):
    assert admin_client.get(submission.get_absolute_url()).status_code == 404
