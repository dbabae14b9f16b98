"""Tests of column mapping. All tables are model-written, with fictitious names."""

import gzip

import pytest

from scorer.datasets import read_dataset
from scorer.documents import TableOptions, read_essays, read_table, workbooks
from scorer.documents.column_mapping import read_mapped_table
from scorer.documents.column_roles import ESSAY_ROLES, PERSON_ROLES, SECTION
from scorer.documents.person_rows import Person
from scorer.documents.table_layout import ChoiceRequiredError
from scorer.errors import DataError, DocumentError
from scorer.rubrics import Rubric, Trait
from tests.scorer.documents.workbook_builder import build_workbook

ESSAY = "Schools should start later because students need more sleep than they get. " * 6
SENTENCE = "I would like some more time for the next essay if that is possible."
EXPECTED_PERSON = Person("Maria Lopez", email="m@example.edu")


def map_table(content, roles=ESSAY_ROLES, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_mapped_table(data, "table.csv", roles, TableOptions(**options))


def read_students(content, **options):
    table = map_table(content, (*PERSON_ROLES, SECTION), **options)
    assert not table.problems
    return [table.get_person(row) for row in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        "Parent Email,Pupil's name,Pupil e-mail\np@example.edu,Maria Lopez,m@example.edu",
        "Name (First),Name (Last),Email (parent),Email\nMaria,Lopez,p@example.edu,m@example.edu",
        "Preferred Forename,Legal Forename,Legal Surname,Email\nMia,Maria,Lopez,m@example.edu",
        "Students.First_Name,Students.Last_Name,StudentEmail\nMaria,Lopez,m@example.edu",
        "ID,Email,Name,What is your full name?,Adresse\n1,,,Maria Lopez,m@example.edu",
        "School name,Student,Mail\nHill School,Maria Lopez,mailto:m@example.edu",
        "Student,Full Name\nm@example.edu,Maria Lopez",
        "Name,Email\n1. Maria Lopez,m@example.edu",
        "Name\nMaria Lopez <m@example.edu>",
        "Vorname;Name;E-Mail-Adresse\nMaria;Lopez;m@example.edu",
        "Class:,7A\nTeacher:,Ms Hill\n\nName,Email\nMaria Lopez,m@example.edu",
        "Name,Email,Essay 1,Essay 1\nMaria Lopez,m@example.edu,80,90",
    ],
)
def test_mapper_varied_headers_find_the_student(content):
    assert read_students(content) == [EXPECTED_PERSON]


@pytest.mark.parametrize(
    "label",
    [
        "Class average,,71",
        "    Points Possible,,100",
        "Total,2,",
        "TOTAL STUDENTS 2,,",
        "2 students,,",
        "Period 3 English,,",
        "English average,,",
        "Teacher: Ms Hill,,",
        "Printed on Friday,,",
        "Max points,,100",
        "Standard deviation,,4",
        "Page 1 of 2,,",
        '"Student, Test",,',
        "NAME,EMAIL,",
        ",,Manual Posting",
    ],
)
def test_mapper_label_row_is_not_a_person(label):
    assert read_students(f"Name,Email,Quiz\n{label}\nMaria Lopez,m@example.edu,7\n{label}") == [
        EXPECTED_PERSON
    ]


def test_mapper_names_that_resemble_labels_are_people():
    names = ["Max", "Mark Page", "Akira Date", "Na", "Student 1", "Min Low", "Jo Block"]
    names += ["12 Jo Hill", "Rui Vale (ID: 4)"]
    assert [person.name for person in read_students("\n".join(["Name", *names]))] == names


def test_mapper_unknown_label_above_complete_rows_is_not_a_person():
    content = "Last name,First name,Email,Quiz\nFecha,,,3-Oct\nLopez,Maria,m@example.edu,7"
    assert read_students(content) == [EXPECTED_PERSON]


def test_mapper_second_block_with_reordered_header_is_read():
    content = "Blue\nName,Email\nJo Hill,\n\nRed\nEmail,Name\nm@example.edu,Maria Lopez"
    assert read_students(content) == [Person("Jo Hill"), EXPECTED_PERSON]


@pytest.mark.parametrize(
    ("header", "first_row", "second_row"),
    [
        ("Text,Essay", "Romeo and Juliet,{}", "Macbeth,{}"),
        ("Essay,Body", "My title,{}", "Another title,{}"),
        ("Text,Essay", f"A passage. {ESSAY},{{}}", f"A passage. {ESSAY},{{}}"),
        ("Essay feedback,Response", f"{ESSAY}1,{{}}", f"{ESSAY}2,{{}}"),
        ("Question 1,Response 1,Right answer 1", f"{SENTENCE},{{}},-", f"{SENTENCE},{{}},-"),
        ("Anything else to tell me?,Should school start later?", f"{SENTENCE},{{}}", ",{}"),
        ("Type,Answer", "Essay,{}", "Essay,{}"),
        ("Essay,", "80,{}", "90,{}"),
    ],
)
def test_mapper_several_text_columns_selects_the_essays(header, first_row, second_row):
    texts = [f"{ESSAY}One.", f"{ESSAY}Two."]
    table = map_table("\n".join([header, first_row.format(texts[0]), second_row.format(texts[1])]))
    assert [table.get_essay(row).text for row in table.rows] == texts


def test_mapper_two_essay_columns_require_a_choice():
    content = f"Question 1,Response 1,Question 2,Response 2\nWhy?,{ESSAY}1,How?,{ESSAY}2"
    with pytest.raises(ChoiceRequiredError, match="“Response 1” or “Response 2”"):
        map_table(content)
    table = map_table(content, columns={"text": "response 2"})
    essay = table.get_essay(table.rows[0])
    assert (essay.text, essay.prompt) == (f"{ESSAY}2", "How?")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Name,Essay\nMaria,80", {}, "no column 'text'"),
        ("text\nWords", {"columns": {"text": "Answer"}}, "no column 'Answer'"),
        ("text\nWords", {"columns": {"colour": "text"}}, "roles are: text, prompt, id"),
        ("text\nWords", {"header_row": 9}, "can't be row 9"),
        ("text\nWords", {"encoding": "unicode_escape"}, "not an encoding"),
    ],
)
def test_mapper_invalid_input_raises(content, options, message):
    with pytest.raises(DocumentError, match=message):
        map_table(content, **options)


def test_mapper_table_without_header_keeps_its_first_row():
    assert [row.number for row in map_table(f"1,{ESSAY}1\n2,{ESSAY}2").rows] == [1, 2]


def test_mapper_workbook_selects_essay_sheet_or_raises_choice_required():
    sheets = {"List": [["id"], ["1"]], "A": [["Essay"], ["One"]]}
    assert map_table(build_workbook(sheets)).layout.sheet == "A"
    data = build_workbook(sheets | {"B": [["Essay"], ["Two"]]})
    with pytest.raises(ChoiceRequiredError, match="A, B"):
        map_table(data)
    assert map_table(data, sheet="B").rows[0].cells == {"essay": "Two"}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("José Muñoz", "macintosh"),
        ("José Muñoz", "windows-1252"),
        ("Łucja Żółć", "windows-1250"),
        ("Şule Yıldız", "windows-1254"),
        ("Иван Петров", "windows-1251"),
        ("王小明", "gb18030"),
        ("佐藤 ソラ", "cp932"),
    ],
)
def test_encoding_legacy_table_raises_choice_required_with_samples(name, encoding):
    data = f"Name\rJo Hill\r{name}\r".encode(encoding)
    with pytest.raises(ChoiceRequiredError, match="row 3") as error:
        read_students(data)
    assert error.value.layout.encoding_samples[encoding] == [name]
    assert f"{encoding}: {name}" in str(error.value)
    assert read_students(data, encoding=encoding)[1].name == name


def test_encoding_option_is_ignored_for_unicode_table():
    assert read_students("Name\nJosé", encoding="macintosh") == [Person("José")]


def test_encoding_accidental_utf8_cell_is_not_reported_as_mixed():
    names = ["陆伟", "王小明", "李华"]
    data = "\n".join(["Name", *names]).encode("gb18030")
    assert names[0].encode("gb18030").decode() != names[0]
    assert [person.name for person in read_students(data, encoding="gbk")] == names


@pytest.mark.parametrize("encoding", ["", "cp1252"])
def test_encoding_mixed_table_names_the_rows(encoding):
    data = 'text\n"Two\nlines, café"\n'.encode() + "René\nZoë\n".encode("cp1252")
    with pytest.raises(DocumentError, match="row 2 is in UTF-8, but row 3 is not"):
        read_table(data, "table.csv", encoding=encoding)


def test_workbook_repeated_long_string_is_refused_before_loading(monkeypatch):
    monkeypatch.setattr(workbooks, "calamine", None)
    with pytest.raises(DocumentError, match="filled down"):
        map_table(build_workbook({"A": [["Essay"], *[[ESSAY * 60]] * 1_000]}))


def test_workbook_large_sparse_rectangle_is_refused_before_loading(monkeypatch):
    monkeypatch.setattr(workbooks, "calamine", None)
    with pytest.raises(DocumentError, match="expands to more"):
        map_table(build_workbook({"A": [["Essay"] * 26, *[[]] * 60_000, ["Words"]]}))


def test_gzip_extreme_ratio_is_refused():
    with pytest.raises(DocumentError, match="expands to more"):
        map_table(gzip.compress(b"text\n" + b"a" * 12_000_000))


def test_read_essays_options_are_applied(tmp_path):
    (path := tmp_path / "table.csv").write_bytes("Ref,A,B\nr1,No,Café\n".encode("mac_roman"))
    (essay,) = read_essays([path], TableOptions({"text": "B", "id": "Ref"}, "macintosh"))
    assert (essay.id, essay.text) == ("r1", "Café")


def test_read_dataset_maps_traits_by_header_or_option(tmp_path):
    traits = [Trait(name=name, min=0, max=6, step=1) for name in ("content", "style")]
    rubric = Rubric(name="custom", traits=traits)
    (path := tmp_path / "table.csv").write_text(f"Content,Content score (0-6),S\n{ESSAY},4,2\n")
    with pytest.raises(DataError, match="no column 'style'"):
        read_dataset([path], rubric)
    dataset = read_dataset([path], rubric, options=TableOptions({"style": "S"}))
    assert (dataset.essays[0].text, dataset.scores.tolist()) == (ESSAY, [[4, 2]])
