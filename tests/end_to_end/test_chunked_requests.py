import json
from contextlib import closing, suppress
from http.client import HTTPConnection

CREATE_USER_SCRIPT = """
from grading.accounts.tokens import issue_token
open("token", "w").write(issue_token(User.objects.create_superuser("admin")))
"""


def post_chunks(installation, chunks):
    headers = {
        "Authorization": f"Token {(installation.directory / 'token').read_text()}",
        "Content-Type": "application/json",
    }
    with closing(HTTPConnection("127.0.0.1", installation.port, timeout=120)) as connection:
        # An iterator is sent chunked. The server may respond before it has read all of it.
        with suppress(ConnectionError):
            connection.request("POST", "/api/v1/courses/", iter(chunks), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def test_gunicorn_chunked_json_is_read_up_to_the_limit(embedded):
    embedded.run("traitmark", "migrate")
    embedded.run("traitmark", "shell", "-c", CREATE_USER_SCRIPT)
    embedded.start_server("traitmark", "serve", f"--port={embedded.port}")
    for padding_size in (1, 200_000):
        status, body = post_chunks(embedded, [b'{"title":', b" " * padding_size, b'"Chunked"}'])
        assert (status, body["title"]) == (201, "Chunked")
    status, body = post_chunks(embedded, [b" " * 2**20] * 12)
    assert (status, body["code"]) == (413, "too_large")
