import socket
from contextlib import closing

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from grading import settings_utils
from tests.support.fixtures import ESSAY


@pytest.fixture
def s3_storage(bucket, settings, monkeypatch):
    for name, value in bucket.environment.items():
        monkeypatch.setenv(name, value)
    settings.STORAGES = {**settings.STORAGES, "default": settings_utils.get_storage_settings()}


def upload_essay(client, assignment):
    file = ContentFile(ESSAY.encode(), "essay.txt")
    return client.post(f"/api/v1/assignments/{assignment.pk}/submissions/", {"file": file})


def test_s3_upload_round_trips(s3_storage, bucket, api_client, assignment, student):
    submission = upload_essay(api_client(student), assignment).json()
    (key,) = bucket.list_keys()
    assert key.startswith("school/originals/")
    url = f"/api/v1/submissions/{submission['id']}/original/"
    assert api_client(student).get(url).getvalue() == ESSAY.encode()
    bucket.client.delete_object(Bucket=bucket.name, Key=key)
    assert api_client(student).get(url).status_code == 404


def test_s3_upload_missing_bucket_returns_503_and_saves_nothing(
    s3_storage, bucket, api_client, assignment, student
):
    bucket.client.delete_bucket(Bucket=bucket.name)
    response = upload_essay(api_client(student), assignment)
    assert (response.status_code, response.json()["code"]) == (503, "unavailable")
    assert not assignment.submissions.exists()


def test_s3_storage_never_queries_metadata_service(s3_storage, monkeypatch):
    with closing(socket.create_server(("127.0.0.1", 0))) as mock_server:
        url = f"http://127.0.0.1:{mock_server.getsockname()[1]}"
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", url)
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", url)
        monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        assert default_storage.exists(default_storage.save("note", ContentFile(b"kept")))
        mock_server.setblocking(False)
        with pytest.raises(BlockingIOError):
            mock_server.accept()


@pytest.mark.parametrize(
    ("url", "secret", "message"),
    [
        ("http://127.0.0.1/essays", "", "TRAITMARK_S3_SECRET"),
        ("http://127.0.0.1", "secret", "must look like"),
        ("s3://essays", "secret", "must look like"),
        ("http://id:secret@127.0.0.1/essays", "secret", "must look like"),
    ],
)
def test_storage_settings_invalid_s3_config_raises(monkeypatch, url, secret, message):
    monkeypatch.setenv("TRAITMARK_S3_URL", url)
    monkeypatch.setenv("TRAITMARK_S3_KEY_ID", "id")
    monkeypatch.setenv("TRAITMARK_S3_SECRET", secret)
    with pytest.raises(ImproperlyConfigured, match=message):
        settings_utils.get_storage_settings()
