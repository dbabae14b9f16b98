"""A small HTTP server on loopback, for the test platforms. It needs only the standard library."""

import html
import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def bearer(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ")


@dataclass
class Response:
    """An HTTP response. `body` is HTML, JSON data, or an iterator of byte chunks."""

    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def render_auto_post(action, fields):
    inputs = "".join(
        f'<input type="hidden" name="{name}" value="{html.escape(value)}">'
        for name, value in fields.items()
    )
    script = "<script>document.forms[0].submit()</script>"
    return Response(f'<form method="post" action="{html.escape(action)}">{inputs}</form>{script}')


@contextmanager
def run_server(handle_request, tls=None):
    """Serve on loopback and yield the port.

    `handle_request` returns a `Response`, or None to close the connection without one.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            response = handle_request(Request(self.command, self.path, self.headers, body))
            if response is not None:
                with suppress(OSError):
                    self.write_response(response)

        do_POST = do_GET  # noqa: N815

        def write_response(self, response):
            body, content_type = response.body, "text/html; charset=utf-8"
            if isinstance(body, dict | list):
                body, content_type = json.dumps(body), "application/json"
            self.send_response(response.status)
            for name, value in {"Content-Type": content_type, **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [body.encode()] if isinstance(body, str) else body:
                self.wfile.write(chunk)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
