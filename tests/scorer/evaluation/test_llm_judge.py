"""Tests of the LLM judge against a mock chat server on loopback. The essays are model-written."""

import csv
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from scorer.cli import app
from scorer.datasets import read_dataset
from scorer.errors import DataError
from scorer.evaluation.llm_client import ChatClient, EndpointError
from scorer.evaluation.llm_judge import LlmJudge, parse_response, select_examples
from scorer.results import Essay

TEXT = "The ferry left before dawn and nobody on the quay waved to it at all."
VALID_RESPONSE = '{"ideas": 3.5, "word_choice": 2}'


class MockChatHandler(BaseHTTPRequestHandler):
    """Serves `server.responses` in order: text, a status, raw bytes, or `None` to disconnect."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(
            {"path": self.path, "key": self.headers["Authorization"], **body}
        )
        status, response = 200, self.server.responses.pop(0)
        if response is None:
            return
        if isinstance(response, int):
            status, response = response, f"refused {self.headers['Authorization']}".encode()
        elif isinstance(response, str):
            response = json.dumps({"choices": [{"message": {"content": response}}]}).encode()
        self.send_response(status)
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(response)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), MockChatHandler) as http_server:
        http_server.url = f"http://127.0.0.1:{http_server.server_port}/v1"
        http_server.requests, http_server.responses = [], []
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        yield http_server
        http_server.shutdown()


@pytest.fixture
def judge(server, custom_rubric):
    return LlmJudge(
        ChatClient(server.url, "small", key="s3cret", retry_delays=(0, 0)), custom_rubric
    )


def write_table(path, scores, prefix):
    with path.open("w", newline="") as file:
        rows = [(f"{TEXT} {prefix}{index}", score, score) for index, score in enumerate(scores)]
        csv.writer(file).writerows([("text", "ideas", "word_choice"), *rows])
    return path


@pytest.mark.parametrize(
    "response",
    [
        VALID_RESPONSE,
        f"Here you are {{as asked}}:\n```json\n{VALID_RESPONSE}\n```",
        '{"scores": {"Ideas": "3.5", "Word choice": 2.0}, "why": "Clear."}',
    ],
)
def test_parse_response_valid_json_returns_scores(custom_rubric, response):
    assert parse_response(custom_rubric, response) == {"ideas": 3.5, "word_choice": 2}


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ("I would give it 3.5 for ideas and 2 for word choice.", "no JSON object"),
        ('{"ideas": 3.5, "word_choice": 2', "no JSON object"),
        pytest.param('{"a":' * 20_000, "no JSON object", id="endless"),
        ('{"ideas": 3.5}', "no score for word_choice"),
        ('{"ideas": 3.7, "word_choice": 2}', "ideas a value that is not on its scale"),
        ('{"ideas": 6, "word_choice": 2}', "not on its scale"),
        ('{"ideas": true, "word_choice": 2}', "not on its scale"),
        ('{"ideas": NaN, "word_choice": 2}', "not on its scale"),
        ('{"ideas": "3 or 4", "word_choice": 2}', "not on its scale"),
        (f'{VALID_RESPONSE} Or rather: {{"ideas": 4}}', "more than one score for ideas"),
    ],
)
def test_parse_response_invalid_scores_raises(custom_rubric, response, message):
    with pytest.raises(ValueError, match=message):
        parse_response(custom_rubric, response)


def test_judge_zero_shot_sends_rubric_prompt_and_essay(server, judge):
    server.responses = [VALID_RESPONSE]
    result = judge.score(Essay(TEXT, id="e1", prompt="Describe a parting."))
    [request] = server.requests
    system_message, user_message = request["messages"]
    assert (request["path"], request["key"]) == ("/v1/chat/completions", "Bearer s3cret")
    assert (request["model"], request["temperature"]) == ("small", 0)
    assert "word_choice: 1 to 5, in steps of 0.5" in system_message["content"]
    assert TEXT in user_message["content"]
    assert "Describe a parting." in user_message["content"]
    assert (result.id, result.overall, result.traits["ideas"].score) == ("e1", 3, 3.5)


@pytest.mark.parametrize(
    ("responses", "codes"),
    [
        ([429, None, VALID_RESPONSE], []),
        ([503, 503, 503], ["no_reply"]),
        ([400], ["no_reply"]),
        ([b"<html>"], ["no_reply"]),
        ([b'{"choices": [{"message": {"content": null}}]}'], ["unusable_reply"]),
    ],
)
def test_judge_retries_only_transient_failures(server, judge, responses, codes):
    server.responses = list(responses)
    result = judge.score(Essay(TEXT))
    assert [advisory.code for advisory in result.advisories] == codes
    assert (bool(result.traits), len(server.requests)) == (not codes, len(responses))


@pytest.mark.parametrize("status", [401, 404, 302])
def test_judge_configuration_error_raises_with_key_redacted(server, judge, status):
    server.responses = [status]
    with pytest.raises(EndpointError, match=rf"status {status}: refused Bearer \[key\]"):
        judge.score(Essay(TEXT))
    assert len(server.requests) == 1


def test_judge_connection_refused_raises_endpoint_error(custom_rubric):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        client = ChatClient(f"http://127.0.0.1:{bound_socket.getsockname()[1]}/v1", "small")
        with pytest.raises(EndpointError, match="could not be reached"):
            LlmJudge(client, custom_rubric).score(Essay(TEXT))


@pytest.mark.parametrize("url", ["", "gpt-4", "file:///nothing", "http://", "http://[:port"])
def test_chat_client_non_http_url_raises(url):
    with pytest.raises(EndpointError, match="must look like"):
        ChatClient(url, "small")


def test_select_examples_spans_scores_and_excludes_evaluated_essays(tmp_path, custom_rubric):
    pool = read_dataset(
        [write_table(tmp_path / "pool.csv", [5, 3, "", 1, 3.5], "n")], custom_rubric
    )
    examples = select_examples(pool, 3, [Essay(f" {TEXT}  n1\r\n")])
    assert [scores["ideas"] for _, scores in examples] == [1, 3.5, 5]
    with pytest.raises(DataError, match="4 examples are needed, and only 3"):
        select_examples(pool, 4, [pool.essays[1]])


def test_evaluate_judge_option_counts_invalid_responses_as_unscored(
    server, custom_rubric, tmp_path
):
    (tmp_path / "story.json").write_text(custom_rubric.model_dump_json())
    data = write_table(tmp_path / "data.csv", [3.5, 1, 2.5], "test")
    pool = write_table(tmp_path / "pool.csv", [2, 4], "pool")
    server.responses = [VALID_RESPONSE, "A lovely essay!", VALID_RESPONSE]
    arguments = [data, "--judge", server.url, "--judge-model", "small", "--constrain"]
    arguments += ["--rubric", tmp_path / "story.json", "--examples", pool, "--shots", 2]
    invocation = CliRunner().invoke(app, ["evaluate", *map(str, arguments), "--format", "json"])

    evaluation = json.loads(invocation.stdout)
    assert (evaluation["model"], evaluation["compared"]) == ("small, 2-shot", 2)
    assert [essay["code"] for essay in evaluation["unscored"]] == ["unusable_reply"]
    assert evaluation["traits"][0]["measures"]["mae"]["value"] == 0.5
    assert "coverage" not in evaluation["traits"][0]["measures"]
    request = server.requests[0]
    example_scores = [
        json.loads(message["content"])
        for message in request["messages"]
        if message["role"] == "assistant"
    ]
    assert [scores["ideas"] for scores in example_scores] == [2, 4]
    schema = request["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["ideas"]["enum"] == custom_rubric.traits[0].scale
