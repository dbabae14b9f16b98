"""A simulated LTI platform, whose behavior depends on its `Vendor`."""

import itertools
import secrets
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from urllib.parse import urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.lms import pages
from tests.support.lms.server import Response, render_auto_post
from tests.support.lms.vendors import GradebookEntry, LineItem

LTI_PREFIX = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING_PREFIX = "https://purl.imsglobal.org/spec/lti-dl/claim/"
AGS_PREFIX = "https://purl.imsglobal.org/spec/lti-ags/"
NRPS_PREFIX = "https://purl.imsglobal.org/spec/lti-nrps/"
TOOL_CONFIGURATION_CLAIM = "https://purl.imsglobal.org/spec/lti-tool-configuration"
ROLE_PREFIX = "http://purl.imsglobal.org/vocab/lis/v2/membership#"
SCOPES = ["score", "result.readonly", "lineitem", "lineitem.readonly"]
LOST_RESPONSE = "the reply is lost after the request has had its effect"


@cache
def get_private_key(kid):
    return rsa.generate_private_key(65537, 2048)


def sign_claims(claims, key_name, kid):
    return jwt.encode(
        claims, jwt.Key.load(get_private_key(key_name), "RS256"), "RS256", {"kid": kid}
    )


@dataclass
class Link:
    id: str
    course: str
    custom_parameters: dict = field(default_factory=dict)
    line_item: LineItem | None = None
    history: list = field(default_factory=list)
    content_item: dict = field(default_factory=dict)
    title: str = ""


class Platform:
    def __init__(self, vendor, client_id, get_tool_jwks):
        self.vendor, self.client_id, self.get_tool_jwks = vendor, client_id, get_tool_jwks
        self.url = self.tool_url = self.registration_request = None
        self.kid, self.deployment = "first", "1"
        self.scopes = list(SCOPES)
        self.rosters, self.line_items_by_course, self.links = {}, {}, {}
        self.dates, self.tokens, self.hints, self.course_history = {}, {}, {}, {}
        self.requests = []
        self.inject_fault = lambda request: None
        """Returns a substitute `Response`, `LOST_RESPONSE`, or None for no fault."""
        self.link_ids, self.lock = itertools.count(1), threading.Lock()

    @property
    def issuer(self):
        return self.vendor.issuer or self.url

    # User actions

    def enroll_user(self, subject, role="Learner", course="1"):
        self.rosters.setdefault(course, {})[subject] = role

    def add_line_item(self, course, line_item):
        self.line_items_by_course.setdefault(course, []).append(line_item)
        return line_item

    def add_link(self, course="1", custom_parameters=None, maximum=None, **details):
        link = Link(str(next(self.link_ids)), course, custom_parameters or {}, **details)
        if maximum:
            link.line_item = self.add_line_item(course, LineItem(maximum, link.id))
        self.links[link.id] = link
        return link

    def copy_link(self, link, course):
        history = [link.id, *link.history]
        if course != link.course:
            self.course_history[course] = [link.course, *self.course_history.get(link.course, [])]
        maximum = link.line_item.maximum
        return self.add_link(
            course, link.custom_parameters, maximum, history=history, title=link.title
        )

    def receive_deep_link(self, token):
        claims = self.decode_tool_jwt(token, self.issuer)
        assert claims[f"{LTI_PREFIX}message_type"] == "LtiDeepLinkingResponse" and claims["nonce"]
        assert claims[f"{LTI_PREFIX}deployment_id"] == self.deployment
        for content_item in claims[f"{DEEP_LINKING_PREFIX}content_items"]:
            maximum = content_item.get("lineItem", {}).get("scoreMaximum")
            assert not (self.vendor.requires_integer_maximum and maximum and maximum % 1)
            course = claims[f"{DEEP_LINKING_PREFIX}data"]
            return self.add_link(
                course,
                content_item["custom"],
                maximum,
                content_item=content_item,
                title=content_item["title"],
            )
        return None

    def queue_faults(self, path_suffix, *faults):
        """Apply `faults`, one each, to the next requests whose path ends with `path_suffix`."""
        remaining_faults = list(faults)
        self.inject_fault = lambda request: (
            remaining_faults.pop(0)
            if remaining_faults and request.path.endswith(path_suffix)
            else None
        )

    # Launches

    def build_login_fields(self, subject, link=None, course="1"):
        hint = secrets.token_hex(8)
        self.hints[hint] = (subject, link, link.course if link else course)
        fields = {
            "iss": self.issuer,
            "client_id": self.client_id,
            "login_hint": subject,
            "lti_message_hint": hint,
            "target_link_uri": f"{self.tool_url}/lti/launch/",
            self.vendor.deployment_parameter: self.deployment,
        }
        if self.vendor.sends_storage_target:
            fields["lti_storage_target"] = self.vendor.storage_frame
        return fields

    def build_claims(self, params):
        """Return the claims for an authentication request: Deep Linking if it has no link."""
        assert params["client_id"] == self.client_id and params["prompt"] == "none"
        assert (params["scope"], params["response_type"]) == ("openid", "id_token")
        assert params["redirect_uri"] == f"{self.tool_url}/lti/launch/"
        subject, link, course = self.hints.pop(params["lti_message_hint"])
        assert params["login_hint"] == subject and params["response_mode"] == "form_post"
        now, course_url = (
            int(time.time()) + self.vendor.clock_skew_seconds,
            f"{self.url}/courses/{course}",
        )
        claims = {
            **{"iss": self.issuer, "aud": self.client_id, "sub": subject, "name": subject.title()},
            **{"iat": now, "nbf": now, "exp": now + 600, "nonce": params["nonce"]},
            f"{LTI_PREFIX}version": "1.3.0",
            f"{LTI_PREFIX}deployment_id": self.deployment,
            f"{LTI_PREFIX}target_link_uri": params["redirect_uri"],
            f"{LTI_PREFIX}roles": [
                ROLE_PREFIX + self.rosters.get(course, {}).get(subject, "Learner")
            ],
            f"{LTI_PREFIX}context": {"id": course, "title": f"Writing {course}", "label": None},
            f"{NRPS_PREFIX}claim/namesroleservice": {
                "context_memberships_url": f"{course_url}/members"
            },
        }
        if link is None:
            settings = {"deep_link_return_url": f"{self.url}/linked", "data": course}
            return claims | {
                f"{LTI_PREFIX}message_type": "LtiDeepLinkingRequest",
                f"{DEEP_LINKING_PREFIX}deep_linking_settings": {
                    **settings,
                    "accept_types": ["ltiResourceLink"],
                },
            }
        endpoint_claim = {"scope": [f"{AGS_PREFIX}scope/{name}" for name in self.scopes]}
        endpoint_claim["lineitems"] = f"{course_url}/items{self.vendor.line_item_query}"
        if link.line_item and self.vendor.sends_line_item_url:
            endpoint_claim["lineitem"] = self.get_line_item_url(course, link.line_item)
        return claims | {
            f"{LTI_PREFIX}message_type": "LtiResourceLinkRequest",
            f"{LTI_PREFIX}resource_link": {"id": link.id, "title": link.title},
            f"{LTI_PREFIX}custom": self.substitute_variables(link, subject),
            f"{AGS_PREFIX}claim/endpoint": endpoint_claim,
        }

    def substitute_variables(self, link, subject):
        substitutions = {"$Context.id.history": ",".join(self.course_history.get(link.course, []))}
        if self.vendor.supports_link_history:
            substitutions["$ResourceLink.id.history"] = ",".join(link.history)
        if self.vendor.supports_date_variables and subject in self.dates:
            names = ("$ResourceLink.submission.endDateTime", "$ResourceLink.available.endDateTime")
            dates = zip(names, self.dates[subject], strict=True)
            substitutions |= {name: deadline.isoformat() for name, deadline in dates if deadline}
        return {
            name: substitutions.get(value, value) for name, value in link.custom_parameters.items()
        }

    def sign_id_token(self, claims):
        return sign_claims(claims, self.kid, self.kid)

    def decode_tool_jwt(self, token, audience):
        keys = jwt.PyJWKSet.from_dict(self.get_tool_jwks())
        key = keys[jwt.get_unverified_header(token)["kid"]]
        decode_options = {"require": ["iat", "exp", "jti"]}
        return jwt.decode(
            token, key, ["RS256"], decode_options, audience=audience, issuer=self.client_id
        )

    # HTTP handlers

    def handle_request(self, request):
        with self.lock:
            self.requests.append(request)
            fault = self.inject_fault(request)
            if isinstance(fault, Response):
                return fault
            name, *path_parts = request.path.strip("/").split("/")
            handler = getattr(self, f"on_{name}", None)
            response = handler(request, *path_parts) if handler else Response("", 404)
            return None if fault is LOST_RESPONSE else response

    def on_keys(self, request):
        public_jwk = jwt.algorithms.RSAAlgorithm.to_jwk(
            get_private_key(self.kid).public_key(), as_dict=True
        )
        return Response({"keys": [{**public_jwk, "kid": self.kid}]})

    def on_auth(self, request):
        params = request.query
        fields = {
            "id_token": self.sign_id_token(self.build_claims(params)),
            "state": params["state"],
        }
        return render_auto_post(params["redirect_uri"], fields)

    def on_linked(self, request):
        link = self.receive_deep_link(request.form["JWT"])
        return Response(f"<h1>Linked as {link.id}</h1>" if link else "<h1>Cancelled</h1>")

    def on_page(self, request):
        """Serve a course page with the tool in an iframe."""
        return pages.render_frame_page(self.vendor, f"/start?{urlencode(request.query)}")

    def on_start(self, request):
        params = request.query
        link = self.links.get(params.get("link"))
        fields = self.build_login_fields(params["user"], link, params.get("course", "1"))
        return render_auto_post(f"{self.tool_url}/lti/login/", fields)

    def on_storage(self, request):
        return pages.render_storage_page()

    def on_install(self, request):
        query = {"openid_configuration": f"{self.url}/configuration", "registration_token": "once"}
        return pages.render_frame_page(self.vendor, f"{request.query['link']}?{urlencode(query)}")

    def on_configuration(self, request):
        message_types = [{"type": "LtiResourceLinkRequest"}, {"type": "LtiDeepLinkingRequest"}]
        platform_details = {
            "product_family_code": self.vendor.family,
            "messages_supported": message_types,
        }
        return Response(
            {
                "issuer": self.issuer,
                "authorization_endpoint": f"{self.url}/auth",
                "token_endpoint": f"{self.url}/token",
                "jwks_uri": f"{self.url}/keys",
                "registration_endpoint": f"{self.url}/register",
                "https://purl.imsglobal.org/spec/lti-platform-configuration": platform_details,
            }
        )

    def on_register(self, request):
        if request.bearer != "once":
            return Response({}, 401)
        self.registration_request = request.json
        return Response(
            {
                "client_id": self.client_id,
                TOOL_CONFIGURATION_CLAIM: {"deployment_id": self.deployment},
            }
        )

    def on_token(self, request):
        form = request.form
        try:
            self.decode_tool_jwt(
                form["client_assertion"], self.vendor.audience or f"{self.url}/token"
            )
        except jwt.PyJWTError, KeyError:
            return Response({"error": "invalid_client"}, 400)
        requested_scopes = {scope.rpartition("/")[2] for scope in form["scope"].split()}
        if not requested_scopes <= {*self.scopes, "contextmembership.readonly"}:
            return Response({"error": "invalid_scope"}, 400)
        token = secrets.token_hex(8)
        self.tokens[token] = requested_scopes
        return Response({"access_token": token, "token_type": "Bearer", "expires_in": 3600})

    def on_courses(self, request, course, service, item_index=None, subresource=None):
        line_item_scope = "lineitem.readonly" if request.method == "GET" else "lineitem"
        scopes = {"members": "contextmembership.readonly", "scores": "score"}
        required_scope = (scopes | {"results": "result.readonly", "items": line_item_scope})[
            subresource or service
        ]
        if required_scope not in self.tokens.get(request.bearer, ()):
            return Response({}, 401)
        if service == "members":
            return self.list_members(request, course)
        if self.vendor.line_item_query.lstrip("?") not in request.target.partition("?")[2]:
            return Response({}, 400)
        if subresource is None:
            return self.handle_line_items(request, course)
        line_item = self.line_items_by_course[course][int(item_index)]
        if line_item.is_deleted:
            return Response("", 404)
        return (
            self.list_results(request, line_item)
            if subresource == "results"
            else self.handle_score(request, course, line_item)
        )

    def build_page_response(self, request, records, page_size, build_body=list):
        """Return one page of `records`.

        The next link is case-sensitive, as a real platform's may be.
        """
        if "pagemark" in request.query:
            return Response({}, 400)
        offset = int(request.query.get("pageMark", "At0").removeprefix("At"))
        query = urlencode({**request.query, "pageMark": f"At{offset + page_size}"})
        links = [f'<{self.url}{request.path}>; rel="first"']
        links += [f'<{self.url}{request.path}?{query}>; rel="next"'] * (
            offset + page_size < len(records)
        )
        return Response(
            build_body(records[offset : offset + page_size]), headers={"Link": ",".join(links)}
        )

    def list_members(self, request, course):
        prefix = "" if self.vendor.has_unprefixed_roster_roles else ROLE_PREFIX
        members = [
            {"user_id": subject, "name": subject.title(), "roles": [prefix + role]}
            | ({"status": "Inactive", "roles": [f"{prefix}Learner"]} if role == "left" else {})
            for subject, role in self.rosters.get(course, {}).items()
        ]
        return self.build_page_response(
            request, members, self.vendor.roster_page_size, lambda page: {"members": page}
        )

    def get_line_item_url(self, course, line_item):
        item_index = next(
            index
            for index, candidate in enumerate(self.line_items_by_course[course])
            if candidate is line_item
        )
        return f"{self.url}/courses/{course}/items/{item_index}{self.vendor.line_item_query}"

    def handle_line_items(self, request, course):
        def serialize_line_item(line_item):
            ids = {"resourceLinkId": line_item.link, "resourceId": line_item.resource_id}
            return {
                "id": self.get_line_item_url(course, line_item),
                "scoreMaximum": line_item.maximum,
                **ids,
            }

        if request.method == "GET":
            line_items = [
                serialize_line_item(line_item)
                for line_item in self.line_items_by_course.get(course, [])
            ]
            return self.build_page_response(request, line_items, self.vendor.line_items_page_size)
        request_body = request.json
        link = self.links.get(request_body.get("resourceLinkId"))
        if link and not link.line_item and self.vendor.requires_link_line_item:
            return Response({}, 412)
        line_item = LineItem(
            request_body["scoreMaximum"], link.id if link else "", request_body["resourceId"]
        )
        self.add_line_item(course, line_item)
        if link:
            link.line_item = line_item
        return Response(serialize_line_item(line_item), 201)

    def list_results(self, request, line_item):
        subject = request.query["user_id"]
        if subject not in line_item.entries:
            return Response([])
        entry = line_item[subject]
        result = {
            "userId": subject,
            "resultScore": None if entry.is_result_empty else entry.score,
            "resultMaximum": line_item.maximum,
        }
        result["comment"] = entry.comments[-1] if entry.comments else None
        if self.vendor.product == "moodle":
            result["timestamp"] = datetime.fromtimestamp(int(entry.timestamp), UTC).isoformat()
        return Response([result])

    def handle_score(self, request, course, line_item):
        if request.headers["Content-Type"] != "application/vnd.ims.lis.v1.score+json":
            return Response({}, 400)
        score = request.json
        subject, entry = score["userId"], line_item.entries.get(score["userId"], GradebookEntry())
        error_response = self.vendor.check_role(self.rosters[course].get(subject))
        if error_response := error_response or self.vendor.store_score(line_item, entry, score):
            return error_response
        entry.posts.append(score)
        line_item.entries[subject] = entry
        return Response({})
