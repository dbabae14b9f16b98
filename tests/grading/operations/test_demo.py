from django.contrib.auth import authenticate

from grading.operations.demo.services import install_demo
from grading.submissions.models import Submission


def test_install_demo_is_idempotent_and_replaces_lost_credentials(db, settings, tmp_path):
    settings.HOME = tmp_path
    first_credentials = install_demo()
    assert install_demo() == first_credentials
    (tmp_path / "demo.json").unlink()
    second_credentials = install_demo()
    assert authenticate(**second_credentials["teacher"]) and not authenticate(
        **first_credentials["teacher"]
    )
    assert Submission.objects.count() == 12 + 40
