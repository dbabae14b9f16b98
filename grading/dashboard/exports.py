"""Exports an assignment as CSV or XLSX, with one row per student and per anonymous essay."""

import csv
import io
from collections.abc import Mapping

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from xlsxwriter import Workbook

from grading.assignments.deadlines import get_policies_by_student
from grading.assignments.grade_calculation import compute_overall_score, extract_scores
from grading.assignments.models import Assignment
from grading.core.timezones import format_local_datetime
from grading.reviews.gradebook_rows import (
    GradebookRow,
    build_gradebook_rows,
    get_student_memberships,
)
from grading.reviews.queue import ANONYMOUS_FILTER, is_in_section, is_latest_attempt
from grading.submissions.models import Submission
from scorer.documents import escape_csv_formula

XLSX_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MAX_CELL_LENGTH = 32_767
_TRUNCATION_NOTICE = " [The rest doesn't fit in a cell.]"

Cell = str | float | None
Record = Mapping[str, Cell]


def build_export_response(
    assignment: Assignment, file_format: str, section: int | None = None
) -> HttpResponse:
    table = build_export_table(assignment, section)
    if file_format == "csv":
        response = HttpResponse(_encode_csv(table), content_type="text/csv; charset=utf-8")
    else:
        response = HttpResponse(_encode_xlsx(table), content_type=XLSX_CONTENT_TYPE)
    filename = f"{slugify(assignment.title, allow_unicode=True) or 'assignment'}.{file_format}"
    response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    return response


def build_export_table(assignment: Assignment, section: int | None = None) -> list[list[Cell]]:
    """Return the header and data rows.

    Scores and grades are the released ones, with model scores in separate columns.
    """
    student_ids = [
        *get_student_memberships(assignment.course, section).values_list("user", flat=True)
    ]
    gradebook_rows, policies = (
        build_gradebook_rows(assignment, student_ids),
        get_policies_by_student(assignment),
    )
    submissions = assignment.submissions.select_related("result").defer(
        "result__vector", "result__marks"
    )
    submissions_by_id = submissions.in_bulk(
        [
            gradebook_row.entry.submission.pk
            for gradebook_row in gradebook_rows
            if gradebook_row.entry.submission
        ]
    )
    anonymous_submissions = submissions.filter(
        ANONYMOUS_FILTER, is_latest_attempt(), student__in=student_ids
    )
    if section:
        anonymous_submissions = anonymous_submissions.filter(is_in_section(section))
    records: list[Record] = []
    for gradebook_row in gradebook_rows:
        record = _build_student_cells(gradebook_row)
        if submission := gradebook_row.entry.submission:
            policy = policies[gradebook_row.student.pk]
            record |= _build_submission_cells(
                assignment, submissions_by_id[submission.pk]
            ) | _build_grade_cells(assignment, gradebook_row)
            record["Attempt"] = submission.attempt
            record["Submitted"] = format_local_datetime(submission.created_at, assignment.zone)
            record["Days late"] = submission.count_late_days(policy)
        records.append(record)
    for submission in sorted(
        anonymous_submissions, key=lambda submission: submission.student_label
    ):
        label = {"Student": submission.student_label, "Standing": "Anonymous essay"}
        records.append({**label, **_build_submission_cells(assignment, submission)})
    columns = _get_column_headers(assignment)
    return [
        [*columns.values()],
        *([record.get(column) for column in columns] for record in records),
    ]


def _get_column_headers(assignment: Assignment) -> dict[str, str]:
    """Return the column headers by record key.

    Trait keys are prefixed, since a trait may have any name.
    """
    leading_headers = ["Student", "Username", "Section", "Standing", "Points", "Out of", "Grade"]
    leading_headers += ["Late penalty", "Overall"]
    traits = assignment.spec.traits
    return {
        **{name: name for name in leading_headers},
        **{f"score {trait.name}": trait.label for trait in traits},
        **{name: name for name in ("Comment", "Attempt", "Submitted", "Days late", "Words")},
        "Model: overall": "Model: overall",
        **{f"model {trait.name}": f"Model: {trait.label}" for trait in traits},
        "Essay": "Essay",
    }


def _build_student_cells(gradebook_row: GradebookRow) -> dict[str, Cell]:
    return {
        "Student": str(gradebook_row.student),
        "Username": gradebook_row.student.username,
        "Section": gradebook_row.section.name if gradebook_row.section else None,
        "Standing": gradebook_row.entry.state.label,
    }


def _build_grade_cells(assignment: Assignment, gradebook_row: GradebookRow) -> dict[str, Cell]:
    submission, grade = gradebook_row.entry.submission, gradebook_row.entry.grade
    if not (grade and submission and submission.release):
        return {}
    scores = submission.release.review.scores
    return {
        "Points": grade.points,
        "Out of": grade.out_of,
        "Grade": grade.label,
        "Late penalty": grade.penalty,
        "Overall": compute_overall_score(assignment.spec, scores),
        "Comment": gradebook_row.entry.comment,
        **{f"score {name}": score for name, score in scores.items()},
    }


def _build_submission_cells(assignment: Assignment, submission: Submission) -> dict[str, Cell]:
    scores = extract_scores(submission.result.traits) if submission.result else {}
    return {
        "Words": submission.word_count,
        "Model: overall": compute_overall_score(assignment.spec, scores),
        **{f"model {name}": score for name, score in scores.items()},
        "Essay": submission.text,
    }


def _encode_csv(table: list[list[Cell]]) -> bytes:
    """Return `table` as UTF-8 CSV with a byte order mark, which Excel requires."""
    buffer = io.StringIO()
    # Quoted, so that a spreadsheet that splits on semicolons can't start a cell in mid-text.
    csv_writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    csv_writer.writerows(
        [escape_csv_formula(cell) if isinstance(cell, str) else cell for cell in row]
        for row in table
    )
    return buffer.getvalue().encode("utf-8-sig")


def _encode_xlsx(table: list[list[Cell]]) -> bytes:
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet("Grades")
        sheet.set_row(0, None, workbook.add_format({"bold": True}))
        sheet.set_column(0, 3, 22)
        sheet.set_column(4, len(table[0]) - 1, 13)
        sheet.freeze_panes(1, 1)
        for row_index, row in enumerate(table):
            for column_index, cell in enumerate(row):
                if isinstance(cell, str):
                    sheet.write_string(row_index, column_index, _truncate_cell(cell))
                elif cell is not None:
                    sheet.write_number(row_index, column_index, cell)
    return buffer.getvalue()


def _truncate_cell(text: str) -> str:
    """Truncate `text` to `MAX_CELL_LENGTH` UTF-16 code units, as Excel counts them."""
    utf16_bytes = text.encode("utf-16-le")
    if len(utf16_bytes) <= 2 * MAX_CELL_LENGTH:
        return text
    return (
        utf16_bytes[: 2 * (MAX_CELL_LENGTH - len(_TRUNCATION_NOTICE))].decode("utf-16-le", "ignore")
        + _TRUNCATION_NOTICE
    )
