import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from grading.courses.models import StagedTable
from grading.training.models import Run, Table
from tests.grading.courses.table_options import apply_options
from tests.grading.reviews.factories import SCRIPT
from tests.grading.training.factories import TEXT, build_csv_file, build_rows, get_admin_url


@pytest.fixture
def upload_table(admin_client, custom_rubric):
    def post_table(file, **fields):
        data = {"rubric": custom_rubric.pk, "file": file, **fields}
        return admin_client.post(reverse("admin:training_table_add"), data, follow=True)

    return post_table


@pytest.fixture
def submit_run_form(admin_client, custom_rubric):
    def post_run(**fields):
        add_url = f"{reverse('admin:training_run_add')}?rubric={custom_rubric.pk}"
        tables = list(Table.objects.values_list("pk", flat=True))
        return admin_client.post(add_url, {"recipe": "fit", "tables": tables, **fields})

    return post_run


def test_upload_invalid_rows_block_training_until_skipped(
    upload_table, submit_run_form, admin_client
):
    table = build_rows(40)
    table[0]["text"] += f" {SCRIPT}"
    table[1]["ideas"] = 7
    table[2]["style"] = "good"
    table[3]["text"] = "Too short."
    table[4] |= {"ideas": "", "style": ""}
    table[5]["style"] = ""
    page = upload_table(build_csv_file(table)).text

    stored_table = Table.objects.get()
    assert [row_number for row_number, _ in stored_table.problems] == [3, 4, 5, 6]
    for cause in ("ideas is 7, outside 0 to 6", "good", "this has 2", "It has no score"):
        assert cause in page
    assert table[6]["text"] in page and SCRIPT not in page
    assert (stored_table.essays, stored_table.rows.get(number=7).scores) == (
        36,
        {"ideas": table[5]["ideas"]},
    )

    assert "has rows with problems" in submit_run_form().text and not Run.objects.exists()
    admin_client.post(get_admin_url(stored_table, "accept"))
    assert submit_run_form().url == get_admin_url(Run.objects.get())


def test_upload_semicolon_cp1252_table_is_parsed(upload_table, student):
    lines = ["Class 9b;;;;", "", "Student;Essay;IDEAS;Style ;Gender"]
    lines.append(f'The Student;"Café. {TEXT}";2,5;20;F')
    page = upload_table(SimpleUploadedFile("marks.csv", "\r\n".join(lines).encode("cp1252")))
    assert "Café." in page.text and not Table.objects.exists()
    apply_options(page, encoding="windows-1252")
    row = Table.objects.get(is_ready=True).rows.get()
    assert (row.number, row.text, row.scores) == (4, f"Café. {TEXT}", {"ideas": 2.5, "style": 20})
    assert (row.student, row.groups) == (student, {"gender": "f"})


@pytest.mark.parametrize(
    ("content", "fields", "cause"),
    [
        (f"text,ideas\n{TEXT},3", {}, "has no column &#x27;style&#x27;"),
        ("text,ideas,style\n", {}, "a header and no essays"),
        ("%PDF-1.7", {}, "a document, not a table"),
        (f"text,ideas,style\n{TEXT},3,10", {"student_column": "Pupil"}, "There is no column"),
    ],
)
def test_upload_invalid_file_is_rejected(upload_table, content, fields, cause):
    assert cause in upload_table(SimpleUploadedFile("marks.csv", content.encode()), **fields).text
    assert not Table.objects.exists()


def test_start_run_too_few_rows_is_rejected(upload_table, submit_run_form):
    upload_table(build_csv_file(build_rows(29)))
    page = submit_run_form().text
    assert "needs at least 30 marked essays" in page and "29 different ones in tables" in page
    assert not Run.objects.exists()


def test_upload_constant_column_shows_warning(upload_table):
    page = upload_table(build_csv_file([row | {"ideas": 3} for row in build_rows(5)])).text
    assert page.count("Every score is the same") == 1


def test_delete_table_deletes_rows(upload_table, admin_client):
    upload_table(build_csv_file(build_rows(3)))
    table = Table.objects.get()
    admin_client.post(get_admin_url(table, "delete"), {"post": "yes"})
    assert not table.rows.model.objects.exists()


def test_table_page_column_change_rereads_stored_file(upload_table, student):
    content = f"Forename,Surname,Answer,ideas,Voice,Second\nThe,student,{TEXT},3,10,5\n"
    page = upload_table(SimpleUploadedFile("marks.csv", content.encode()))
    page = apply_options(page, column_style="voice")
    assert Table.objects.get().rows.get().scores == {"ideas": 3, "style": 10}
    apply_options(page, column_ideas="second")
    row = Table.objects.get().rows.get()
    assert (row.scores, row.student) == ({"ideas": 5, "style": 10}, student)


def test_start_run_deletes_staged_table(upload_table, submit_run_form):
    upload_table(build_csv_file(build_rows(40)))
    assert StagedTable.objects.exists()
    submit_run_form()
    assert Run.objects.exists() and not StagedTable.objects.exists()
