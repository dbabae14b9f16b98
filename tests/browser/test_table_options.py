"""Browser tests of a table's encoding and column options, with reloads and double clicks."""

from playwright.sync_api import expect

from scorer.bundles import Bundle
from tests.support.browser import PHONE_OPTIONS, XSS_PAYLOAD, assert_accessible
from tests.support.fixtures import ESSAY


def upload_table(page, label, content, button):
    file = {"name": "class.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label(label, exact=True).set_input_files(file)
    page.get_by_role("button", name=button).dblclick()


def apply_options(page):
    assert_accessible(page)
    page.get_by_role("button", name="Read it this way").dblclick()


def test_teacher_table_options_apply_without_another_upload(demo, open_page):
    course_id = demo.call_api("teacher", "courses/", {"title": "Tables"})["id"]
    page = open_page(demo, "teacher", **PHONE_OPTIONS)
    page.goto(f"/courses/{course_id}/people/roster/")
    roster = f"Name,Known as,Set\rJ Muñoz,José Muñoz,{XSS_PAYLOAD}\rClass average,,\r"
    upload_table(page, "Roster file", roster.encode("mac_roman"), "Preview")
    page.get_by_label("José Muñoz Western European (Mac)").check()
    apply_options(page)
    page.get_by_text("Change the columns of").click()
    page.reload()
    expect(page.get_by_text("row 3, “Class average”")).to_be_visible()
    page.get_by_text("Change the columns of").click()
    page.get_by_label("Full name").select_option("known_as")
    page.get_by_label("Section").select_option("set")
    apply_options(page)
    expect(page.get_by_role("row", name="José Muñoz")).to_contain_text(XSS_PAYLOAD)
    page.go_back()
    expect(page.get_by_role("heading", name="Check the roster")).to_be_visible()
    page.go_forward()
    page.get_by_role("button", name="Add to the course").dblclick()
    expect(page.get_by_text("Added 1 student.")).to_be_visible()

    assignment = {"course": course_id, "title": "Essay", "rubric": "ellipse"}
    assignment_id = demo.call_api("teacher", "assignments/", assignment)["id"]
    page.set_viewport_size({"width": 1200, "height": 800})
    page.goto(f"/courses/{course_id}/assignments/{assignment_id}/import/")
    table = f'Who,Response 1,Response 2\nJosé Muñoz,"First. {ESSAY}","Second. {ESSAY}"\n'
    upload_table(page, "Files", table.encode(), "Read the files")
    page.get_by_label("Essay", exact=True).select_option("response_2")
    apply_options(page)
    expect(page.get_by_text("No student: 1")).to_be_visible()
    page.get_by_text("Change the columns of").click()
    page.get_by_label("Full name").select_option("who")
    apply_options(page)
    expect(page.locator(".opening")).to_contain_text("Second.")
    page.get_by_role("button", name="Submit the essays").dblclick()
    expect(page.get_by_text("Submitted: 1")).to_be_visible()


def test_admin_table_options_apply_without_another_upload(demo, open_page):
    page = open_page(demo, "admin")
    page.goto("/admin/training/table/add/")
    rubric = Bundle.find("ellipse").manifest.rubric
    page.get_by_label("Rubric").select_option(label=rubric.label)
    *other_traits, trait = rubric.traits
    header = ",".join(other_trait.name for other_trait in other_traits)
    table = f'Writer,Answer,{header},A,B\nZoë,"{ESSAY}",{"2," * len(other_traits)}3,5\n'
    upload_table(page, "Table", table.encode("cp1252"), "Upload and check")
    page.get_by_label("Zoë Western European (Windows)").check()
    apply_options(page)
    page.get_by_label(trait.label, exact=True).select_option("a")
    apply_options(page)
    page.get_by_text("Change the columns of").click()
    page.get_by_label(trait.label, exact=True).select_option("b")
    apply_options(page)
    expect(page.get_by_role("row", name="zoë").get_by_role("cell").last).to_have_text("5")
