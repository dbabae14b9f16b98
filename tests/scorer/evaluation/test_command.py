"""`evaluate` with the bundled model. The essays and their scores are model-written."""

import csv
import json

import pytest
from typer.testing import CliRunner

import scorer
from scorer.cli import app

ESSAYS = [
    "Libraries lend more than books: they offer warmth, quiet and help to anyone who walks in.",
    "the libary is good becuse have many book and i go whit my brother evry weeks for read",
    "Too short.",
]


@pytest.fixture
def table_path(tmp_path):
    rows = zip("abc", ESSAYS, [4.5, 1.5, 1], [4, 2, 1], "xyz", strict=True)
    with (tmp_path / "marks.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text", "Grammar", "Second", "class"), *rows])
    return tmp_path / "marks.csv"


def invoke_evaluate(*arguments):
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], env={"COLUMNS": "200"})


def test_evaluate_json_format_reports_mae_of_estimates(table_path):
    evaluation = json.loads(invoke_evaluate(table_path, "--format", "json").stdout)
    high_estimate, low_estimate = (
        result.traits["grammar"].estimate for result in scorer.load().score(ESSAYS[:2])
    )
    [grammar_metrics] = evaluation["traits"]
    expected = (abs(high_estimate - 4.5) + abs(low_estimate - 1.5)) / 2
    assert grammar_metrics["measures"]["mae"]["value"] == pytest.approx(expected, abs=0.005)
    assert [(essay["id"], essay["code"]) for essay in evaluation["unscored"]] == [
        ("c", "too_short")
    ]


def test_evaluate_report_option_prints_tables_and_writes_html(table_path, tmp_path):
    report = tmp_path / "report.html"
    invocation = invoke_evaluate(
        table_path, "--group", "class", "--raters", "grammar=grammar,second", "--report", report
    )
    assert invocation.exit_code == 0
    for expected in ("Compared 2 of 3 essays", "class: (groups under 10)", "rater with rater"):
        assert expected in invocation.stdout
    assert "marks.csv" in report.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--raters", "second"], "Give two columns"),
        (["--report", "missing/report.html"], "no folder missing"),
        (["--report", "marks.csv"], "overwrite the data"),
        (["--judge-model", "small"], "need its address"),
    ],
)
def test_evaluate_invalid_options_exits_with_message(table_path, monkeypatch, options, message):
    monkeypatch.chdir(table_path.parent)
    invocation = invoke_evaluate(table_path, *options)
    assert invocation.exit_code == 2
    assert message in invocation.stderr
