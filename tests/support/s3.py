"""moto's S3 server on a free loopback port."""

import pytest

KEY_ID, SECRET_ACCESS_KEY = "test-key-id", "test-secret-of-the-bucket"


class Bucket:
    def __init__(self):
        import boto3
        from botocore.config import Config
        from moto.server import ThreadedMotoServer

        self.server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        self.server.start()
        port = self.server.get_host_and_port()[1]
        endpoint_url, self.name = f"http://127.0.0.1:{port}", f"essays-{port}"
        self.client = boto3.session.Session(
            KEY_ID, SECRET_ACCESS_KEY, region_name="us-east-1"
        ).client("s3", endpoint_url=endpoint_url, config=Config(defaults_mode="legacy"))
        self.client.create_bucket(Bucket=self.name)
        self.environment = {
            "TRAITMARK_S3_URL": f"{endpoint_url}/{self.name}/school",
            "TRAITMARK_S3_KEY_ID": KEY_ID,
            "TRAITMARK_S3_SECRET": SECRET_ACCESS_KEY,
        }

    def list_keys(self):
        response = self.client.list_objects_v2(Bucket=self.name)
        return [s3_object["Key"] for s3_object in response.get("Contents", [])]


@pytest.fixture
def bucket(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    bucket = Bucket()
    yield bucket
    bucket.server.stop()
