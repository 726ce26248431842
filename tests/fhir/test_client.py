import base64
import gzip
import os
import time
from datetime import UTC, datetime, timedelta

import pytest
from flask import redirect, request
from joserfc.jwk import ECKey, RSAKey
from werkzeug.http import http_date

from radrelay.core.errors import ConfigurationError, RefusedError, TemporaryError
from radrelay.fhir.urls import is_within
from radrelay.settings import Settings, load_settings
from tests.fhir.ehr import CLIENT_ID, CLIENT_SECRET, running_ehr

PATIENT = {"resourceType": "Patient", "id": "1"}
SECRET = {"method": "client_credentials", "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET}
KEYS = {"RS384": lambda: RSAKey.generate_key(2048), "ES384": lambda: ECKey.generate_key("P-384")}


@pytest.fixture
def guarded(ehr):
    ehr.accepts = set()
    ehr.put(PATIENT)
    return ehr


@pytest.fixture
def elsewhere():
    with running_ehr() as other:
        yield other


def client(ehr, **settings):
    return Settings(fhir_url=ehr.url, **settings).source_client()


def smart(ehr, folder, key, registered=None):
    ehr.public_keys.append(type(key).import_key((registered or key).as_dict(private=False) | {"kid": "k1"}))
    (folder / "key.pem").write_bytes(key.as_pem(private=True))
    auth = {"client_id": CLIENT_ID, "private_key": folder / "key.pem", "key_id": "k1", "scope": "system/Patient.rs"}
    return client(ehr, fhir_auth=auth | {"method": "smart"})


@pytest.mark.parametrize("algorithm", KEYS)
def test_backend_services_signs_a_new_assertion_for_each_token(guarded, tmp_path, algorithm):
    fhir = smart(guarded, tmp_path, KEYS[algorithm]())
    assert [fhir.read("Patient/1")["id"] for _ in range(3)] == ["1"] * 3
    assert guarded.scopes == ["system/Patient.rs"]

    guarded.accepts.clear()  # revoked before its time
    assert fhir.read("Patient/1")["id"] == "1"
    (header, claims), _ = guarded.assertions
    assert header == {"alg": algorithm, "kid": "k1", "typ": "JWT"}
    assert claims["exp"] <= time.time() + 300


def test_a_key_that_is_not_registered_gets_no_token(guarded, tmp_path):
    fhir = smart(guarded, tmp_path, KEYS["ES384"](), registered=KEYS["ES384"]())
    with pytest.raises(TemporaryError, match="refused our credentials: invalid_client"):
        fhir.read("Patient/1")
    assert "/fhir/Patient/1" not in guarded.requests


def test_an_unusable_key_is_named(guarded, tmp_path):
    with pytest.raises(ConfigurationError, match="P-384"):
        smart(guarded, tmp_path, ECKey.generate_key("P-256"))


@pytest.mark.parametrize("place", ["header", "body"])
def test_client_credentials(guarded, place):
    in_body = []
    guarded.intercept = lambda: in_body.append("client_secret" in request.form)
    assert client(guarded, fhir_auth=SECRET | {"secret_in": place}).read("Patient/1")["id"] == "1"
    assert any(in_body) == (place == "body")


def test_a_token_is_renewed_before_it_expires(guarded):
    guarded.token_seconds = 1e-6
    fhir = client(guarded, fhir_auth=SECRET | {"token_url": f"{guarded.root}/token"})
    fhir.read("Patient/1"), fhir.read("Patient/1")
    assert guarded.requests == ["/token", "/fhir/Patient/1"] * 2


def test_a_401_is_retried_only_once(guarded):
    guarded.intercept = lambda: ("", 401) if request.endpoint == "_read" else None
    with pytest.raises(TemporaryError, match="401"):
        client(guarded, fhir_auth=SECRET).read("Patient/1")
    assert guarded.requests[1:] == ["/token", "/fhir/Patient/1"] * 2


@pytest.mark.parametrize("answer", [("<html>", 200), ({}, 200), ("", 500), ("", 404), ({"expires_in": "soon"}, 200)])
def test_a_token_endpoint_that_answers_garbage_is_tried_later(guarded, answer):
    guarded.intercept = lambda: answer if request.endpoint == "token" else None
    with pytest.raises(TemporaryError, match="token endpoint"):
        client(guarded, fhir_auth=SECRET).read("Patient/1")


def test_basic_and_a_fixed_token(guarded):
    guarded.accepts |= {"Basic " + base64.b64encode("zoë:p€:w".encode()).decode(), "Bearer fixed"}
    assert client(guarded, fhir_auth={"method": "basic", "username": "zoë", "password": "p€:w"}).read("Patient/1")
    assert client(guarded, fhir_token="fixed").read("Patient/1")


def test_the_source_lends_its_credentials_only_to_a_destination_at_its_own_url(guarded, elsewhere):
    guarded.accepts = elsewhere.accepts = {"Bearer fixed"}
    urls = {"same": guarded.url + "/", "other": elsewhere.url}
    destinations = [{"name": name, "url": url, "results": []} for name, url in urls.items()]
    settings = Settings(fhir_url=guarded.url, fhir_token="fixed", destinations=destinations)
    same, other = map(settings.destination_client, settings.destinations)
    assert same.read("Patient/1")
    with pytest.raises(TemporaryError, match="401"):
        other.read("Patient/1")


def test_a_secret_in_a_variable_completes_the_table_in_the_file(guarded, tmp_path, monkeypatch):
    monkeypatch.setattr(
        os, "environ", {"RADRELAY_FHIR_AUTH__CLIENT_SECRET": CLIENT_SECRET, "AUTHLIB_INSECURE_TRANSPORT": "1"}
    )
    monkeypatch.chdir(tmp_path)
    table = f'[fhir_auth]\nmethod = "client_credentials"\nclient_id = "{CLIENT_ID}"\n'
    (tmp_path / "radrelay.toml").write_text(f'fhir_url = "{guarded.url}"\n{table}')
    assert load_settings().source_client().read("Patient/1")


def next_page_at(url):
    return {"resourceType": "Bundle", "link": [{"relation": "next", "url": url}]}


LURES = {
    "a discovered token endpoint": ("_configuration", lambda url: {"token_endpoint": url}, "set token_url"),
    "a redirect of the token request": ("token", lambda url: redirect(url, 307), "token endpoint"),
    "a redirect of a search": ("_search", lambda url: redirect(url, 307), "307"),
    "a next link": ("_search", next_page_at, "next page"),
}


@pytest.mark.parametrize(("endpoint", "answer", "cause"), LURES.values(), ids=LURES)
def test_credentials_go_to_no_address_that_a_server_names(guarded, elsewhere, endpoint, answer, cause):
    guarded.intercept = lambda: answer(f"{elsewhere.url}/Patient") if request.endpoint == endpoint else None
    with pytest.raises((TemporaryError, RefusedError), match=cause):
        client(guarded, fhir_auth=SECRET).search("Patient", {})
    assert elsewhere.requests == []


def test_which_urls_are_on_a_server():
    base = "https://ehr.example.org/a/fhir"
    assert all(is_within(url, base) for url in (f"{base}?_getpages=1", "https://EHR.example.org:443/a/fhir/Patient"))
    outside = (
        "http://ehr.example.org/a/fhir",
        f"{base}2/Patient",
        f"{base}/../../b/fhir",
        f"{base}/%2e%2e/%2e%2e/b/fhir",
        "https://ehr.example.org@other.example.org/a/fhir",
        "https://other.example.org\\@ehr.example.org/a/fhir",
        "https://ehr.example.org:port/a/fhir",
    )
    assert [url for url in outside if is_within(url, base)] == []


def test_a_search_reads_every_page_but_not_for_ever(ehr):
    ehr.page_size = 2
    for number in range(5):
        ehr.put(PATIENT | {"id": str(number)})
    assert [patient["id"] for patient in client(ehr).search("Patient", {})] == list("01234")
    ehr.intercept = lambda: next_page_at("Patient?page=2")
    with pytest.raises(RefusedError, match="circle"):
        client(ehr).search("Patient", {})


def test_a_short_retry_after_is_waited_out(ehr):
    ehr.put(PATIENT)
    ehr.intercept = lambda: ("", 429, {"Retry-After": "0"}) if len(ehr.requests) == 1 else None
    assert client(ehr).read("Patient/1")


@pytest.mark.parametrize("endpoint", ["_read", "token"])
@pytest.mark.parametrize("as_date", [False, True])
def test_a_server_is_left_alone_during_a_long_retry_after(guarded, endpoint, as_date):
    wait = http_date(datetime.now(UTC) + timedelta(minutes=10)) if as_date else "600"
    guarded.intercept = lambda: ("", 503, {"Retry-After": wait}) if request.endpoint == endpoint else None
    fhir = client(guarded, fhir_auth=SECRET)
    with pytest.raises(TemporaryError):
        fhir.read("Patient/1")
    guarded.requests.clear()
    with pytest.raises(TemporaryError, match="Retry-After"):
        fhir.read("Patient/1")
    assert guarded.requests == []


def test_the_size_limit_counts_what_an_answer_inflates_to(ehr):
    ehr.intercept = lambda: (gzip.compress(b" " * 1_000_000), {"Content-Encoding": "gzip"})
    with pytest.raises(RefusedError, match="max_message_bytes"):
        client(ehr, max_message_bytes=100_000).download("Binary/1")
