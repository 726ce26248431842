"""Access tokens by the client credentials grant, with a secret or as SMART Backend Services has it."""

import math
import threading
import time
from pathlib import Path

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oauth2.rfc7523 import PrivateKeyJWT
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, RSAKey

from radrelay.connections import direct_session
from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.fhir.credentials import BackendServices, ClientCredentials
from radrelay.fhir.pacing import Pacer
from radrelay.fhir.urls import same_origin

_TIMEOUT_SECONDS = (10, 30)
_ASSERTION_SECONDS = 240  # SMART allows 300 by the server's clock, which may be behind ours
_RENEWED_AT = 0.8  # of a token's life


class AccessTokens:
    """Every failure is temporary: once the client is registered rightly, the queues should simply move on."""

    def __init__(self, fhir_url: str, credentials: ClientCredentials | BackendServices) -> None:
        self._fhir_url = fhir_url
        self._token_url = str(credentials.token_url or "")
        self._pacer = Pacer("The token endpoint")
        self._session = _session(credentials)
        self._session.hooks["response"].append(lambda response, **_: self._pacer.note(response))
        self._lock = threading.Lock()
        self._token, self._renew_at = "", -math.inf

    def current(self) -> str:
        with self._lock:
            if time.monotonic() >= self._renew_at:
                self._renew()
            return self._token

    def discard(self, token: str) -> None:
        with self._lock:
            if token == self._token:
                self._renew_at = -math.inf

    def _renew(self) -> None:
        self._pacer.wait()
        asked_at = time.monotonic()
        try:
            self._token_url = self._token_url or self._discover()
            granted = self._session.fetch_token(
                self._token_url, grant_type="client_credentials", timeout=_TIMEOUT_SECONDS, allow_redirects=False
            )
            self._token = granted["access_token"]
            self._renew_at = asked_at + _RENEWED_AT * float(granted.get("expires_in") or math.inf)
        except AuthlibBaseError as error:
            raise TemporaryError(f"The token endpoint refused our credentials: {str(error)[:300]}") from error
        except requests.HTTPError as error:
            raise TemporaryError(f"The token endpoint answered {str(error)[:300]}") from error
        except requests.RequestException as error:
            raise TemporaryError(f"The token endpoint did not answer ({type(error).__name__}).") from error
        except (ValueError, KeyError, TypeError) as error:
            raise TemporaryError("The token endpoint answered with no access token. Check token_url.") from error

    def _discover(self) -> str:
        with direct_session() as session:
            response = session.get(
                f"{self._fhir_url}/.well-known/smart-configuration",
                headers={"Accept": "application/json"},
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
            )
        try:
            url = str(response.json()["token_endpoint"])
        except (ValueError, KeyError, TypeError) as error:
            raise TemporaryError("The FHIR server names no token endpoint. Set token_url.") from error
        if not same_origin(url, self._fhir_url):
            raise TemporaryError(
                f"The FHIR server's token endpoint is at another address, {url[:200]}. If you trust it, set token_url."
            )
        return url


def _session(credentials: ClientCredentials | BackendServices) -> OAuth2Session:
    secret: str | RSAKey | ECKey
    method: str | PrivateKeyJWT
    if isinstance(credentials, ClientCredentials):
        secret = credentials.client_secret.get_secret_value()
        method = "client_secret_basic" if credentials.secret_in == "header" else "client_secret_post"
    else:
        secret, algorithm = _signing_key(credentials.private_key)
        headers = {"kid": credentials.key_id} | ({"jku": str(credentials.jwks_url)} if credentials.jwks_url else {})
        method = PrivateKeyJWT(headers=headers, alg=algorithm, expires_in=_ASSERTION_SECONDS)
    session = OAuth2Session(credentials.client_id, secret, method, scope=credentials.scope)
    direct = direct_session()
    session.trust_env, session.verify = direct.trust_env, direct.verify
    return session


def _signing_key(path: Path) -> tuple[RSAKey | ECKey, str]:
    try:
        pem = path.read_bytes()
        key = load_pem_private_key(pem, password=None)
        if isinstance(key, rsa.RSAPrivateKey):
            return RSAKey.import_key(pem), "RS384"
        if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP384R1):
            return ECKey.import_key(pem), "ES384"
    except (OSError, ValueError, TypeError, JoseError) as error:
        raise ConfigurationError(
            f"private_key {path} cannot be read as a private key in PEM, with no password."
        ) from error
    raise ConfigurationError(f"private_key {path} must be an RSA key or an EC key on P-384, as SMART requires.")
