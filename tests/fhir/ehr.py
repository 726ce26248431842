"""A small FHIR server whose clock and faults a test controls, behind Authlib's authorisation server."""

import json
import secrets
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin
from authlib.oauth2.rfc6749.grants import ClientCredentialsGrant
from authlib.oauth2.rfc7523 import JWTBearerClientAssertion
from flask import Flask, request
from joserfc.jwk import KeySet
from werkzeug.http import http_date
from werkzeug.serving import WSGIRequestHandler, make_server

CLIENT_ID, CLIENT_SECRET = "radrelay", "s3cret"


class Ehr:
    def __init__(self):
        self.resources, self.deleted, self.requests = {}, set(), []
        self.skew, self.date_skew, self.page_size = timedelta(), timedelta(), 100
        self.intercept = lambda: None
        """Runs before each request, and may answer it."""
        self.accepts = None
        """The Authorization headers that it takes; None for any."""
        self.public_keys, self.assertions, self.scopes, self.token_seconds = [], [], [], 300
        self.app = Flask(__name__)
        self.app.before_request(self._admit)
        self.app.add_url_rule("/fhir/.well-known/smart-configuration", view_func=self._configuration)
        self.app.add_url_rule("/fhir/<kind>", view_func=self._search)
        self.app.add_url_rule("/fhir/<kind>/<id_>", view_func=self._read)
        self.app.add_url_rule("/token", "token", _token_view(self), methods=["POST"])

    def now(self):
        return datetime.now(UTC) + self.skew

    def put(self, resource, at=None):
        name = f"{resource['resourceType']}/{resource['id']}"
        version = int(self.resources.get(name, {}).get("meta", {}).get("versionId", 0)) + 1
        meta = {"versionId": str(version), "lastUpdated": (at or self.now()).isoformat(timespec="milliseconds")}
        self.resources[name] = resource | {"meta": meta}
        return self.resources[name]

    def _admit(self):
        self.requests.append(request.path)
        if (answer := self.intercept()) is not None:
            return answer
        is_open = request.endpoint in ("token", "_configuration") or self.accepts is None
        return None if is_open or request.headers.get("Authorization") in self.accepts else ("", 401)

    def _configuration(self):
        return {"token_endpoint": f"{self.root}/token"}

    def _read(self, kind, id_):
        return self.resources.get(f"{kind}/{id_}") or ("", 410 if f"{kind}/{id_}" in self.deleted else 404)

    def _search(self, kind):
        since = datetime.fromisoformat(request.args.get("_lastUpdated", "ge2000-01-01T00:00:00Z")[2:])
        found = [r for r in self.resources.values() if r["resourceType"] == kind and _updated(r) >= since]
        offset, count = int(request.args.get("offset", 0)), min(int(request.args.get("_count", 100)), self.page_size)
        bundle = {
            "resourceType": "Bundle",
            "entry": [{"resource": r} for r in sorted(found, key=_updated)[offset:][:count]],
        }
        if offset + count < len(found):
            query = urlencode(request.args.to_dict() | {"offset": offset + count})
            bundle["link"] = [{"relation": "next", "url": f"{self.url}/{kind}?{query}"}]
        return json.dumps(bundle), {"Date": http_date(self.now() + self.date_skew)}


def _updated(resource):
    return datetime.fromisoformat(resource["meta"]["lastUpdated"])


def _token_view(ehr):
    class Client(ClientMixin):
        def get_client_id(self):
            return CLIENT_ID

        def get_allowed_scope(self, scope):
            return scope or ""

        def check_client_secret(self, secret):
            return secret == CLIENT_SECRET

        def check_endpoint_auth_method(self, method, endpoint):
            return True

        def check_grant_type(self, grant_type):
            return grant_type == "client_credentials"

        def get_jwks(self):
            return KeySet(ehr.public_keys)

    class Assertion(JWTBearerClientAssertion):
        ALGORITHMS = ("RS384", "ES384")

        def get_audiences(self):
            return [f"{ehr.root}/token"]

        def validate_jti(self, claims, jti):
            is_new = all(earlier["jti"] != jti for _, earlier in ehr.assertions)
            ehr.assertions.append(self.extract_assertion(request.form["client_assertion"]))
            return is_new

    class Grant(ClientCredentialsGrant):
        TOKEN_ENDPOINT_AUTH_METHODS = ("client_secret_basic", "client_secret_post", Assertion.CLIENT_AUTH_METHOD)

    def issue(scope=None, **_):
        token = secrets.token_urlsafe()
        ehr.accepts.add(f"Bearer {token}")
        ehr.scopes.append(scope)
        return {"access_token": token, "token_type": "bearer", "expires_in": ehr.token_seconds}

    server = AuthorizationServer(ehr.app, lambda id_: Client() if id_ == CLIENT_ID else None, lambda *_: None)
    server.register_token_generator("default", issue)
    server.register_client_auth_method(Assertion.CLIENT_AUTH_METHOD, Assertion())
    server.register_grant(Grant)
    return lambda: server.create_token_response()


class _Handler(WSGIRequestHandler):
    def send_response(self, code, message=None):
        self.send_response_only(code, message)  # with no log line, and no Date but the application's


@contextmanager
def running_ehr():
    ehr = Ehr()
    server = make_server("127.0.0.1", 0, ehr.app, request_handler=_Handler)
    ehr.root = f"http://127.0.0.1:{server.port}"
    ehr.url = f"{ehr.root}/fhir"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield ehr
    finally:
        server.shutdown()
