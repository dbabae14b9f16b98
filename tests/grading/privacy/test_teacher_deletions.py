import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from grading.courses.models import Course
from grading.imports.services import start_import, submit_import
from grading.reviews.gradebook import GradeStatus, get_gradebook_entry
from grading.reviews.releases import release_review
from grading.submissions.drafts import save_draft
from grading.submissions.models import Draft, DraftVersion
from grading.submissions.services import submit_essay
from tests.grading.reviews.factories import get_assignment_url
from tests.support.fixtures import score_queued_submissions

TEXT = "A classmate wrote this, and it was filed under the wrong name by mistake."


@pytest.fixture
def misfiled_submission(scored_submission, teacher):
    file = SimpleUploadedFile("studentthe_LATE_1_2_essay.txt", TEXT.encode())
    submit_import(start_import(scored_submission.assignment, teacher, [file]), teacher)
    score_queued_submissions()
    submission = scored_submission.assignment.submissions.get(
        text=TEXT, student=scored_submission.student
    )
    release_review(submission, teacher, comment="Keep this comment.")
    return submission


def post_move_request(client, submission, student_id):
    url = f"/api/v1/submissions/{submission.pk}/refile/"
    return client.post(url, {"student": student_id}, format="json")


def test_move_submission_preserves_file_review_and_lateness(
    misfiled_submission, scored_submission, classmate, teacher, api_client
):
    submission_data = post_move_request(
        api_client(teacher), misfiled_submission, classmate.pk
    ).json()
    assert (submission_data["student"], submission_data["late"], submission_data["grade"]) == (
        classmate.pk,
        True,
        None,
    )
    assert submission_data["review"]["comment"] == "Keep this comment."
    file_response = api_client(classmate).get(
        f"/api/v1/submissions/{submission_data['id']}/original/"
    )
    assert file_response.getvalue() == TEXT.encode()
    assert (
        api_client(scored_submission.student)
        .get(f"/api/v1/submissions/{misfiled_submission.pk}/")
        .status_code
        == 404
    )
    gradebook_entry = get_gradebook_entry(scored_submission.assignment, scored_submission.student)
    assert (gradebook_entry.state, gradebook_entry.submission) == (
        GradeStatus.SUBMITTED,
        scored_submission,
    )


def test_remove_submission_requires_teacher_submission(
    misfiled_submission, scored_submission, teacher, api_client
):
    assert (
        post_move_request(api_client(teacher), scored_submission, None).json()["code"] == "own_work"
    )
    save_draft(
        scored_submission.assignment, scored_submission.student, "Their own unfinished sentence."
    )
    save_draft(scored_submission.assignment, scored_submission.student, f"{TEXT}!")
    assert post_move_request(api_client(teacher), misfiled_submission, None).status_code == 204
    assert not Draft.objects.exists() and DraftVersion.objects.get().text.startswith("Their own")
    assert list(scored_submission.assignment.submissions.all()) == [scored_submission]


@pytest.mark.parametrize("has_draft", [True, False])
def test_delete_assignment_or_course_requires_no_work(
    assignment, course, student, teacher, web_client, has_draft
):
    save_draft(assignment, student, "One sentence." if has_draft else "")
    client = web_client(teacher)
    for url, manager in [
        (get_assignment_url(assignment, "privacy:delete-assignment"), course.assignments),
        (reverse("privacy:delete-course", args=[course.pk]), Course.objects),
    ]:
        client.post(url)
        assert manager.exists()
        page = client.post(url, {"confirm": ""}, follow=True).text
        assert manager.exists() == has_draft == ("essays or drafts" in page)


def test_move_submission_preserves_anonymity(
    misfiled_submission, assignment, classmate, teacher, api_client
):
    own_submission = submit_essay(assignment, classmate, "An essay that its student submitted.")
    type(assignment).objects.filter(pk=assignment.pk).update(anonymous=True)
    response = post_move_request(api_client(teacher), misfiled_submission, classmate.pk)
    assert (response.status_code, response.json().get("code")) == (409, "anonymous")
    assert list(assignment.submissions.filter(student=classmate)) == [own_submission]
    assert assignment.submissions.filter(pk=misfiled_submission.pk).exists()
