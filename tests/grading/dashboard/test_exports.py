import csv
import io
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from grading.reviews.releases import release_review
from grading.reviews.services import save_review
from tests.grading.reviews.factories import create_submission, get_assignment_url, update_assignment

FORMULA_LIKE_TEXTS = [
    "=1+1",
    "+1 more",
    "-1 less",
    "@SUM(A1)",
    "{=A1}",
    "<r>odd & bare</r>",
    "a;=1+1",
]


def read_csv_rows(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def read_xlsx_rows(response):
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(response.content))
    header, *rows = workbook.get_sheet_by_name("Grades", load_merged_cells=False).to_python()
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_export_contains_only_released_grades(api_client, web_client, assignment, teacher, student):
    release_review(
        create_submission(assignment, "a-graded", 3),
        teacher,
        scores={"grammar": 4.5},
        comment="Café.",
    )
    save_review(create_submission(assignment, "b-begun", 2), teacher, scores={"grammar": 5})
    graded_row, in_review_row, unsubmitted_row = read_xlsx_rows(
        web_client(teacher).get(get_assignment_url(assignment, "dashboard:xlsx"))
    )
    columns = ["Standing", "Points", "Overall", "Grammar", "Model: Grammar", "Comment"]
    assert [graded_row[name] for name in columns] == ["Graded", 81.25, 3.5, 4.5, 3, "Café."]
    assert [in_review_row[name] for name in columns] == ["Submitted", "", "", "", 2, ""]
    assert (unsubmitted_row["Student"], unsubmitted_row["Standing"]) == (
        "The student",
        "Not submitted",
    )
    url = f"/api/v1/assignments/{assignment.pk}/export.csv"
    first_row = read_csv_rows(api_client(teacher).get(url, headers={"Accept": "text/csv"}))[0]
    assert [first_row[name] for name in columns] == [
        "Graded",
        "81.25",
        "3.5",
        "4.5",
        "3.0",
        "Café.",
    ]


@pytest.mark.parametrize("text", FORMULA_LIKE_TEXTS)
def test_export_user_text_is_not_a_formula(web_client, assignment, teacher, student, text):
    student.name = text
    student.save()
    release_review(
        create_submission(assignment, student, text=text, marks=[]), teacher, comment=text
    )
    client, columns = web_client(teacher), ("Student", "Comment", "Essay")
    response = client.get(get_assignment_url(assignment, "dashboard:csv"))
    escaped_text = f"'{text}" if text[0] in "=+-@" else text
    assert [read_csv_rows(response)[0][name] for name in columns] == [escaped_text] * 3
    assert f'"{escaped_text}"' in response.text
    response = client.get(get_assignment_url(assignment, "dashboard:xlsx"))
    assert [read_xlsx_rows(response)[0][name] for name in columns] == [text] * 3
    assert b"<f" not in zipfile.ZipFile(io.BytesIO(response.content)).read(
        "xl/worksheets/sheet1.xml"
    )


def test_export_xlsx_long_essay_is_truncated_with_notice(web_client, assignment, teacher):
    text = "Sleep matters 😀 a lot. " * 2000
    create_submission(update_assignment(assignment, title='Bells "x"/é'), "long", text=text)
    response = web_client(teacher).get(get_assignment_url(assignment, "dashboard:xlsx"))
    assert read_xlsx_rows(response)[0]["Essay"].endswith("[The rest doesn't fit in a cell.]")
    assert response["Content-Disposition"] == "attachment; filename*=utf-8''bells-x%C3%A9.xlsx"
    assert (
        read_csv_rows(web_client(teacher).get(get_assignment_url(assignment, "dashboard:csv")))[0][
            "Essay"
        ]
        == text
    )
