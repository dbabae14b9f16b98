"""Browser tests inside a cross-site LMS iframe, with third-party cookies blocked.

They use the keyboard, because Chromium can misroute a click into a cross-site iframe just after the
parent page scrolls.
"""

import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE_OPTIONS, XSS_PAYLOAD, assert_accessible, find_chromium
from tests.support.fixtures import ESSAY
from tests.support.lms.platform import Platform
from tests.support.lms.server import run_server
from tests.support.lms.vendors import VENDORS, GradebookEntry
from tests.support.servers import wait_until

BLOCKS_THIRD_PARTIES = {"cookie_controls_mode": 1, "block_third_party_cookies": True}
"""Chromium's own setting, which still allows a Partitioned cookie."""
BLOCKS_ALL_IN_FRAMES = BLOCKS_THIRD_PARTIES | {
    "content_settings": {"exceptions": {"cookies": {"127.0.0.1,localhost": {"setting": 2}}}}
}
"""No cookie or storage at all for Traitmark inside the LMS, as in older Safari."""
CAN_SET_COOKIE_SCRIPT = """attributes => {
  try { document.cookie = `probe=1; Secure; SameSite=None; ${attributes}`; } catch { return false; }
  return document.cookie.includes("probe=1");
}"""
PRINT_TOKEN_SCRIPT = """() => ["beforeprint", "afterprint"].map((name) => {
  dispatchEvent(new Event(name));
  return [location, ...document.links].some(({ href }) => href.includes("/in/"));
})"""


@pytest.fixture
def launch_profile(browser, tmp_path):
    """A function that launches a browser with the given `settings`. Script errors fail the test."""
    errors = []

    def open_browser(settings):
        (tmp_path / "Default").mkdir()
        (tmp_path / "Default/Preferences").write_text(json.dumps({"profile": settings}))
        executable_path = find_chromium()
        context = browser.browser_type.launch_persistent_context(
            tmp_path, executable_path=executable_path
        )
        exit_stack.callback(context.close)
        context.set_default_timeout(45_000)
        context.on("weberror", lambda error: errors.append(error.error))
        return context

    with ExitStack() as exit_stack:
        yield open_browser
    assert errors == []


@pytest.fixture
def connect_lms(demo, open_page, request):
    """A function that registers a mock LMS through dynamic registration, and returns it."""

    def register_platform(product):
        keys = json.loads(demo.request("GET", "/lti/jwks/")[1])
        lms = Platform(VENDORS[product], request.node.name, lambda: keys)
        lms.url = f"http://localhost:{servers.enter_context(run_server(lms.handle_request))}"
        lms.tool_url = demo.url
        admin = lms.admin = open_page(demo, "admin")
        admin.get_by_role("link", name="LMS", exact=True).click()
        admin.get_by_label("A name for this LMS").fill(f"Our {product}")
        admin.get_by_label("It is on a private network").check()
        admin.get_by_role("button", name="Make a link").click()
        link = admin.get_by_role("status").locator("code").inner_text()
        admin.goto(f"{lms.url}/install?link={link}")
        admin.frame_locator("[name=tool]").get_by_role("button", name="Finish").press("Enter")
        expect(admin).to_have_title("Closed")
        for course in "12":
            lms.enroll_user("teacher", "Instructor", course)
            lms.enroll_user("student", "Learner", course)
        return lms

    with ExitStack() as servers:
        yield register_platform


def open_tool_frame(context, lms, query):
    """Open an LMS course page in a new tab, and return the tool's frame."""
    page = context.new_page()
    page.goto(f"{lms.url}/page?{query}")
    return page.frame("tool")


def continue_in_new_tab(tool):
    with tool.page.context.expect_page() as page_info:
        tool.get_by_role("button", name="Open in a new tab").press("Enter")
    return page_info.value.main_frame


def link_assignment(tool, lms, title):
    tool.get_by_role("link", name="New assignment").press("Enter")
    tool.get_by_label("Title").fill(title)
    tool.get_by_role("button", name="Save assignment").press("Enter")
    expect(tool.get_by_label(title)).to_be_checked()
    tool.get_by_role("button", name="Link it").press("Enter")
    return lms.links[tool.get_by_text("Linked as").inner_text().split()[-1]]


def submit_essay(tool):
    tool.get_by_role("textbox", name="Your essay").fill(ESSAY)
    tool.get_by_role("button", name="Submit essay").press("Enter")
    expect(tool.get_by_role("heading", name="Your essay is submitted")).to_be_visible()


def open_essay(tool):
    """Wait until the essay is scored, then open it from the queue."""

    def is_scored():
        with tool.expect_navigation():
            tool.get_by_role("navigation", name="Assignment").get_by_text("Queue").press("Enter")
        return tool.get_by_role("cell", name="To review").count()

    tool.get_by_role("link", name="Gradebook in").wait_for()
    wait_until(is_scored, "scoring", 1800, 0.5)
    tool.get_by_role("table").get_by_role("link", name="Student").press("Enter")


def release_grade(tool, score):
    tool.locator("body[data-ready]").wait_for()
    for trait in tool.locator(".scoring").all():
        trait.locator(f"input[value='{score}']").press("Space")
    tool.get_by_label("Comment for the student").fill(f"Good start. {XSS_PAYLOAD}")
    expect(tool.locator("#saved")).to_have_text("Saved")
    tool.get_by_role("button", name="Release").press("Enter")
    expect(tool.get_by_text("Released to Student.")).to_be_visible()


@pytest.mark.parametrize(
    ("product", "settings"), [("moodle", BLOCKS_THIRD_PARTIES), ("canvas", BLOCKS_ALL_IN_FRAMES)]
)
def test_lms_two_concurrent_courses_post_grades(connect_lms, launch_profile, product, settings):
    lms, context = connect_lms(product), launch_profile(settings)
    picker_frames = [
        open_tool_frame(context, lms, f"user=teacher&course={course}") for course in "12"
    ]
    links = [link_assignment(tool, lms, f"Bells {XSS_PAYLOAD}") for tool in picker_frames]

    editor_frames = [
        open_tool_frame(context, lms, f"user=student&link={link.id}") for link in links
    ]
    for tool in editor_frames:
        submit_essay(tool)
    assert not editor_frames[0].evaluate(CAN_SET_COOKIE_SCRIPT, "")
    assert editor_frames[0].evaluate(CAN_SET_COOKIE_SCRIPT, "Partitioned") == (
        settings is BLOCKS_THIRD_PARTIES
    )
    wait_until(lambda: all(link.line_item["student"].posts for link in links), "the submissions")

    queue_frames = [open_tool_frame(context, lms, f"user=teacher&link={link.id}") for link in links]
    if settings is BLOCKS_ALL_IN_FRAMES:
        queue_frames = [continue_in_new_tab(tool) for tool in queue_frames]
    for tool in queue_frames:
        open_essay(tool)
    for tool, score in zip(queue_frames, "35", strict=True):
        release_grade(tool, score)
    entries = [link.line_item["student"] for link in links]
    wait_until(lambda: all(entry.score for entry in entries), "the grades")
    assert [entry.score for entry in entries] == [75, 100]
    assert entries[0].comments == [f"Good start. {XSS_PAYLOAD}"]

    assert queue_frames[0].evaluate(PRINT_TOKEN_SCRIPT) == [False, True]
    queue_frames[0].get_by_role("button", name="Sign out").press("Enter")
    expect(queue_frames[0].get_by_text("You are signed out")).to_be_visible()
    student = open_tool_frame(context, lms, f"user=student&link={links[0].id}")
    student.get_by_role("link", name="Attempt 1").first.press("Enter")
    expect(student.get_by_text(f"Good start. {XSS_PAYLOAD}")).to_be_visible()
    pasted_url_page = context.new_page()
    pasted_url_page.goto(student.url)
    expect(pasted_url_page.get_by_text("belongs to another browser")).to_be_visible()
    assert_accessible(pasted_url_page)


def test_launch_blackboard_without_cookies_uses_platform_storage(connect_lms, launch_profile):
    tool = open_tool_frame(
        launch_profile(BLOCKS_ALL_IN_FRAMES), connect_lms("blackboard"), "user=teacher"
    )
    expect(tool.get_by_role("heading", name="Link an assignment")).to_be_visible()


def test_launch_without_cookies_or_storage_offers_new_tab(connect_lms, launch_profile):
    lms, context = connect_lms("moodle"), launch_profile(BLOCKS_ALL_IN_FRAMES)

    def launch_in_new_tab(query):
        tool = open_tool_frame(context, lms, query)
        with context.expect_page() as page_info:
            tool.get_by_role("link", name="Open in a new tab").press("Enter")
        page_info.value.set_viewport_size(PHONE_OPTIONS["viewport"])
        page_info.value.get_by_role("navigation", name="Account").wait_for()
        return page_info.value

    teacher = launch_in_new_tab("user=teacher")
    assert_accessible(teacher)
    link = link_assignment(teacher.main_frame, lms, "Bells")
    link.line_item.entries["student"] = GradebookEntry(score=60)
    submit_essay(launch_in_new_tab(f"user=student&link={link.id}"))
    teacher = launch_in_new_tab(f"user=teacher&link={link.id}")
    open_essay(teacher.main_frame)
    release_grade(teacher, "3")
    teacher.get_by_role("link", name="Gradebook in Moodle").click()
    expect(teacher.get_by_text("The gradebook has 60 / 100")).to_be_visible()
    assert_accessible(teacher)
    teacher.get_by_role("button", name="Replace it with mine").click()
    expect(teacher.get_by_text("The grade is 75 / 100.")).to_be_visible()
    assert link.line_item["student"].score == 75

    lms.deployment = "2"
    unapproved_page = context.new_page()
    unapproved_page.goto(f"{lms.url}/start?user=teacher")
    expect(unapproved_page.get_by_text("isn't approved yet")).to_be_visible()
    lms.admin.goto("/lti/setup/")
    expect(lms.admin.get_by_role("button", name="Approve this deployment")).to_be_visible()
    lms.admin.set_viewport_size(PHONE_OPTIONS["viewport"])
    assert_accessible(lms.admin)
