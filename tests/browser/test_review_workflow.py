"""Browser tests of the teacher's review workflow, on the demo with its real model."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE_OPTIONS, XSS_PAYLOAD, assert_accessible

STUDENT_NAME = f"Quill {XSS_PAYLOAD}"
COLLEAGUE = {"username": "desk-colleague", "password": "only-for-this-test"}
# Model-written, with deliberate errors. The emoji and CRLFs exercise offset conversion.
FIRST_SENTENCE = "Our bell 😴 rings far too early."
ESSAY = (
    f"{FIRST_SENTENCE} Students needs more sleep, becuase they are still growing and they learn "
    f"best "
    "when they are rested.\r\n\r\n"
    f"Last week I typed {XSS_PAYLOAD} in computer class by acident. I was too tired to notice. "
    "If school started at nine, we would eat breakfast and arrive ready to work."
)
SETUP_SCRIPT = """
from grading.accounts.models import User
from grading.assignments.models import Assignment, Rubric
from grading.courses.services import create_course, enroll_user
from grading.submissions.services import submit_essay

teacher, sample = User.objects.get(username="demo-teacher"), Assignment.objects.last()
course = create_course(title="Desk")
enroll_user(course, teacher, "teacher")
enroll_user(course, User.objects.create_user(name="A colleague", **{colleague!r}), "teacher")
student = User.objects.get(username="demo-student")
other = User.objects.create_user("desk-quill", name={name!r})
for user in (student, other):
    enroll_user(course, user, "student")
traits = [dict(name="ideas", min=0, max=10), dict(name="voice", min=0, max=40)]
definition = dict(name="desk", traits=traits)
custom_rubric = Rubric.objects.create(name="desk", definition=definition, owner=teacher)
for title in ("Keys", "Two teachers", "Phone", "Offline", "By hand", "Undo", "Points"):
    rubric = custom_rubric if title in ("Offline", "By hand", "Points") else sample.rubric
    assignment = course.assignments.create(title=title, prompt=sample.prompt, rubric=rubric)
    submit_essay(assignment, other, sample.submissions.first().text)
    submit_essay(assignment, student, {essay!r})
"""


@pytest.fixture(scope="module")
def assignments(demo):
    demo.run(
        "traitmark",
        "shell",
        "-c",
        SETUP_SCRIPT.format(colleague=COLLEAGUE, name=STUDENT_NAME, essay=ESSAY),
    )
    return {
        assignment["title"]: assignment
        for assignment in demo.call_api("teacher", "assignments/")["results"]
    }


@pytest.fixture
def get_scored_assignment(demo, assignments):
    """A function from an assignment's title to its URL and its two scored submissions' ids."""

    def get_assignment_by_title(title):
        assignment = assignments[title]
        ids = [submission["id"] for submission in demo.wait_until_scored(assignment["id"])]
        return f"/courses/{assignment['course']}/assignments/{assignment['id']}/", *ids

    return get_assignment_by_title


def wait_until_ready(page):
    page.locator("body[data-ready]").wait_for()
    return page


def open_essay(page, assignment_url, submission_id):
    page.goto(f"{assignment_url.partition('assignments')[0]}submissions/{submission_id}/review/")
    return wait_until_ready(page)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def press_and_navigate(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def activate_by_tabbing(page, name):
    """Press Tab until the element whose text starts with `name` has focus, then press Enter."""
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent.trim()").startswith(name):
            return press_and_navigate(page, "Enter")
    pytest.fail(f"Tab never reaches {name}.")


def expect_saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def sign_in(page, credentials):
    page.goto("/")
    page.get_by_label("Username").fill(credentials["username"])
    page.get_by_label("Password").fill(credentials["password"])
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def test_review_keyboard_only_releases_class(demo, open_page, get_scored_assignment):
    url, accepted_id, edited_id = get_scored_assignment("Keys")
    model_result = demo.call_api("teacher", f"submissions/{edited_id}/")["result"]
    demo.call_api("teacher", "comments/", {"text": f"Banked: give a reason. {XSS_PAYLOAD}"})
    page = open_page(demo, "teacher")
    page.goto(url)
    expect(page.get_by_role("link", name=STUDENT_NAME)).to_be_visible()
    assert_accessible(page)
    activate_by_tabbing(page, "Demo student")
    expect(wait_until_ready(page).locator("#essay")).to_contain_text(XSS_PAYLOAD)

    press_keys(page, "s", "4", ".", "ArrowDown", "2", "ArrowLeft")
    press_keys(page, "j", "x", "j")
    assert_accessible(page)
    press_keys(page, "e")
    page.keyboard.type("In my own words.")
    assert_accessible(page)
    press_keys(page, "Enter")
    expect_saved(page)
    press_keys(
        page, "k", "t", "ArrowUp", "ArrowRight", "ArrowRight", *["Shift+ArrowRight"] * 2, "c"
    )
    page.keyboard.type("reason")
    press_keys(page, "Tab", "Enter", "Enter")
    expect_saved(page)
    press_keys(page, "Escape", "c")
    page.keyboard.type(f"Good start. {XSS_PAYLOAD}")
    press_and_navigate(page, "Control+Enter")

    # Accept the next essay's scores unchanged.
    expect(wait_until_ready(page).get_by_role("heading", name=STUDENT_NAME)).to_be_visible()
    press_and_navigate(page, "Control+Enter")
    expect(page.get_by_text(f"Released to {STUDENT_NAME}.")).to_be_visible()
    expect(page.get_by_text("Nothing is waiting for you.")).to_be_visible()
    assert demo.call_api("teacher", f"submissions/{accepted_id}/")["review"]["kind"] == "accepted"

    student_result = demo.call_api("student", f"submissions/{edited_id}/")["result"]
    assert [student_result["traits"][name]["score"] for name in ("cohesion", "syntax")] == [
        4.5,
        1.5,
    ]
    teacher_mark, edited_mark, *remaining_marks = student_result["marks"]
    assert ESSAY[teacher_mark["start"] : teacher_mark["end"]] == "bell 😴 rings far"
    assert teacher_mark["message"] == f"Banked: give a reason. {XSS_PAYLOAD}"
    assert edited_mark == {**model_result["marks"][1], "message": "In my own words."}
    assert remaining_marks == model_result["marks"][2:]
    student = open_page(demo, "student")
    student.goto(f"{url.partition('assignments')[0]}submissions/{edited_id}/")
    expect(student.get_by_text(f"Good start. {XSS_PAYLOAD}")).to_be_visible()

    activate_by_tabbing(page, "See how the class did")
    expect(page.get_by_role("img", name="Cohesion: 1 at")).to_be_visible()
    assert_accessible(page)
    activate_by_tabbing(page, "Feedback sheets")
    expect(page.get_by_role("heading", name=STUDENT_NAME)).to_be_visible()
    assert_accessible(page)


def test_review_concurrent_teachers_shows_conflict(demo, open_page, get_scored_assignment):
    url, _, submission_id = get_scored_assignment("Two teachers")
    teacher_page, colleague_page = open_page(demo, "teacher"), open_page(demo)
    sign_in(colleague_page, COLLEAGUE)
    for page in (teacher_page, colleague_page):
        open_essay(page, url, submission_id)
    press_keys(colleague_page, "s", "5")
    expect_saved(colleague_page)
    press_keys(teacher_page, "c")
    teacher_page.keyboard.type("Mine, typed at the same time.")
    expect(teacher_page.get_by_role("alert")).to_contain_text("A colleague saved a review")
    expect(teacher_page.get_by_role("alert")).to_contain_text("to 5")
    assert_accessible(teacher_page)
    press_keys(teacher_page, "Control+Enter")
    with teacher_page.expect_navigation():
        teacher_page.get_by_role("button", name="Add my changes to theirs").click()
    submission_data = demo.call_api("teacher", f"submissions/{submission_id}/")
    assert submission_data["status"] == "scored"
    assert submission_data["review"]["traits"]["cohesion"]["score"] == 5
    assert submission_data["review"]["comment"] == "Mine, typed at the same time."

    # The colleague's page is now stale: releasing would publish a comment that they haven't seen.
    press_and_navigate(colleague_page, "Control+Enter")
    expect(wait_until_ready(colleague_page).get_by_role("alert")).to_contain_text(
        "Mine, typed at the same time."
    )
    with colleague_page.expect_navigation():
        colleague_page.get_by_role("link", name="Drop mine").click()
    colleague_page.get_by_role("link", name="History").click()
    expect(colleague_page.get_by_text("Changed the review")).to_have_count(2)
    assert_accessible(colleague_page)


def test_review_partial_manual_scores_are_saved(demo, open_page, get_scored_assignment):
    url, _, submission_id = get_scored_assignment("By hand")
    page = open_essay(open_page(demo, "teacher"), url, submission_id)
    press_keys(page, "s", "1", "0")
    page.locator(".wording", has_text="Voice").get_by_role("button", name="Write your own").click()
    page.keyboard.type("It sounds like you.")
    page.locator("#essay").dblclick(position={"x": 10, "y": 15})
    page.get_by_role("button", name="Comment on selection").click()
    page.keyboard.type("Whose?")
    page.get_by_role("dialog").get_by_role("button", name="Add this comment").click()
    expect(page.get_by_text("Added", exact=True)).to_be_visible()
    page.get_by_role("button", name="Save note").click()
    press_and_navigate(page, "p")
    wait_until_ready(page)
    press_and_navigate(page, "n")
    expect(wait_until_ready(page).get_by_label("Comment on Voice")).to_have_value(
        "It sounds like you."
    )
    press_and_navigate(page, "Control+Enter")
    expect(wait_until_ready(page).get_by_role("alert")).to_contain_text("no score yet for: Voice")
    press_keys(page, "s", "ArrowDown", "3", "2")
    press_and_navigate(page, "Control+Enter")
    student_result = demo.call_api("student", f"submissions/{submission_id}/")["result"]
    assert student_result["overall"] == 21
    teacher_mark, *model_marks = [
        (ESSAY[mark["start"] : mark["end"]], mark["message"]) for mark in student_result["marks"]
    ]
    assert teacher_mark == ("Our", "Whose?")
    assert "needs" in dict(model_marks)
    assert demo.call_api("teacher", "comments/")["results"][0]["text"] == "Whose?"

    # With the shortcuts off, a letter does nothing.
    press_keys(wait_until_ready(page), "?")
    assert_accessible(page)
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.reload()
    press_keys(wait_until_ready(page), "c")
    expect(page.get_by_label("Comment for the student")).not_to_be_focused()


def test_autosave_offline_and_signed_out_recovers(demo, browser, get_scored_assignment):
    url, _, submission_id = get_scored_assignment("Offline")
    with browser.new_context(base_url=demo.url) as context:
        context.set_default_timeout(45_000)
        page = context.new_page()
        sign_in(page, demo.credentials["teacher"])
        open_essay(page, url, submission_id)
        context.set_offline(True)
        page.get_by_label("Comment for the student").fill("Written on a train.")
        expect(page.locator("#saved")).to_contain_text("no connection")
        context.clear_cookies()
        context.set_offline(False)
        expect(page.locator("#saved")).to_contain_text("sign in again")
        sign_in(context.new_page(), demo.credentials["teacher"])
        expect_saved(page)
    assert (
        demo.call_api("teacher", f"submissions/{submission_id}/")["review"]["comment"]
        == "Written on a train."
    )


def test_review_pages_phone_viewport_are_usable(demo, open_page, get_scored_assignment):
    url, _, submission_id = get_scored_assignment("Phone")
    page = open_essay(open_page(demo, "teacher", **PHONE_OPTIONS), url, submission_id)
    assert_accessible(page)
    page.locator("#essay .marked").first.click()
    page.locator(".note-card").get_by_role("button", name="Dismiss").click()
    page.get_by_role("group", name="Grammar").get_by_label("4.5").check()
    page.get_by_role("button", name="Release").click()
    page.get_by_role("link", name="Go back to that essay").click()
    wait_until_ready(page).get_by_role("button", name="Withdraw").click()
    expect(page.get_by_text("Withdrawn.")).to_be_visible()
    assert demo.call_api("student", f"submissions/{submission_id}/")["result"] is None

    page.goto(f"{url}release/")
    assert_accessible(page)
    page.get_by_role("button", name="Release 1 essay").click()
    expect(page.get_by_text("Released 1 essay.")).to_be_visible()
    page.get_by_role("link", name="Students").click()
    page.get_by_role("button", name="Excuse Demo student").click()
    expect(page.get_by_text("Demo student: excused.")).to_be_visible()
    assert_accessible(page)
    course = url.partition("assignments")[0]
    for page_url in ("/queue/", "/comments/", f"{url}dashboard/", f"{course}growth/"):
        page.goto(page_url)
        assert_accessible(page)


def test_api_docs_make_no_external_requests(demo, open_page):
    page, requested_urls = open_page(demo), []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto("/api/v1/docs/")
    expect(page.get_by_text("/release/").first).to_be_visible()
    assert all(url.startswith((demo.url, "data:")) for url in requested_urls)


def test_review_typing_never_releases_and_text_is_restorable(
    demo, open_page, get_scored_assignment
):
    url, confirmed_id, submission_id = get_scored_assignment("Undo")
    page, path = (
        open_essay(open_page(demo, "teacher"), url, confirmed_id),
        f"submissions/{submission_id}/",
    )
    page.locator(".scoring input:checked").first.click()
    expect_saved(page)
    assert demo.call_api("teacher", f"submissions/{confirmed_id}/")["review"]["kind"] == "accepted"

    open_essay(page, url, submission_id)
    press_keys(page, "r", "s", "4", ".", "0", "b")
    page.keyboard.type("grammar")
    expect(page.get_by_label("Comment for the student")).to_have_value("grammar")
    expect_saved(page)
    submission_data = demo.call_api("teacher", path)
    assert (
        submission_data["status"],
        submission_data["review"]["traits"]["cohesion"]["score"],
    ) == ("scored", 4)

    press_keys(page, "Escape", "j", "e")
    page.keyboard.type("Reworded.")
    page.wait_for_function("() => localStorage.length")
    page.reload()
    expect(page.get_by_role("dialog").get_by_role("textbox").first).to_have_value("Reworded.")
    press_keys(page, "Escape")
    expect_saved(page)
    for expected_count in (0, 1):
        page.reload()
        press_keys(wait_until_ready(page), "j", "x")
        expect_saved(page)
        marks = demo.call_api("teacher", path)["review"]["marks"]
        assert [mark["message"] for mark in marks].count("Reworded.") == expected_count

    next_steps_editor = page.locator(".wording", has_text="Next steps")
    next_steps_editor.get_by_role("button", name="Write your own").click()
    next_steps_editor.get_by_role("textbox").fill("Read it aloud.")
    expect_saved(page)
    next_steps_editor.get_by_role("button", name="Drop your wording").click()
    expect_saved(page)
    page.reload()
    wait_until_ready(page)
    next_steps_editor.get_by_role("button", name="Bring back your wording").click()
    expect(next_steps_editor.get_by_role("textbox")).to_have_value("Read it aloud.")
    press_and_navigate(page, "Control+Enter")

    demo.call_api("student", f"{path}second-looks/", {"message": "Why a 4?"})
    open_essay(page, url, submission_id).locator("[data-retain=ready]").wait_for()
    page.get_by_label("Reply.").fill("Because of the ending.")
    page.wait_for_function("() => localStorage.length")
    page.reload()
    expect(wait_until_ready(page).get_by_label("Reply.")).to_have_value("Because of the ending.")
    with page.expect_navigation():
        page.get_by_role("button", name="Release again").click()
    (request,) = demo.call_api("student", f"{path}second-looks/")["results"]
    assert request["reply"] == "Because of the ending."


def test_grade_points_change_applies_after_confirmation(demo, open_page, get_scored_assignment):
    url, _, submission_id = get_scored_assignment("Points")
    page = open_essay(open_page(demo, "teacher"), url, submission_id)
    press_keys(page, "s", "9", "ArrowDown", "3", "7")
    expect(page.locator("#explanation")).to_contain_text("46 of 50, which is 92%")
    press_and_navigate(page, "Control+Enter")

    page.goto(f"{url}edit/")
    page.get_by_text("Points, criterion weights").click()
    page.get_by_role("spinbutton", name="Points").fill("20")
    page.get_by_role("button", name="Save assignment").click()
    expect(page.get_by_role("row", name="Demo student")).to_contain_text("18.4 / 20")
    assert_accessible(page)
    assert demo.call_api("student", f"submissions/{submission_id}/")["grade"]["points"] == 92
    page.get_by_role("button", name="Update 1 grade").dblclick()
    expect(page.get_by_text("Updated 1 grade.")).to_be_visible()
    student = open_page(demo, "student")
    student.goto(f"{url.partition('assignments')[0]}submissions/{submission_id}/")
    expect(student.get_by_text("46 of 50, which is 92%: 18.4 of 20 points.")).to_be_visible()
