"""Browser tests of a custom rubric: thirty labels produce predictions for the other essays.

The workers and the encoder are real. The essays are the demo's model-written stories, and the
teacher enters their model-labelled scores.
"""

import csv
import io
from statistics import fmean

import pytest
from playwright.sync_api import expect

from grading.operations.demo.services import read_sample
from tests.browser.test_review_workflow import press_and_navigate, press_keys, wait_until_ready
from tests.support.browser import PHONE_OPTIONS, assert_accessible

SAMPLE = read_sample("stories")
STORIES = {f"Storyteller {index}": story for index, story in enumerate(SAMPLE["stories"])}
TRAITS = [trait["label"] for trait in SAMPLE["rubric"]["traits"]]
SETUP_SCRIPT = f"""
from grading.accounts.models import User
from grading.courses.services import create_course, enroll_user

course = create_course(title="Storytelling")
enroll_user(course, User.objects.get(username="demo-teacher"), "teacher")
for name in {list(STORIES)!r}:
    enroll_user(course, User.objects.create_user(name.replace(" ", "-"), name=name), "student")
"""


@pytest.fixture
def page(demo, open_page):
    """The teacher's page, in a course with one student for each story."""
    demo.run("traitmark", "shell", "-c", SETUP_SCRIPT)
    page = open_page(demo, "teacher")
    page.get_by_role("link", name="Storytelling").click()
    return page


def create_assignment_with_new_rubric(page):
    page.get_by_role("link", name="New assignment").first.click()
    page.get_by_label("Title").fill("Blackout")
    with page.expect_popup() as tab:
        page.get_by_role("link", name="Write your own rubric").click()
    editor = tab.value
    editor.get_by_label("Rubric name").fill("Flash fiction")
    for index, label in enumerate(TRAITS):
        if index:
            editor.get_by_role("button", name="Add a criterion").click()
        editor.get_by_label("Criterion name").nth(index).fill(label)
        editor.get_by_label("Maximum").nth(index).fill("5")
    editor.get_by_role("button", name="Save rubric").click()
    editor.get_by_text("The rubric is saved.").wait_for()
    editor.close()
    page.get_by_role("button", name="refresh this list").click()
    page.get_by_label("Flash fiction").check()
    page.get_by_role("button", name="Save assignment").click()


def import_stories(page):
    table = io.StringIO()
    rows = [(name, story["text"]) for name, story in STORIES.items()]
    csv.writer(table).writerows([("name", "essay"), *rows])
    file = {"name": "stories.csv", "mimeType": "text/csv", "buffer": table.getvalue().encode()}
    page.get_by_role("link", name="Import essays").click()
    page.get_by_label("Files").set_input_files(file)
    page.get_by_role("button", name="Read the files").click()
    page.get_by_role("button", name="Submit the essays that have a student").click()


def label_essays(page, count):
    """Label `count` essays by keyboard, go back to the queue, and return the scores entered."""
    queue_url, entered_scores = page.url, []
    page.locator(".fit").get_by_role("link").first.click()
    for _ in range(count):
        entered_scores.append(
            STORIES[wait_until_ready(page).get_by_role("heading", level=1).inner_text()]["scores"]
        )
        press_keys(
            page, "s", *(key for score in entered_scores[-1] for key in (str(score), "ArrowDown"))
        )
        press_and_navigate(page, "Control+Enter")
    page.goto(queue_url)
    return entered_scores


def test_custom_rubric_thirty_labels_predicts_remaining_essays(demo, page):
    create_assignment_with_new_rubric(page)
    page.get_by_role("heading", name="Blackout").wait_for()
    queue_url = page.url
    assignment_id = queue_url.partition("assignments/")[2].partition("/")[0]
    import_stories(page)
    demo.wait_until_scored(assignment_id)
    page.goto(queue_url)
    card, busy_indicator = page.locator(".fit"), page.locator(".fit .busy")
    expect(busy_indicator).to_be_hidden()
    expect(card).to_contain_text("Mark 20 essays to get suggested scores for the rest")
    expect(page.get_by_text("Mark first", exact=True)).to_have_count(30)
    assert_accessible(page)

    entered_scores = label_essays(page, 20)
    assert {scores[0] for scores in entered_scores} == {1, 2, 3, 4, 5}
    expect(card).to_contain_text(
        "This rests on 20 reviews: 20 marked with suggested scores hidden."
    )
    expect(card).to_contain_text("The suggested scores agree with you")
    entered_scores += label_essays(page, 10)
    expect(card).to_contain_text("Tested on your 30 marked essays")
    expect(busy_indicator).to_be_hidden()
    assert_accessible(page)

    status_data = demo.call_api("teacher", f"assignments/{assignment_id}/model/")
    unlabeled_submissions = demo.call_api(
        "teacher", f"assignments/{assignment_id}/submissions/?status=scored"
    )["results"]
    assert len(unlabeled_submissions) == 10 and not status_data["mark_first"]
    averages = [fmean(column) for column in zip(*entered_scores, strict=True)]
    errors, baseline_errors = [], []
    for submission in unlabeled_submissions:
        result, scores = submission["result"], STORIES[submission["student_name"]]["scores"]
        assert submission["model_version"] == status_data["version"]
        for label, score, average in zip(TRAITS, scores, averages, strict=True):
            errors.append(abs(result["traits"][label.lower()]["score"] - score))
            baseline_errors.append(abs(average - score))
    assert fmean(errors) < 0.7 * fmean(baseline_errors)

    page.get_by_role("link", name="Start reviewing").click()
    expect(wait_until_ready(page).get_by_text("Suggested from your marking.")).to_be_visible()
    expect(page.get_by_role("radio", checked=True)).to_have_count(len(TRAITS))
    page.set_viewport_size(PHONE_OPTIONS["viewport"])
    page.get_by_role("link", name="see how").click()
    page.get_by_label("Essays to mark with scores hidden").select_option(label="All")
    page.get_by_role("button", name="Save", exact=True).click()
    assert_accessible(page)
    page.get_by_role("link", name="essays have scores hidden").click()
    page.get_by_role("link", name="Start reviewing").click()
    expect(
        wait_until_ready(page).get_by_text("suggested scores are hidden for this")
    ).to_be_visible()
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)


def test_demo_custom_rubric_shows_fit_agreement(demo, open_page):
    page = open_page(demo, "teacher", color_scheme="dark")
    page.get_by_role("link", name=SAMPLE["course"]).first.click()
    page.get_by_role("link", name=SAMPLE["title"]).click()
    expect(page.get_by_role("heading", name="The suggested scores agree with you")).to_be_visible()
    assert_accessible(page)
