from scorer.documents import Problem, Row, essay_from_row, read_essays
from scorer.results import Essay


def test_essay_from_row_maps_text_id_and_prompt():
    row = Row(7, {"text_id": " 007 ", "full_text": " Words.\n", "question": "Why?"})
    assert essay_from_row(row) == Essay(" Words.\n", id="007", prompt="Why?")
    assert essay_from_row(Row(7, {"essay": "Words."})).id == "7"


def test_read_essays_mixed_directory_yields_essays_and_problems(
    tmp_path, zip_factory, file_loader, essay_text
):
    (tmp_path / "a.docx").write_bytes(file_loader("tracked.docx"))
    (tmp_path / "b.zip").write_bytes(
        zip_factory({"x.doc": file_loader("old.doc"), "y.txt": "Zipped."})
    )
    (tmp_path / "c.csv").write_text("id,text\ne1,Yes, no\ne2,Listed.\n")
    (tmp_path / ".DS_Store").write_text("x")
    entries = list(read_essays([tmp_path]))
    assert [entry for entry in entries if isinstance(entry, Essay)] == [
        Essay(essay_text, id="a.docx"),
        Essay("Zipped.", id="y.txt"),
        Essay("Listed.", id="e2"),
    ]
    assert [entry.location for entry in entries if isinstance(entry, Problem)] == [
        f"{tmp_path}/b.zip/x.doc",
        f"{tmp_path}/c.csv, row 2",
    ]


def test_read_essays_empty_inputs_yield_problems(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "header.csv").write_text("id,text\n")
    missing_file_problem, empty_directory_problem, header_only_problem = read_essays(
        tmp_path / name for name in ["x.txt", "empty", "header.csv"]
    )
    assert "No such file" in missing_file_problem.message
    assert "no files" in empty_directory_problem.message
    assert "no essays" in header_only_problem.message
