"""The command's own behaviour. What real servers make of it is in tests/interop."""

import pytest
from flask import request

from tests.cli.in_process import runner


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    return runner(tmp_path, monkeypatch, capsys)


def test_medplum_is_given_an_active_subscription_that_it_signs(run, ehr, monkeypatch, tmp_path):
    created = []

    def as_medplum():
        if request.method == "POST":
            created.append(request.json)
        is_metadata = request.path.endswith("/metadata")
        return (
            {"resourceType": "CapabilityStatement", "software": {"name": "medplum"}}
            if is_metadata
            else {"resourceType": "Bundle"}
        )

    ehr.intercept = as_medplum
    monkeypatch.setenv("RADRELAY_FHIR_URL", f"{ehr.url}/R4/")
    monkeypatch.setenv("RADRELAY_PUBLIC_URL", f"{ehr.root}/relay/")
    assert run("subscribe").out == "DiagnosticReport: created\nPatient: created\n"
    token_file = tmp_path / "data" / "hook-token"
    assert token_file.stat().st_mode & 0o077 == 0
    for subscription in created:
        assert (subscription["status"], subscription["channel"]["endpoint"]) == (
            "active",
            f"{ehr.root}/relay/events/fhir",
        )
        assert {extension["valueString"] for extension in subscription["extension"]} == {token_file.read_text().strip()}


MISTAKES = {
    "no server": ({"FHIR_URL": ""}, ["--list"], "Set fhir_url"),
    "no URL": ({}, [], "or set public_url"),
    "a bare host": ({}, ["127.0.0.1:8575"], "must start with"),
    "a type that we do not read": ({"FHIR_WATCH": '["Observation"]'}, ["--list"], "must start with one of"),
    "a date of its own": ({"FHIR_WATCH": '["Patient?_lastUpdated=gt2020"]'}, ["--list"], "must leave out"),
    "the API token": ({"API_TOKEN": "same", "FHIR_HOOK_TOKEN": "same"}, ["--list"], "must not be api_token"),
    "half of the credentials": ({"FHIR_AUTH__METHOD": "basic", "FHIR_AUTH__PASSWORD": "same"}, ["--list"], "username"),
}


@pytest.mark.parametrize(("variables", "arguments", "cause"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named(run, ehr, monkeypatch, variables, arguments, cause):
    for name, value in ({"FHIR_URL": ehr.url} | variables).items():
        monkeypatch.setenv(f"RADRELAY_{name}", value)
    result = run("subscribe", *arguments)
    assert (bool(result.status), ehr.requests) == (True, [])
    assert cause in result.err
    assert "same" not in result.err
