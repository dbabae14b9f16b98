"""Browser tests of forms inside an LMS iframe, where a new tab would have no session."""

from playwright.sync_api import expect

from tests.browser.test_lms import (
    BLOCKS_THIRD_PARTIES,
    connect_lms,
    launch_profile,
    link_assignment,
    open_tool_frame,
)
from tests.support.fixtures import ESSAY

__all__ = ["connect_lms", "launch_profile"]


def test_rubric_editor_and_import_preview_in_iframe_open_inline(connect_lms, launch_profile):
    lms, context = connect_lms("moodle"), launch_profile(BLOCKS_THIRD_PARTIES)
    tool = open_tool_frame(context, lms, "user=teacher")
    tool.get_by_role("link", name="New assignment").click()
    tool.get_by_label("Title").fill("Bells")
    tool.get_by_text("Write your own rubric").click()
    editor = tool.frame_locator("iframe")
    editor.get_by_label("Rubric name").fill("Sonnet")
    editor.get_by_label("Criterion name").fill("Imagery")
    editor.get_by_role("button", name="Save rubric").click()
    editor.get_by_text("The rubric is saved.").wait_for()
    tool.get_by_role("button", name="refresh this list").click()
    tool.get_by_label("Sonnet").check()
    expect(tool.get_by_label("Title")).to_have_value("Bells")

    link = link_assignment(open_tool_frame(context, lms, "user=teacher"), lms, "Zoos")
    tool = open_tool_frame(context, lms, f"user=teacher&link={link.id}")
    tool.locator("a", has_text="Import").first.dispatch_event("click")
    file = {"name": "a.txt", "mimeType": "text/plain", "buffer": ESSAY.encode()}
    tool.get_by_label("Files").set_input_files(file)
    tool.get_by_role("button", name="Read the files").click()
    tool.get_by_label("Student for a").fill("Stu")
    tool.get_by_text("Read all").click()
    expect(tool.locator("details .prose")).to_have_text(ESSAY)
    expect(tool.get_by_label("Student for a")).to_have_value("Stu")
