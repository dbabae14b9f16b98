"""Browser tests of invitations, enrollment and assignment setup, without an LMS or mail."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE_OPTIONS, XSS_PAYLOAD, assert_accessible

PASSWORD = "several plain words"


def click_button(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def click_link(page, name):
    page.get_by_role("link", name=name).first.click()


def expect_page_heading(page, heading):
    expect(page.get_by_role("heading", name=heading, level=1)).to_be_visible()
    assert_accessible(page)


def choose_password(page, button):
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Type it again").fill(PASSWORD)
    click_button(page, button)


@pytest.fixture
def teacher_page(demo, open_page, request):
    """A phone-sized page of a newly invited teacher, in a new course."""
    admin = open_page(demo, "admin", **PHONE_OPTIONS)
    click_link(admin, "School")
    admin.get_by_label("Teacher's name").fill(f"Teacher {XSS_PAYLOAD}")
    click_button(admin, "Make an invitation")
    link = admin.locator(".copy code").inner_text()
    expect_page_heading(admin, "Your school")

    page = open_page(demo, timezone_id="America/Chicago", **PHONE_OPTIONS)
    page.goto(link)
    expect_page_heading(page, "Welcome to Traitmark")
    page.get_by_label("Username").fill(request.node.name)
    choose_password(page, "Make my account")
    expect_page_heading(page, "Your courses")
    click_link(page, "New course")
    page.get_by_label("Course title").fill(f"Poetry {XSS_PAYLOAD}")
    click_button(page, "Make the course")
    expect_page_heading(page, f"Poetry {XSS_PAYLOAD}")
    return page


def open_join_form(demo, open_page, teacher_page, username):
    click_link(teacher_page, "People")
    click_button(teacher_page, "Make a join link")
    student = open_page(demo, **PHONE_OPTIONS)
    student.goto(teacher_page.locator(".copy code").inner_text())
    expect_page_heading(student, f"Join Poetry {XSS_PAYLOAD}")
    student.get_by_label("Your name").fill(f"Joiner {XSS_PAYLOAD}")
    student.get_by_label("Username").fill(username)
    return student


def test_enrollment_by_roster_and_join_link_adds_members(demo, open_page, teacher_page):
    click_link(teacher_page, "People")
    click_link(teacher_page, "Upload a roster")
    expect_page_heading(teacher_page, "Upload a roster")
    roster = (
        f"Name,Username,Section\nListed {XSS_PAYLOAD},listed,{XSS_PAYLOAD}\nBad "
        f"{XSS_PAYLOAD},a b,\nThird,,B\n"
    )
    file = {"name": "class.csv", "mimeType": "text/csv", "buffer": roster.encode()}
    teacher_page.get_by_label("Roster file").set_input_files(file)
    click_button(teacher_page, "Preview")
    expect_page_heading(teacher_page, "Check the roster")
    expect(teacher_page.get_by_text(f"Row 3, Bad {XSS_PAYLOAD}")).to_be_visible()
    click_button(teacher_page, "Add to the course")
    expect_page_heading(teacher_page, "Links to hand out")

    roster_student = open_page(demo, **PHONE_OPTIONS)
    roster_student.goto(teacher_page.locator(".slips code").first.inner_text())
    expect_page_heading(roster_student, "Choose your password")
    choose_password(roster_student, "Save and sign in")
    expect(roster_student.get_by_role("link", name=f"Poetry {XSS_PAYLOAD}")).to_be_visible()

    joining_student = open_join_form(demo, open_page, teacher_page, "joiner")
    joining_student.get_by_label("Your section").select_option(label=XSS_PAYLOAD)
    choose_password(joining_student, "Join the course")
    expect_page_heading(joining_student, f"Poetry {XSS_PAYLOAD}")

    teacher_page.get_by_label("A colleague's username").fill("demo-teacher")
    click_button(teacher_page, "Add colleague")
    expect(teacher_page.get_by_role("link", name="Demo teacher")).to_be_visible()
    assert_accessible(teacher_page)
    click_link(teacher_page, f"Joiner {XSS_PAYLOAD}")
    click_button(teacher_page, "Make a reset link")
    expect(teacher_page.locator(".copy code")).to_contain_text("/start/")
    expect_page_heading(teacher_page, f"Joiner {XSS_PAYLOAD}")
    click_button(teacher_page, "Take out of the course")
    expect(teacher_page.get_by_text("Taken out")).to_be_visible()
    click_link(teacher_page, "Settings")
    expect(teacher_page.get_by_label(f"Name of the section {XSS_PAYLOAD}")).to_have_value(
        XSS_PAYLOAD
    )
    assert_accessible(teacher_page)


def write_rubric(page):
    page.get_by_label("Rubric name").fill(f"Sonnet {XSS_PAYLOAD}")
    page.get_by_label("Criterion name").fill(f"Imagery {XSS_PAYLOAD}")
    page.get_by_label("Maximum").fill("5")
    page.keyboard.press("Tab")
    page.get_by_label("5", exact=True).fill(f"Vivid. {XSS_PAYLOAD}")
    click_button(page, "Add a criterion")
    expect(page.get_by_label("Criterion name").nth(1)).to_be_focused()
    expect_page_heading(page, "New rubric")
    page.keyboard.type("Metre")
    page.keyboard.press("Enter")
    expect_page_heading(page, f"Sonnet {XSS_PAYLOAD}")
    expect(page.get_by_text(f"Vivid. {XSS_PAYLOAD}")).to_be_visible()
    click_link(page, "Rubrics")
    expect_page_heading(page, "Rubrics")


def test_assignment_create_extend_duplicate_and_archive_succeed(demo, open_page, teacher_page):
    student = open_join_form(demo, open_page, teacher_page, "poet")
    choose_password(student, "Join the course")
    click_link(teacher_page, "Assignments")
    click_link(teacher_page, "New assignment")
    expect_page_heading(teacher_page, "New assignment")
    expect(teacher_page.get_by_label("Time zone")).to_have_value("America/Chicago")
    teacher_page.get_by_label("Title").fill(f"A sonnet {XSS_PAYLOAD}")
    teacher_page.get_by_role("group", name="Due").get_by_label("Date").fill("2090-07-01")

    with teacher_page.expect_popup() as tab:
        click_link(teacher_page, "Write your own rubric")
    write_rubric(tab.value)
    click_button(teacher_page, "refresh this list")
    teacher_page.get_by_label(f"Sonnet {XSS_PAYLOAD}").check()
    for section_name in ("Grading", "Lateness", "Writing", "Texts"):
        teacher_page.locator("summary", has_text=section_name).click()
    teacher_page.get_by_role("spinbutton", name="Metre").fill("2")
    teacher_page.get_by_label("By a grade table").check()
    teacher_page.get_by_label("Label, row 1").fill(XSS_PAYLOAD)
    teacher_page.get_by_label("Percent of the points, row 1").fill("5")
    expect(teacher_page.get_by_label("Percent off a day")).to_be_hidden()
    teacher_page.get_by_label("take points off").check()
    teacher_page.get_by_label("Percent off a day").fill("5")
    teacher_page.get_by_label("Attempts allowed").fill("1")
    assert_accessible(teacher_page)
    click_button(teacher_page, "Save assignment")
    expect(teacher_page.get_by_role("alert")).to_contain_text("can't earn less")
    teacher_page.get_by_label("Percent of the points, row 1").fill("100")
    click_button(teacher_page, "Save assignment")

    def select_menu_action(action, role="link"):
        menu = teacher_page.get_by_text("Manage", exact=True)
        menu_item = teacher_page.get_by_role(role, name=action, exact=True)
        menu.press("Enter")
        menu_item.press("Escape")
        expect(menu_item).to_be_hidden()
        teacher_page.keyboard.press("Enter")
        expect(menu_item).to_be_in_viewport(ratio=1)
        menu_item.press("Enter")

    select_menu_action("Extensions")
    teacher_page.get_by_label("Student", exact=True).select_option(index=1)
    teacher_page.get_by_label("Date", exact=True).fill("2090-07-08")
    click_button(teacher_page, "Give the extension")
    expect(teacher_page.get_by_text("8 Jul 2090, 23:59 CDT")).to_be_visible()
    expect_page_heading(teacher_page, "Extensions")
    student.goto("/")
    expect(student.get_by_text("8 Jul 2090, 23:59 CDT")).to_be_visible()
    expect_page_heading(student, "Your courses")

    click_link(teacher_page, f"A sonnet {XSS_PAYLOAD}")
    select_menu_action("Duplicate")
    expect_page_heading(teacher_page, "Duplicate")
    click_button(teacher_page, "Make the copy")
    expect(teacher_page.get_by_label("Label, row 1")).to_have_value(XSS_PAYLOAD)
    expect(teacher_page.get_by_label("Metre", exact=True)).to_have_value("2")
    click_button(teacher_page, "Save assignment")
    select_menu_action("Archive", "button")
    expect(teacher_page.get_by_role("link", name="Archive (1)")).to_be_visible()
    assert_accessible(teacher_page)


def test_account_pages_dark_mode_are_accessible(demo, open_page):
    page = open_page(demo, color_scheme="dark")
    page.goto("/")
    expect_page_heading(page, "Sign in")
    click_link(page, "Can't sign in?")
    expect_page_heading(page, "Can't sign in?")
    page = open_page(demo, "teacher", color_scheme="dark")
    click_link(page, "Demo course")
    expect_page_heading(page, "Demo course")
    click_link(page, "Demo teacher")
    expect_page_heading(page, "Your account")
    click_link(page, "Change password")
    expect_page_heading(page, "Change your password")


def test_assignment_form_double_click_saves_once_with_weights(demo, open_page):
    page = open_page(demo, "teacher")
    page.goto("/courses/1/")
    page.get_by_role("link", name="New assignment").first.click()
    page.get_by_label("Title").fill("Sent twice")
    page.get_by_text("Points, criterion weights").click()
    page.get_by_role("spinbutton", name="Grammar").fill("3")
    rubrics = page.locator("#rubrics")
    rubrics.get_by_role("radio", name="IELTS").first.check()
    expect(page.get_by_role("spinbutton", name="Cohesion", exact=True)).to_have_count(0)
    rubrics.get_by_role("radio", name="ELLIPSE").check()
    expect(page.get_by_role("spinbutton", name="Grammar", exact=True)).to_have_value("3")
    page.get_by_text("A penalty, and a cut-off").click()
    page.get_by_label("Accept it, and take points off").check()
    page.locator("[name=late_percent]").fill("")
    page.get_by_label("Accept it, marked as late").check()
    page.locator("form.assignment").evaluate(
        "(form) => { fetch(location, { method: 'POST', body: new FormData(form) }) }"
    )
    page.get_by_role("button", name="Save assignment").dblclick()
    expect(page.get_by_role("heading", name="Sent twice")).to_be_visible()
    assignments = demo.call_api("teacher", "assignments/?page_size=200")["results"]
    assert [
        assignment["weights"]["grammar"]
        for assignment in assignments
        if assignment["title"] == "Sent twice"
    ] == [3]


def test_admin_status_page_lists_all_workers(demo, open_page):
    page = open_page(demo, "admin", **PHONE_OPTIONS)
    page.goto("/admin/")
    page.locator("#content a").first.click()
    expect(page.get_by_text("Running", exact=True)).to_have_count(5)
    assert_accessible(page)
