"""The table options of the command line."""

import json

import pytest
from typer.testing import CliRunner

from scorer.cli import app

ESSAY = "Libraries lend more than books: they offer warmth, quiet and help to anyone who walks in."


@pytest.fixture
def run_command(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(f'Who,Answer,G\nZoë,"{ESSAY}",4\n'.encode("mac_roman"))
    return lambda command, *options: CliRunner().invoke(app, [command, str(path), *options])


def test_score_legacy_encoding_lists_candidate_decodings(run_command):
    result = run_command("score")
    assert result.exit_code == 1 and "macintosh: Zoë" in result.stderr


@pytest.mark.parametrize("options", [("--column", "Who"), ("--encoding", "hex")])
def test_score_malformed_option_is_a_usage_error(run_command, options):
    assert run_command("score", *options).exit_code == 2


def test_score_options_select_the_encoding_and_column(run_command):
    options = ("--encoding", "macintosh", "--column", "id=Who", "--format", "jsonl")
    assert json.loads(run_command("score", *options).stdout)["id"] == "Zoë"


def test_evaluate_column_option_maps_a_trait(run_command):
    options = ("--encoding", "macintosh", "--column", "grammar=G", "--format", "json")
    assert json.loads(run_command("evaluate", *options).stdout)["compared"] == 1
