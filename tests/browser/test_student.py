"""Browser tests of the student workflow and essay import, on the demo with its real model."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE_OPTIONS, XSS_PAYLOAD, assert_accessible

FILES = Path(__file__).parents[1] / "scorer/documents/files"
NEXT_USER = {"username": "demo-sample-1", "password": "only-for-this-test"}
DRAFT = "Nobody else may read these words"
# A model-written sample, with deliberate errors.
ESSAY = f"""\
I think our school should start later, becuase students needs more sleep. Many people in my class \
are tired in the morning, and they cannot pay attention to the teacher.

First, sleep is important for learning. When I sleep only six hours, I forget the things that I \
studied the night before. Last month I had a test in the first lesson, and I made many mistakes. \
In computer class I typed {XSS_PAYLOAD} by accident. Second, a later start would give us time to \
eat breakfast with our families before we run for the bus.

Some parents worry that sports would finish too late, but practice could be a little shorter. For \
these reasons, starting at nine would make students healthier and help them to learn more."""


@pytest.fixture
def create_assignment(demo, request):
    """A function that creates an assignment and returns its id and URL."""

    def post_assignment(**settings):
        sample = demo.call_api("teacher", "assignments/")["results"][-1]
        copied_fields = {name: sample[name] for name in ("course", "rubric", "prompt")}
        assignment_data = demo.call_api(
            "teacher", "assignments/", {**copied_fields, "title": request.node.name, **settings}
        )
        return assignment_data[
            "id"
        ], f"/courses/{assignment_data['course']}/assignments/{assignment_data['id']}/"

    return post_assignment


@pytest.fixture
def student_page(demo, browser):
    """A page signed in as the student. Unlike with `open_page`, failed requests are allowed."""
    with browser.new_context(base_url=demo.url) as context:
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        context.set_default_timeout(45_000)
        page = context.new_page()
        page.goto("/")
        sign_in(page, demo.credentials["student"])
        yield page
    assert errors == []


def sign_in(page, credentials):
    page.get_by_label("Username").fill(credentials["username"])
    page.get_by_label("Password").fill(credentials["password"])
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def get_editor(page):
    return page.get_by_role("textbox", name="Your essay")


def click_button(page, name):
    page.get_by_role("button", name=name).click()


def click_link(page, name):
    page.get_by_role("link", name=name).click()


def expect_heading(page, name):
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def expect_saved(demo, page, assignment, text):
    expect(page.locator("#saving")).to_have_text("Draft saved")
    assert demo.call_api("student", f"assignments/{assignment}/draft/")["text"] == text
    assert page.evaluate("localStorage.length") == 0


def test_practice_submission_shows_feedback_and_allows_resubmission(
    demo, open_page, create_assignment
):
    assignment, url = create_assignment(feedback="instant", min_words=200)
    page = open_page(demo, "student", **PHONE_OPTIONS)
    page.goto(url)
    get_editor(page).fill(ESSAY)
    word_count = len(ESSAY.split())
    expect(page.locator("#count")).to_have_text(
        f"{word_count} words, {200 - word_count} short of the minimum"
    )
    assert_accessible(page)
    click_button(page, "Submit essay")
    expect_heading(page, "Automatic practice feedback")
    assert page.locator("#essay").text_content().replace("\r", "") == ESSAY
    page.locator("#essay").get_by_role("link", name="becuase").press("Enter")
    expect(page.locator(".note-card")).to_contain_text("Try because")
    assert_accessible(page)

    (first_submission,) = demo.wait_until_scored(assignment)
    review = {"scores": {"grammar": 4.5}, "comment": f"Good start. {XSS_PAYLOAD}"}
    demo.call_api("teacher", f"submissions/{first_submission['id']}/release/", review)
    expect(page.get_by_text(review["comment"])).to_be_visible()
    expect(
        page.locator(".traits .card", has_text="means for Grammar").locator("strong")
    ).to_have_text("4.5")
    page.get_by_text("Ask your teacher to look again").click()
    page.get_by_label("What should your teacher look at?").fill(f"Why? {XSS_PAYLOAD}")
    page.wait_for_function("() => localStorage.length")
    page.reload()
    expect(page.get_by_label("What should your teacher look at?")).to_have_value(
        f"Why? {XSS_PAYLOAD}"
    )
    assert_accessible(page)
    click_button(page, "Submit request")
    expect(page.get_by_text(f"Why? {XSS_PAYLOAD}")).to_be_visible()

    click_link(page, "Revise and resubmit")
    expect(get_editor(page)).to_have_value(ESSAY)
    assert_accessible(page)
    get_editor(page).fill(ESSAY.replace("becuase", "because"))
    click_button(page, "Submit a new attempt")
    expect_heading(page, "Automatic practice feedback")
    click_link(page, "What changed")
    expect(page.locator(".changes ins")).to_have_text("because")
    assert_accessible(page)
    page.go_back()
    click_link(page, "Your progress")
    expect(page.get_by_role("img", name="Grammar, oldest first")).to_be_visible()
    assert_accessible(page)


def test_upload_valid_file_is_submitted_and_downloadable(demo, open_page, create_assignment):
    page = open_page(demo, "student", **PHONE_OPTIONS)
    page.goto(create_assignment()[1])
    file_input = page.get_by_label("Your file")
    file_input.set_input_files(
        {"name": "a.txt", "mimeType": "text/plain", "buffer": bytes(11 << 20)}
    )
    assert "limit of 10 MB" in file_input.evaluate("(input) => input.validationMessage")
    for name, heading in (
        ("locked.pdf", "Upload your essay"),
        ("tracked.docx", "Check your essay"),
    ):
        file_input.set_input_files(FILES / name)
        click_button(page, "Check the file")
        expect_heading(page, heading)
        assert_accessible(page)
    click_button(page, "Submit this essay")
    expect_heading(page, "With your teacher")
    assert_accessible(page)
    with page.expect_download() as download:
        click_link(page, "Download the original")
    assert download.value.path().read_bytes() == (FILES / "tracked.docx").read_bytes()


def test_draft_closed_tab_or_offline_is_restored(demo, student_page, create_assignment):
    assignment, url = create_assignment()
    student_page.goto(url)
    get_editor(student_page).fill("Typed just before closing")
    student_page.wait_for_function("() => localStorage.length")
    student_page.close()
    page = student_page.context.new_page()
    page.goto(url)
    expect(get_editor(page)).to_have_value("Typed just before closing")

    page.context.set_offline(True)
    get_editor(page).fill("Typed offline")
    click_button(page, "Submit essay")
    expect(page.get_by_text("your essay is kept on this device, and is saved")).to_be_visible()
    page.context.set_offline(False)
    expect_saved(demo, page, assignment, "Typed offline")

    # Playwright's offline mode doesn't block the last request of a closing tab.
    page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()) }")
    get_editor(page).fill("Typed offline, then closed")
    expect(page.get_by_text("There is no connection")).to_be_visible()
    assert_accessible(page)
    page.close()
    page = student_page.context.new_page()
    page.goto(url)
    expect(get_editor(page)).to_have_value("Typed offline, then closed")
    expect_saved(demo, page, assignment, "Typed offline, then closed")


def test_draft_after_sign_out_is_restored_only_for_owner(demo, student_page, create_assignment):
    set_password_script = (
        "user = User.objects.get(username={username!r}); "
        "user.set_password({password!r}); user.save()"
    )
    demo.run("traitmark", "shell", "-c", set_password_script.format(**NEXT_USER))
    assignment, url = create_assignment()
    student_page.goto(url)
    get_editor(student_page).click()
    student_page.context.clear_cookies()
    get_editor(student_page).fill(DRAFT)
    expect(student_page.get_by_text("You have been signed out")).to_be_visible()

    # Another student signs in from a second tab, and the first tab then clears its editor.
    second_tab = student_page.context.new_page()
    second_tab.goto(url)
    sign_in(second_tab, NEXT_USER)
    expect(get_editor(student_page)).not_to_have_value(DRAFT)
    second_tab.reload()
    expect(get_editor(second_tab)).to_be_editable()
    assert get_editor(second_tab).input_value() == get_editor(student_page).input_value() == ""
    stored_drafts = second_tab.evaluate(
        "Object.values(localStorage).map((v) => atob(v.split('.')[1]))"
    )
    assert len(stored_drafts) == 1 and "words" not in json.dumps(stored_drafts)
    student_page.close()

    click_button(second_tab, "Sign out")
    sign_in(second_tab, demo.credentials["student"])
    second_tab.goto(url)
    expect(get_editor(second_tab)).to_have_value(DRAFT)
    expect_saved(demo, second_tab, assignment, DRAFT)


def test_draft_two_tabs_shows_conflict(demo, student_page, create_assignment):
    assignment, url = create_assignment()
    second_tab = student_page.context.new_page()
    for page in (student_page, second_tab):
        page.goto(url)
    get_editor(student_page).fill("From the first tab")
    expect_saved(demo, student_page, assignment, "From the first tab")
    get_editor(second_tab).fill("From the second tab")
    expect(second_tab.get_by_label("A different draft")).to_have_value("From the first tab")
    assert_accessible(second_tab)
    click_button(second_tab, "Keep the one in the editor")
    expect_saved(demo, second_tab, assignment, "From the second tab")


def test_import_canvas_zip_with_manual_match_submits_essays(demo, open_page, create_assignment):
    assignment, url = create_assignment()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip_file:
        zip_file.writestr("studentdemo_1_11_essay.txt", ESSAY)
        zip_file.writestr("nickname_2_12_<img src=x>.txt", XSS_PAYLOAD)
        zip_file.write(FILES / "old.doc", "other_3_13_essay.doc")
    page = open_page(demo, "teacher", **PHONE_OPTIONS)
    page.goto(f"{url}import/")
    assert_accessible(page)
    upload = {
        "name": "submissions.zip",
        "mimeType": "application/zip",
        "buffer": archive.getvalue(),
    }
    page.get_by_label("Files").set_input_files(upload)
    click_button(page, "Read the files")
    expect(page.get_by_label("Student for studentdemo")).to_have_value("Demo student")
    expect(page.get_by_text("This is an old Word document")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Student for nickname").fill("Sample student 2")
    click_button(page, "Submit the essays")
    expect(page.get_by_text("Submitted 2 new essays.")).to_be_visible()
    names = {submission["student_name"] for submission in demo.wait_until_scored(assignment)}
    assert names == {"Demo student", "Sample student 2"}


def test_draft_rejection_reload_and_back_preserve_text(demo, open_page, create_assignment):
    assignment, url = create_assignment(max_words=20)
    page = open_page(demo, "student")
    page.goto(url)
    get_editor(page).fill(ESSAY)
    click_button(page, "Submit essay")
    expect(page.get_by_text("Not submitted.")).to_be_visible()
    get_editor(page).fill(DRAFT)
    expect_saved(demo, page, assignment, DRAFT)
    page.reload()
    expect(get_editor(page)).to_have_value(DRAFT)

    click_button(page, "Submit essay")
    expect_heading(page, "With your teacher")
    page.go_back()
    expect(get_editor(page)).to_be_editable()
    click_button(page, "Submit a new attempt")
    expect(page.get_by_text("No other attempt was used.")).to_be_visible()

    page.goto(url)
    get_editor(page).fill("A second idea")
    expect_saved(demo, page, assignment, "A second idea")
    page.reload()
    with page.expect_navigation():
        click_button(page, "Start from attempt 1 instead")
    expect(get_editor(page)).to_have_value(DRAFT)
    get_editor(page).fill(f"{DRAFT}, ever")
    expect_saved(demo, page, assignment, f"{DRAFT}, ever")
    page.reload()
    expect(get_editor(page)).to_have_value(f"{DRAFT}, ever")

    click_link(page, "Earlier versions")
    page.get_by_text("3 words").wait_for()
    page.get_by_text(f"{len(ESSAY.split())} words").click()
    assert_accessible(page)
    click_button(page, "Put this text in the editor")
    expect(get_editor(page)).to_have_value(ESSAY)


def test_submit_stale_or_overdue_page_requires_confirmation(demo, open_page, create_assignment):
    assignment, url = create_assignment(due_at="2099-01-01T00:00Z", late_policy="penalise")
    page = open_page(demo, "student")
    page.goto(url)
    expect(page.get_by_text("Late work loses 10% a day")).to_be_visible()
    get_editor(page).fill(DRAFT)
    path = f"assignments/{assignment}/"
    demo.call_api("student", f"{path}submissions/", {"text": "Submitted from another tab."})
    click_button(page, "Submit essay")
    expect(page.get_by_text("Attempt 1, of 4 words, was submitted after")).to_be_visible()
    demo.call_api("teacher", path, {"due_at": "2020-01-01T00:00Z"}, method="PATCH")
    expect(get_editor(page)).to_be_editable()
    click_button(page, "Submit a new attempt")
    expect(page.get_by_text("The due time passed while this page was open")).to_be_visible()
    expect(get_editor(page)).to_have_value(DRAFT)
    assert demo.call_api("student", f"{path}submissions/")["count"] == 1


@pytest.mark.parametrize("is_open", [True, False])
def test_draft_two_offline_tabs_restores_both_texts(demo, student_page, create_assignment, is_open):
    (assignment, url), texts = (
        create_assignment(),
        ["Offline in the first tab", "Offline in the second tab"],
    )
    tabs = [student_page.context.new_page() for _ in texts]
    for tab in tabs:
        tab.set_viewport_size(PHONE_OPTIONS["viewport"])
        tab.goto(url)
    for count, (tab, text) in enumerate(zip(tabs, texts, strict=True), 1):
        tab.evaluate("() => { window.fetch = () => Promise.reject(new TypeError()) }")
        get_editor(tab).fill(text)
        expect(tab.locator("#saving")).to_contain_text("Not saved")
        expect(tab.locator("#saving")).to_be_in_viewport()
        tab.wait_for_function("(count) => localStorage.length === count", arg=count)
    for tab in tabs:
        tab.close()
    demo.call_api("teacher", f"assignments/{assignment}/", {"is_open": is_open}, method="PATCH")
    student_page.goto(url)
    if is_open:
        expect(get_editor(student_page)).to_have_value(texts[1])
    student_page.wait_for_function("() => localStorage.length === 0")
    expect(student_page.locator("#archived" if is_open else "#recovery")).to_be_visible()
    student_page.get_by_role("link", name="Earlier versions").first.click()
    expect(student_page.get_by_text(texts[1]).first).to_be_visible()
    expect(student_page.get_by_text(texts[0]).first).to_be_visible()
