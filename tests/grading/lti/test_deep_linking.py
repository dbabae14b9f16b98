"""Deep Linking, manually created links, and course copies."""

from datetime import UTC, datetime

from django.urls import reverse

from grading.assignments.models import Assignment
from grading.lti.models import GradeSyncState, ResourceLink
from tests.support.lms.fixtures import (
    drain_outbox,
    for_each_vendor,
    get_form_value,
    parametrize_vendors,
)
from tests.support.lms.platform import DEEP_LINKING_PREFIX


def get_linked_assignment(link):
    return ResourceLink.objects.filter(lms_id=link.id).latest("pk").assignment


@for_each_vendor
def test_deep_link_item_has_points_and_dates(lms):
    due_at, lock_at = datetime(2031, 5, 1, 12, tzinfo=UTC), datetime(2031, 5, 8, 12, tzinfo=UTC)
    content_item = lms.link_assignment(
        title="Bells & whistles", points=20, due_at=due_at, lock_at=lock_at
    ).content_item
    assert (content_item["title"], content_item["lineItem"]["scoreMaximum"]) == (
        "Bells & whistles",
        20,
    )
    assert content_item["submission"] == {"endDateTime": "2031-05-01T12:00:00+00:00"}
    assert content_item["available"] == {"endDateTime": "2031-05-08T12:00:00+00:00"}
    assert content_item["url"] == "http://testserver/lti/launch/"
    assert get_linked_assignment(lms.link) == lms.assignment


def test_deep_link_cancel_consumes_pending_launch(lms):
    page = lms.launch_tool("teacher")
    response = page.client.post(page.current_url, {"cancel": ""})
    assert lms.receive_deep_link(get_form_value(response, "JWT")) is None
    assert page.client.post(page.current_url, {"assignment": lms.assignment.pk}).status_code == 400


def test_deep_link_other_course_assignment_is_rejected(lms):
    other_assignment = lms.assignment
    lms.enroll_user("teacher", "Instructor", course="2")
    page = lms.launch_tool("teacher", course="2")
    response = page.client.post(page.current_url, {"assignment": other_assignment.pk})
    assert response.context["form"].errors and 'name="JWT"' not in response.text


def test_deep_link_non_http_return_url_is_rejected(lms):
    settings = {"deep_link_return_url": "javascript:alert(1)", "accept_types": ["ltiResourceLink"]}
    assert (
        lms.launch_tool(
            "teacher", claims={f"{DEEP_LINKING_PREFIX}deep_linking_settings": settings}
        ).status_code
        == 400
    )


def test_practice_line_item_is_created_on_first_release(lms):
    assert lms.link_assignment(feedback="instant").line_item is None
    submission = lms.submit_essay()
    drain_outbox()
    assert lms.link.line_item is None and lms.get_sync_summary().status == "ungraded"
    lms.release_grade(submission)
    drain_outbox()
    (line_item,) = lms.line_items_by_course["1"][1:]  # Canvas accepts only a standalone line item.
    assert (line_item.link, line_item["student"].score) == ("", 75)
    lms.link = lms.add_link(custom_parameters=lms.link.custom_parameters)
    lms.launch_tool("teacher", lms.link)
    lms.assignment = get_linked_assignment(lms.link)
    lms.release_grade(lms.submit_essay(), 5)
    drain_outbox()
    assert [line_item["student"].score for line_item in lms.line_items_by_course["1"][1:]] == [
        75,
        100,
    ]


@parametrize_vendors("moodle")
def test_manual_link_receives_grades_after_selection(lms):
    lms.release_grade(lms.submit_essay())
    link = lms.add_link(maximum=10)
    student_response = lms.launch_tool("student", link)
    assert student_response.status_code == 403 and "isn&#x27;t ready yet" in student_response.text
    page = lms.launch_tool("teacher", link)
    response = page.client.post(page.current_url, {"assignment": lms.assignment.pk})
    assert response.url.endswith(
        reverse("reviews:queue", args=[lms.assignment.course_id, lms.assignment.pk])
    )
    assert lms.launch_tool("student", link).current_url.endswith(lms.assignment.get_absolute_url())
    drain_outbox()
    assert link.line_item["student"].score == 7.5


@for_each_vendor
def test_course_copy_has_settings_without_submissions(lms):
    due_at = datetime(2031, 5, 1, tzinfo=UTC)
    source_link = lms.link_assignment(points=40, max_attempts=2, due_at=due_at)
    source_assignment = lms.assignment
    lms.release_grade(lms.submit_essay())
    lms.link = lms.copy_link(source_link, "2")
    assert lms.launch_tool("student", lms.link).status_code == 200
    copied_assignment = lms.assignment = get_linked_assignment(lms.link)
    assert (
        copied_assignment.course != source_assignment.course
        and not copied_assignment.submissions.exists()
    )
    assert (
        copied_assignment.prompt,
        copied_assignment.points,
        copied_assignment.max_attempts,
        copied_assignment.due_at,
    ) == (source_assignment.prompt, 40, 2, None)
    lms.release_grade(lms.submit_essay(), 5)
    drain_outbox()
    assert (source_link.line_item["student"].score, lms.get_gradebook_entry().score) == (30, 40)
    assert get_linked_assignment(lms.link) == copied_assignment


@for_each_vendor
def test_nested_course_copy_uses_nearest_ancestor(lms):
    child_link = lms.copy_link(lms.link, "2")
    lms.launch_tool("student", child_link)
    Assignment.objects.filter(pk=get_linked_assignment(child_link).pk).update(
        prompt="Start at ten?"
    )
    descendant_link = lms.copy_link(lms.copy_link(child_link, "never opened"), "3")
    lms.launch_tool("student", descendant_link)
    assert get_linked_assignment(descendant_link).prompt == "Start at ten?"


@parametrize_vendors("moodle")
def test_duplicate_launched_first_preserves_dates(lms):
    due_at = lms.assignment.due_at = datetime(2031, 5, 1, tzinfo=UTC)
    lms.assignment.points = 12.5
    lms.assignment.save()
    page = lms.launch_tool("teacher")
    response = page.client.post(page.current_url, {"assignment": lms.assignment.pk})
    source_link = lms.receive_deep_link(get_form_value(response, "JWT"))
    assert source_link.line_item.maximum == 13
    for link in (lms.copy_link(source_link, "1"), source_link):
        lms.launch_tool("teacher", link)
        assert get_linked_assignment(link).due_at == due_at


@parametrize_vendors("moodle")
def test_deleted_activity_fails_until_relinked(lms):
    submission = lms.submit_essay()
    lms.release_grade(submission)
    drain_outbox()
    lms.link.line_item.is_deleted = True
    lms.release_grade(submission, 5)
    drain_outbox()
    assert (
        lms.get_sync_summary().status == "failed"
        and "has been deleted" in lms.get_sync_summary().detail
    )
    page = lms.launch_tool("teacher")
    response = page.client.post(page.current_url, {"assignment": lms.assignment.pk})
    lms.link = lms.receive_deep_link(get_form_value(response, "JWT"))
    lms.launch_tool("teacher", lms.link)
    drain_outbox()
    assert (
        lms.get_gradebook_entry().score == 100
        and GradeSyncState.objects.get() == lms.get_sync_summary().sync_state
    )


def test_duplicate_link_gets_separate_assignment(lms):
    duplicate_link = lms.copy_link(lms.link, "1")
    lms.launch_tool("teacher", duplicate_link)
    assert get_linked_assignment(duplicate_link) != lms.assignment


def test_link_from_other_registration_is_rejected(lms, start_platform):
    other_platform = start_platform("canvas")
    link = other_platform.add_link(
        custom_parameters=lms.link.custom_parameters, history=[lms.link.id]
    )
    assert other_platform.launch_tool("student", link).status_code == 403
    assert Assignment.objects.count() == 1


def test_reselection_rebinds_link(lms):
    link = lms.link
    page = lms.launch_tool("teacher")
    other_assignment = Assignment.objects.create(
        course=lms.assignment.course, title="Another", rubric=lms.assignment.rubric
    )
    response = page.client.post(page.current_url, {"assignment": other_assignment.pk})
    link.custom_parameters = lms.receive_deep_link(
        get_form_value(response, "JWT")
    ).custom_parameters
    assert lms.launch_tool("student", link).current_url.endswith(
        other_assignment.get_absolute_url()
    )
