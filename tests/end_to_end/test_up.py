import os
import re
import signal
import socket
import stat

import pytest

from tests.support.fixtures import ESSAY


def test_demo_essays_get_varied_scores(demo):
    assignment = demo.call_api("student", "assignments/")["results"][-1]
    assert (assignment["rubric"], assignment["feedback"]) == ("ellipse", "after_review")
    submissions = demo.wait_until_scored(assignment["id"])
    overall_scores = {
        submission["student_name"]: submission["result"]["overall"] for submission in submissions
    }
    strong_score, weak_score = (
        overall_scores["Sample student 2"],
        overall_scores["Sample student 3"],
    )
    assert len(overall_scores) >= 12 and strong_score - weak_score >= 1.5


def test_api_submit_score_and_release(demo):
    assignment = demo.call_api("student", "assignments/")["results"][-1]["id"]
    submission = demo.call_api("student", f"assignments/{assignment}/submissions/", {"text": ESSAY})
    path = f"submissions/{submission['id']}/"
    demo.wait_until_scored(assignment)
    assert demo.call_api("student", path)["result"] is None
    teacher_result = demo.call_api("teacher", f"{path}release/", {})["result"]
    assert demo.call_api("student", path)["result"]["overall"] == teacher_result["overall"]


def test_demo_credentials_are_printed_and_owner_only(demo):
    assert all(
        credentials["password"] in demo.log.read_text() for credentials in demo.credentials.values()
    )
    for name in ("demo.json", "secret-key", "."):
        assert stat.S_IMODE((demo.home / name).stat().st_mode) & 0o077 == 0


def test_up_first_start_prints_setup_link_and_stops_cleanly(embedded):
    process = embedded.start_services()
    (link,) = re.findall(r"/setup/\S+", embedded.log.read_text())
    assert embedded.request("GET", link)[0] == 200
    assert embedded.request("GET", "/static/core/base.css")[0] == 200
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


def test_up_busy_port_reports_error(embedded):
    with socket.create_server(("127.0.0.1", embedded.port)):
        assert embedded.spawn_command("traitmark", "up", f"--port={embedded.port}").wait() == 1
    assert "Try --port" in embedded.log.read_text()
