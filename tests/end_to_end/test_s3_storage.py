"""Hosts that share a database, Redis and an S3 bucket, but no file system."""

import requests

from tests.end_to_end.remote_call import call_in_installation
from tests.support.fixtures import ESSAY
from tests.support.installation import temporary_installation


def test_separate_workers_load_model_from_s3(networked, bucket, tmp_path):
    web = networked
    web.environment |= bucket.environment
    shared_environment = {name: web.environment[name] for name in ("DATABASE_URL", "REDIS_URL")}
    web.run("traitmark", "migrate")
    call_in_installation(web, "create_course_data_with_stored_model")
    web.start_server("traitmark", "serve", f"--port={web.port}")

    for count, name in enumerate(("first", "second"), 1):
        (directory := tmp_path / name).mkdir()
        response = requests.post(
            f"{web.url}/api/v1/assignments/1/submissions/",
            files={"file": ("essay.txt", f"{ESSAY} This is my {name} try.")},
            headers={"Authorization": f"Token {web.credentials['student']['token']}"},
        )
        assert response.status_code == 201
        with temporary_installation(
            directory, TMPDIR=str(directory), **shared_environment, **bucket.environment
        ) as worker_host:
            worker_host.spawn_command("traitmark-worker", "scoring")
            submissions = web.wait_until_scored(1)
        assert [submission["model_version"] for submission in submissions] == [
            (tmp_path / "version").read_text()
        ] * count

    assert len(bucket.list_keys()) == 3 and not list(tmp_path.rglob("home/files"))
