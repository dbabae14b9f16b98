"""With PostgreSQL, Redis and real workers, each essay gets one result, equal to the CLI's."""

import csv
import gzip
import itertools
import json
import subprocess
import sys

import psycopg
import pytest

DEMO_ESSAY_COUNT = 52
ESSAY_COUNT = 20


@pytest.fixture
def database(networked):
    with psycopg.connect(networked.environment["DATABASE_URL"], autocommit=True) as connection:
        yield connection


def count_results_per_submission(database):
    """Count only results with a job, which excludes the predictions of fitted models."""
    query = """SELECT count(result.id) FROM submissions_submission AS essay
        LEFT JOIN submissions_result AS result ON result.submission_id = essay.id
        AND result.job_id IS NOT NULL
        GROUP BY essay.id"""
    return [count for (count,) in database.execute(query)]


def test_service_results_match_cli_results(data_dir, networked, database, tmp_path):
    with gzip.open(data_dir / "ellipse/test.csv.gz", "rt", newline="") as file:
        texts = [row["full_text"] for row in itertools.islice(csv.DictReader(file), ESSAY_COUNT)]
    networked.start_services("--demo")
    assignment_data = {"course": 1, "title": "Test set", "rubric": "ellipse"}
    assignment_id = networked.call_api("teacher", "assignments/", assignment_data)["id"]
    for text in texts:
        networked.call_api("student", f"assignments/{assignment_id}/submissions/", {"text": text})
    service_results = [
        submission["result"] for submission in networked.wait_until_scored(assignment_id)
    ]
    submission_id = networked.call_api("student", f"assignments/{assignment_id}/submissions/")[
        "results"
    ][0]["id"]
    networked.call_api("teacher", f"submissions/{submission_id}/release/", {})
    assert networked.call_api("student", f"submissions/{submission_id}/")["grade"]["points"] >= 50
    networked.wait_until_scored(1)
    networked.wait_until_scored(2)
    assert count_results_per_submission(database) == [1] * (DEMO_ESSAY_COUNT + ESSAY_COUNT)

    csv_path = tmp_path / "essays.csv"
    with csv_path.open("w", newline="") as file:
        csv.writer(file).writerows([["text"], *([text] for text in texts)])
    output = subprocess.check_output(
        [sys.executable, "-m", "scorer", "score", csv_path, "--format=jsonl"], timeout=1800
    )
    for actual, line in zip(service_results, output.splitlines(), strict=True):
        expected = json.loads(line)
        assert (actual["overall"], actual["marks"]) == (expected["overall"], expected["marks"])
        assert actual["traits"].keys() == expected["traits"].keys()
        for name, trait in expected["traits"].items():
            assert actual["traits"][name]["score"] == trait["score"]
            assert actual["traits"][name]["estimate"] == pytest.approx(trait["estimate"], abs=0.005)
