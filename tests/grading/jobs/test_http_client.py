"""Validation of outbound requests. These tests connect only to their own loopback server."""

import itertools
import socket
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from grading.jobs.outbox import http_client
from grading.jobs.outbox.exceptions import PermanentDeliveryError, RetryableDeliveryError
from tests.support.lms.platform import get_private_key
from tests.support.lms.server import Response, run_server


@pytest.fixture
def mock_dns(monkeypatch):
    """A function that stubs DNS results. Connection attempts are recorded and never made."""
    attempts = []

    def record_attempt(address, timeout):
        attempts.append(address)
        raise ConnectionRefusedError

    def resolve_to(*addresses):
        address_info = [(0, 0, 0, "", (address, 0)) for address in addresses]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: address_info)
        return attempts

    monkeypatch.setattr(socket, "create_connection", record_attempt)
    return resolve_to


def send_get(port, scheme="http", host="127.0.0.1"):
    return http_client.send_request("GET", f"{scheme}://{host}:{port}/A?b=C", allow_private=True)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "192.168.0.1", "100.64.0.1", "::1", "fd00::1"),
        *("::ffff:10.1.2.3", "64:ff9b::10.1.2.3", "2002:a01:203::"),
    ],
)
def test_send_request_private_address_requires_allow_private(mock_dns, address):
    attempts = mock_dns("1.2.3.4", address)
    with pytest.raises(PermanentDeliveryError, match="private network"):
        http_client.send_request("GET", "https://lms.example/", allow_private=False)
    assert attempts == []
    with pytest.raises(RetryableDeliveryError):
        http_client.send_request("GET", "https://lms.example/", allow_private=True)
    assert attempts == [("1.2.3.4", 443), (address, 443)]


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://lms.example/", "169.254.1.1"),
        ("https://lms.example/", "fe80::1"),
        ("https://lms.example/", "0.0.0.0"),
        ("http://lms.example/", "1.2.3.4"),
        ("file:///notes.txt", "1.2.3.4"),
        ("https://user@lms.example/", "1.2.3.4"),
        ("https://lms.example:port/", "1.2.3.4"),
        ("https://lms.example/a\r\nb", "1.2.3.4"),
    ],
)
def test_send_request_disallowed_url_never_connects(mock_dns, url, address):
    attempts = mock_dns(address)
    with pytest.raises(PermanentDeliveryError):
        http_client.send_request("GET", url, allow_private=True)
    assert attempts == []


def test_send_request_does_not_follow_redirect():
    requested_targets = []

    def respond_with_redirect(request):
        requested_targets.append(request.target)
        return Response("", 302, {"Location": "/elsewhere"})

    with run_server(respond_with_redirect) as port:
        assert send_get(port).status == 302
    assert requested_targets == ["/A?b=C"]


def test_send_request_oversized_response_raises():
    endless_response = Response(itertools.repeat(b"x" * 2**16))
    with (
        run_server(lambda request: endless_response) as port,
        pytest.raises(PermanentDeliveryError, match="too large"),
    ):
        send_get(port)


def test_send_request_slow_response_times_out(monkeypatch):
    monkeypatch.setattr(http_client, "TIMEOUT_SECONDS", 0.5)
    slow_response = Response(time.sleep(0.01) or b"x" for _ in itertools.count())
    with (
        run_server(lambda request: slow_response) as port,
        pytest.raises(RetryableDeliveryError, match="in time") as exc_info,
    ):
        send_get(port)
    assert exc_info.value.is_possibly_delivered and exc_info.value.backoff_seconds


def write_certificate(tmp_path):
    """Write a self-signed localhost certificate and its key to a file, and return its path."""
    key, now = get_private_key("first"), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    validity = timedelta(days=1)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - validity, now + validity
    )
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    (file := tmp_path / "localhost.pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return file


def test_send_request_https_verifies_certificate_and_hostname(tmp_path, monkeypatch):
    file = write_certificate(tmp_path)
    tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls_context.load_cert_chain(file)
    with run_server(lambda request: Response(request.headers["Host"]), tls_context) as port:
        with pytest.raises(RetryableDeliveryError, match="certificate"):
            send_get(port, "https", "localhost")
        monkeypatch.setattr(
            http_client, "_get_tls_context", lambda: ssl.create_default_context(cafile=file)
        )
        assert send_get(port, "https", "localhost").body == f"localhost:{port}".encode()
        with pytest.raises(RetryableDeliveryError, match="certificate"):
            send_get(port, "https")
