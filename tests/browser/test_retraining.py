"""Browser test of table upload, training, comparison, promotion and rollback.

The workers and the encoder are real. The essays are the demo's model-written stories, with their
model-labelled scores set on another rubric's traits.
"""

import re
from itertools import cycle

from playwright.sync_api import expect

from grading.operations.demo.services import read_sample
from scorer.bundles import Bundle
from tests.scorer.tiny_models import write_table
from tests.support.browser import assert_accessible
from tests.support.fixtures import ESSAY

BUNDLE = Bundle.find("argumentative")
BUNDLED_NAME = "the model that comes with Traitmark"
RUBRIC = BUNDLE.manifest.rubric


def write_labeled_essays(path):
    names = [trait.name for trait in RUBRIC.traits]
    table = [
        {"text": story["text"], **dict(zip(names, cycle(story["scores"]), strict=False))}
        for story in read_sample("stories")["stories"]
    ]
    table[3][names[0]] = 66
    return write_table(path, table)


def create_assignment(demo, title):
    payload = {"course": 1, "title": title, "rubric": "argumentative"}
    return demo.call_api("teacher", "assignments/", payload)["id"]


def submit_and_get_versions(demo, assignment_id):
    """Submit an essay, wait for scoring, and return the assignment's model versions."""
    demo.call_api("student", f"assignments/{assignment_id}/submissions/", {"text": ESSAY})
    return {submission["model_version"] for submission in demo.wait_until_scored(assignment_id)}


def test_admin_train_promote_and_rollback_switch_active_model(demo, open_page, tmp_path):
    pinned_assignment_id = create_assignment(demo, "Begun before")
    assert submit_and_get_versions(demo, pinned_assignment_id) == {BUNDLE.version}
    page = open_page(demo, "admin")

    def click_control(name, role="link"):
        assert_accessible(page)
        page.get_by_role(role, name=name).first.click()

    page.goto("/admin/training/table/add/")
    page.get_by_label("Rubric").select_option(label=RUBRIC.label)
    page.get_by_label("Table", exact=True).set_input_files(write_labeled_essays(tmp_path / "m.csv"))
    click_control("Upload and check", "button")
    expect(page.get_by_role("row", name=re.compile("^5 .* is 66, outside 1 to 6"))).to_be_visible()
    click_control("Leave those rows out", "button")
    click_control("Train on this table")
    expect(page.get_by_label("m.csv: 39 essays")).to_be_checked()
    click_control("Start the run", "button")

    # The page polls for the run's progress.
    promote_button = page.get_by_role("button", name="Promote this model")
    expect(promote_button).to_be_visible(timeout=900_000)
    version = page.locator("#candidate-version").inner_text().split()[-1]
    expect(page.get_by_text("10 held-out essays by 10 students")).to_be_visible()
    for column_header in (f"Active {BUNDLED_NAME}", "Candidate the model trained on"):
        expect(page.get_by_role("columnheader", name=column_header)).to_have_count(2)
    click_control("The candidate's full report")
    expect(page.locator(".verdict")).to_have_css("border-top-left-radius", "8px")
    page.go_back()
    for reason in page.get_by_label("Your reason").all():
        reason.fill("A trial on one class.")
    click_control("Promote this model", "button")

    expect(
        page.get_by_text(re.compile("The model trained on .* is now the active model"))
    ).to_be_visible()
    assert submit_and_get_versions(demo, create_assignment(demo, "After the promotion")) == {
        version
    }
    assert submit_and_get_versions(demo, pinned_assignment_id) == {BUNDLE.version}

    click_control(f"Roll back to {BUNDLED_NAME}", "button")
    expect(page.get_by_text(f"{BUNDLED_NAME} is active again")).to_be_visible()
    assert submit_and_get_versions(demo, create_assignment(demo, "After the rollback")) == {
        BUNDLE.version
    }
    click_control("Rescore After the promotion", "button")
    expect(page.get_by_text("1 essay will be scored again")).to_be_visible()
