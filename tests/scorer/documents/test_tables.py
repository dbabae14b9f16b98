import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scorer.documents import (
    TEXT_COLUMNS,
    Row,
    delimited,
    normalize_column_name,
    parse_number,
    read_table,
)
from scorer.documents.limits import MAX_ROWS
from scorer.documents.magic_bytes import OLE_SIGNATURE
from scorer.errors import DocumentError

SHEET_MEMBER_NAME = "xl/worksheets/sheet2.xml"


def read_csv_text(text, **options):
    return read_table(text.encode(), "marks.csv", expect=TEXT_COLUMNS, **options)


@pytest.mark.parametrize(
    ("text", "row_number"),
    [
        ('id,text\n007,"Yes, no; so"\n', 2),
        ('ID;Text\r\n007;"Yes, no; so"\r\n', 2),
        (" Id \tTEXT\r007\tYes, no; so\r", 2),
        ('sep=;\nid;text\n007;"Yes, no; so"', 2),
        ('Essay\nSpring, 2026\n\nid,text\n,\n007,"Yes, no; so"\n\n', 6),
        (',id,text,\n,007,"Yes, no; so",,\n,id,text,\n', 2),
        ('id,text,text\n007,,"Yes, no; so"\n', 2),
    ],
)
def test_read_table_any_dialect_returns_same_row(text, row_number):
    table = read_csv_text(text)
    assert table.columns == ["id", "text"]
    assert table.rows == [Row(row_number, {"id": "007", "text": "Yes, no; so"})]


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(
    st.lists(st.text('ab é’,;\t|"\r\n', max_size=30), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_read_table_round_trips_csv_writer_output(texts, delimiter, encoding, pack):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    table = read_table(pack(buffer.getvalue().encode(encoding)), "a.csv", expect=["text"])
    assert [row.cells["text"] for row in table.rows] == texts


def test_read_table_without_expected_keys_finds_header():
    table = read_table(b"Roster\nName;Email;Section\nA, B;a@example.org;1\n", "roster.csv")
    assert table.rows == [Row(3, {"name": "A, B", "email": "a@example.org", "section": "1"})]


def test_read_table_long_cell_is_not_truncated():
    assert read_csv_text("text\n" + "word " * 200_000).rows[0].cells["text"] == "word " * 200_000


def test_read_table_unquoted_carriage_return_stays_in_cell():
    rows = read_csv_text("prompt,text\nOne\r\rtwo,a\r\r\nThree,b\n").rows
    assert [row.cells["prompt"] for row in rows] == ["One\r\rtwo", "Three"]


def test_read_table_unquoted_tsv_keeps_quotation_marks():
    assert (
        read_csv_text('id\ttext\n1\t"Go," she said.\n').rows[0].cells["text"] == '"Go," she said.'
    )


def test_read_table_missing_trailing_cells_are_empty():
    assert read_csv_text("id,text,score\n1,a\n").rows[0].cells == {
        "id": "1",
        "text": "a",
        "score": "",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,text\n1,a\n2,Yes, no\n", "Row 3: This row has 3 cells"),
        ('id,text\n1,"open\n2,b\n', "Row 2 has a quotation mark"),
        ('id,text\n1,"open\n2,"b"\n', "Row 2 has a quotation mark"),
        ("text,Text\na,b\n", 'Two columns are named "text"'),
        ("id;answer\n1;a\n", "text, full_text, essay. Row 1 has: id, answer"),
        ("\n,\n", "empty"),
        pytest.param("text\n" + "a\n" * MAX_ROWS, "200,000 rows", id="long"),
    ],
)
def test_read_table_malformed_csv_raises(text, message):
    with pytest.raises(DocumentError, match=message):
        read_csv_text(text)


def test_read_table_oversized_gzip_raises(monkeypatch):
    monkeypatch.setattr(delimited, "MAX_TABLE_BYTES", 1000)
    with pytest.raises(DocumentError, match="unpacks to more"):
        read_table(gzip.compress(b"text\n" * 1000), "a.csv.gz")


def test_read_table_skip_bad_rows_reports_problems():
    table = read_csv_text("id,text\n1,Yes, no\n2,b\n", skip_bad_rows=True)
    assert [row.number for row in table.rows] == [3]
    assert [problem.location for problem in table.problems] == ["marks.csv, row 2"]


def test_read_table_workbook_skips_title_and_fills_merged_cells(file_loader):
    table = read_table(file_loader("marks.xlsx"), "marks.xlsx", expect=TEXT_COLUMNS)
    assert table.columns == ["id", "prompt", "essay", "word_choice"]
    assert [(row.number, *row.cells.values()) for row in table.rows] == [
        (5, "007", "Gardens", "First line.\nSecond, “quoted” line.", "3.5"),
        (6, "12", "Gardens", "Café.", "4"),
    ]


def test_read_table_ambiguous_sheets_raises(file_editor):
    data = file_editor("marks.xlsx", "xl/_rels/workbook.xml.rels", b"sheet1.xml", b"sheet2.xml")
    with pytest.raises(DocumentError, match="More than one sheet"):
        read_table(data, "marks.xlsx", expect=TEXT_COLUMNS)


def test_read_table_oversized_sheet_range_raises(file_editor):
    with pytest.raises(DocumentError, match="stray cells"):
        read_table(
            file_editor("marks.xlsx", SHEET_MEMBER_NAME, b'r="D6"', b'r="XFD190000"'), "marks.xlsx"
        )


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (OLE_SIGNATURE, "a.xls", "old Office"),
        (b"PK\x03\x04", "a.ods", "OpenDocument"),
        (b"PK\x03\x04", "a.xlsx", "damaged"),
        (b"\x1f\x8b\x08", "a.csv.gz", "damaged"),
        (b"%PDF-1.7", "a.pdf", "not a table"),
    ],
)
def test_read_table_unsupported_file_raises(data, name, message):
    with pytest.raises(DocumentError, match=message):
        read_table(data, name)


@pytest.mark.parametrize("name", ["Word Choice", " word-choice\xa0", "WORD\nCHOICE", "word_choice"])
def test_normalize_column_name_variants_return_same_key(name):
    assert normalize_column_name(name) == "word_choice"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("3,5", 3.5),
        (" 4\r\n", 4),
        ("−1", -1),
        ("３．５", 3.5),
        ("0,125", 0.125),
        ("", None),
        ("N/A", None),
    ],
)
def test_parse_number_valid_cell_returns_value(cell, expected):
    assert parse_number(cell) == expected


@pytest.mark.parametrize("cell", ["<4", "inf", "1_0", "3/5", "1,234", "2026-05-03", "3½", "4²"])
def test_parse_number_invalid_cell_error_quotes_cell(cell):
    with pytest.raises(ValueError, match=cell):
        parse_number(cell)
