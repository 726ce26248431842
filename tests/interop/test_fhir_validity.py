"""HAPI's validator on every kind of resource that we emit."""

import json
from dataclasses import replace

import pytest

from radrelay.core.events import Visit
from radrelay.core.identity import Authorities, Patient
from radrelay.core.results import Observation
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.fhir.subscriptions import _subscription
from radrelay.fhir.transaction import transaction
from radrelay.fhir.us_core import PROFILES
from tests.support.messages import TWO_NODULES, diagnostic_report, mdm, oru
from tests.support.results import CODES, HOSPITAL
from tests.support.revisions import AWKWARD, EVERY_KIND, LESIONS, changed
from tests.support.service import Service

pytestmark = pytest.mark.interop
WRITER = ResourceWriter(HOSPITAL, "General Hospital")
DRAFT, NODULE = EVERY_KIND["chest draft"], LESIONS.result.observations[0]


def from_fhir(revision, source):
    exam = replace(revision.result.exam, issuer="urn:oid:1.2.840.99", study_uid="1.2.3", visit=Visit(fhir_id="7"))
    return changed(revision, source=source, exam=exam)


def every_code():
    """Ties each concept of `codes.toml` to an Observation, so that a misspelt system or local code shows."""
    concepts = CODES.items()
    return tuple(Observation(name, NODULE.code, concept, (), NODULE.producer, None) for name, concept in concepts)


REVISIONS = EVERY_KIND | {
    "report from FHIR": from_fhir(LESIONS, "DiagnosticReport/5"),
    "document from FHIR": from_fhir(LESIONS, "DocumentReference/5"),
    "note from FHIR": from_fhir(EVERY_KIND["note"], "DocumentReference/5"),
    "study from FHIR": from_fhir(DRAFT, "ImagingStudy/5"),
    "order from FHIR": from_fhir(DRAFT, "ServiceRequest/5"),
    "undated draft": changed(DRAFT, exam=replace(DRAFT.result.exam, performed_at=None, study_uid=None)),
    "awkward quote": changed(LESIONS, observations=(replace(NODULE, quote=f"> 3*4*5 mm {AWKWARD}"),)),
    "no patient": changed(LESIONS, patient=Patient()),
}


@pytest.mark.parametrize("kind", REVISIONS)
def test_a_transaction_is_valid(validation_errors, kind):
    assert validation_errors(transaction(REVISIONS[kind], WRITER, "1", lambda _: True)) == []


@pytest.mark.parametrize("kind", REVISIONS)
def test_what_is_served_is_valid_with_no_id_or_system_to_refer_to(validation_errors, kind):
    resources = ResourceWriter(Authorities(), "radrelay").resources(REVISIONS[kind], Addressing(None, lambda _: False))
    assert [error for resource in resources for error in validation_errors(resource)] == []


def test_every_code_is_valid(validation_errors):
    revision = changed(LESIONS, observations=every_code())
    assert validation_errors(transaction(revision, WRITER, "1", lambda _: True)) == []


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("site")) as service:
        for message in (oru(), oru(accession="A2"), oru(accession="A2", status="X", issued="2026010512")):
            service.send_mllp(message)
            service.settle()
        yield service


@pytest.mark.parametrize(
    ("path", "kinds"),
    [
        ("metadata", {"CapabilityStatement"}),
        ("CodeSystem", {"CodeSystem"}),
        ("ConceptMap", {"ConceptMap"}),
        ("SearchParameter", {"SearchParameter"}),
        ("OperationDefinition", {"OperationDefinition"}),
        (
            "DiagnosticReport?_include=DiagnosticReport:result&_revinclude=Provenance:target",
            {"DiagnosticReport", "Observation", "Provenance"},
        ),
        ("Observation?_count=1&_include=Observation:device", {"Observation", "Device"}),
        ("Observation?status=entered-in-error", {"Observation"}),
        ("Observation/$lastn?patient.identifier=100&category=imaging", {"Observation"}),
        ("Observation?patient.identifier=nobody", set()),
        ("Observation?colour=blue", {"OperationOutcome"}),
        ("Observation/absent", {"OperationOutcome"}),
        ("$export", {"OperationOutcome"}),
    ],
)
def test_an_answer_of_the_api_is_valid(validation_errors, site, path, kinds):
    answer = site.http.get(f"{site.url}/fhir/{path}").json()
    assert kinds_in(answer) == kinds
    assert validation_errors(answer) == []


@pytest.mark.parametrize(
    ("path", "body", "kind"),
    [
        ("fhir/$extract", oru(), "Observation"),
        ("fhir/$extract", mdm("CT in March 2024 showed a 9 mm lingular nodule."), "Observation"),
        ("fhir/$extract", json.dumps(diagnostic_report()), "Observation"),
        ("fhir/$extract", TWO_NODULES, "Observation"),
        ("fhir/$extract", "No nodule.", "OperationOutcome"),
        ("events/fhir", json.dumps(diagnostic_report(patient="200", accession="A3")), "OperationOutcome"),
        ("events/fhir", "not JSON", "OperationOutcome"),
    ],
    ids=["ORU", "note", "FHIR", "plain text", "no lesion", "hook", "refused hook"],
)
def test_the_answer_to_a_report_is_valid(validation_errors, site, path, body, kind):
    answer = site.http.post(f"{site.url}/{path}", data=body).json()
    assert kind in kinds_in(answer)
    assert validation_errors(answer) == []


def kinds_in(answer):
    resources = (
        [entry["resource"] for entry in answer.get("entry", [])] if answer["resourceType"] == "Bundle" else [answer]
    )
    return {resource["resourceType"] for resource in resources}


def test_an_exports_deletions_are_valid(validation_errors, site):
    job = site.http.get(f"{site.url}/fhir/$export?_since=2020-01-01T00:00:00Z").headers["Content-Location"]
    files = site.http.get(job).json()["deleted"]
    lines = [line for file in files for line in site.http.get(file["url"]).text.splitlines()]
    assert lines
    assert [error for line in lines for error in validation_errors(json.loads(line))] == []


@pytest.mark.parametrize("on_medplum", [False, True])
@pytest.mark.parametrize("search", ["ImagingStudy", "DiagnosticReport?category=RAD"])
def test_a_subscription_is_valid(validation_errors, search, on_medplum):
    assert validation_errors(_subscription(search, "https://radrelay.test/events/fhir", "token", on_medplum)) == []


def spoiled(resource_type, change):
    bundle = json.loads(json.dumps(transaction(LESIONS, WRITER, "1", lambda _: True)))  # shares no part
    change(next(entry["resource"] for entry in bundle["entry"] if entry["resource"]["resourceType"] == resource_type))
    return bundle


@pytest.mark.parametrize(
    ("resource_type", "change", "named"),
    [
        ("Observation", lambda r: r["meta"]["security"][0].update(code="AIASS"), "AIASS"),
        ("Observation", lambda r: r.update(status="banana"), "banana"),
        ("Observation", lambda r: r["component"][0]["valueQuantity"].update(code="millimetres"), "millimetres"),
        ("Observation", lambda r: r.update(effectiveDateTime="2024"), "length() >= 10"),
        ("Observation", lambda r: r.pop("subject"), "subject.exists()"),
        ("Observation", lambda r: r["meta"].update(profile=[PROFILES["Observation"] + "s"]), "clinical-results"),
        ("DiagnosticReport", lambda r: r["code"]["coding"][0].update(code="lung-lesion"), "lung-lesion"),
        ("DiagnosticReport", lambda r: r["extension"][0].update(url="urn:radrelay:unknown"), "urn:radrelay:unknown"),
        ("DiagnosticReport", lambda r: r.pop("effectiveDateTime"), "effective.exists()"),
        ("DiagnosticReport", lambda r: r.update(performer=r["result"]), "performer"),
        ("Provenance", lambda r: r["agent"][0].pop("onBehalfOf"), "onBehalfOf"),
    ],
)
def test_the_validator_finds_a_fault_that_is_put_in(validation_errors, resource_type, change, named):
    assert named in "\n".join(validation_errors(spoiled(resource_type, change)))
