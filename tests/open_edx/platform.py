"""A minimal platform around Open edX's LTI library, run in that library's environment.

The library builds launches, issues and checks access tokens, verifies the tool's signatures, and
validates content items and scores. This module adds only the HTTP routes.
"""

import sys
import traceback

import django
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from django.conf import settings

from tests.support.lms.server import Response, run_server

APPS = ["django.contrib.auth", "django.contrib.contenttypes", "config_models", "lti_consumer"]
settings.configure(PLATFORM_NAME="Open edX", SECRET_KEY="test", INSTALLED_APPS=APPS)
django.setup()

from lti_consumer.data import Lti1p3LaunchData  # noqa: E402
from lti_consumer.lti_1p3.consumer import LtiAdvantageConsumer  # noqa: E402
from lti_consumer.lti_1p3.extensions.rest_framework import serializers  # noqa: E402
from lti_consumer.models import LtiAgsScore  # noqa: E402

SCOPE = "https://purl.imsglobal.org/spec/lti-ags/scope/"
PEM = rsa.generate_private_key(65537, 2048).private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
)


class OpenEdx:
    def __init__(self, tool_url):
        self.tool_url, self.url, self.content_item, self.scores_by_user = tool_url, None, {}, {}

    def build_consumer(self):
        launch_url = f"{self.tool_url}/lti/launch/"
        consumer = LtiAdvantageConsumer(
            iss=self.url,
            lti_oidc_url=f"{self.tool_url}/lti/login/",
            lti_launch_url=launch_url,
            client_id="block",
            deployment_id="1",
            rsa_key=PEM.decode(),
            rsa_key_id="edx",
            redirect_uris=[launch_url],
            tool_keyset_url=f"{self.tool_url}/lti/jwks/",
        )
        consumer.enable_ags(f"{self.url}/items", f"{self.url}/items/1")
        consumer.enable_deep_linking(launch_url, f"{self.url}/linked")
        return consumer

    def handle_request(self, request):
        try:
            return Response(getattr(self, f"on_{request.path.rpartition('/')[2]}")(request))
        except Exception:
            traceback.print_exc()
            return Response(traceback.format_exc(), 400)

    def on_keys(self, request):
        return self.build_consumer().get_public_keyset()

    def on_start(self, request):
        role, message_type = request.query["role"], request.query["kind"]
        data = Lti1p3LaunchData(role, role, "block", "unit-1", message_type=message_type)
        return {"login": self.build_consumer().prepare_preflight_url(data)}

    def on_auth(self, request):
        consumer, role = self.build_consumer(), request.query["login_hint"]
        consumer.set_user_data(role, role)
        consumer.set_resource_link_claim("unit-1")
        consumer.set_context_claim("course-v1:School+W9+1", context_title="Writing 9")
        consumer.set_dl_content_launch_parameters(
            self.content_item.get("url"), self.content_item.get("custom")
        )
        return consumer.generate_launch_request(request.query)

    def on_linked(self, request):
        (content_item,) = self.build_consumer().check_and_decode_deep_linking_token(
            request.form["JWT"]
        )
        serializer = serializers.LtiDlLtiResourceLinkSerializer(data=content_item)
        serializer.is_valid(raise_exception=True)
        self.content_item = serializer.validated_data
        return serializer.data

    def on_token(self, request):
        return self.build_consumer().access_token(request.form)

    def on_scores(self, request):
        assert self.build_consumer().check_token(request.bearer, [f"{SCOPE}score"])
        user = request.json["userId"]
        score = serializers.LtiAgsScoreSerializer(self.scores_by_user.get(user), data=request.json)
        score.is_valid(raise_exception=True)
        self.scores_by_user[user] = LtiAgsScore(**score.validated_data)
        return {}

    def on_results(self, request):
        """List every user with a score, ignoring the `user_id` filter as Open edX does."""
        assert self.build_consumer().check_token(request.bearer, [f"{SCOPE}result.readonly"])
        return [
            {"userId": user, "resultScore": score.score_given, "resultMaximum": score.score_maximum}
            for user, score in self.scores_by_user.items()
            if score.score_given is not None
        ]

    def on_gradebook(self, request):
        return {
            user: serializers.LtiAgsScoreSerializer(score).data
            for user, score in self.scores_by_user.items()
        }


if __name__ == "__main__":
    platform = OpenEdx(sys.argv[1])
    with run_server(platform.handle_request) as port:
        platform.url = f"http://127.0.0.1:{port}"
        print(platform.url, flush=True)
        sys.stdin.read()
