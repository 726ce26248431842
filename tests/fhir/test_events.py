import json
from datetime import UTC

import pytest

from radrelay.core.errors import MalformedInputError, RefusedError
from radrelay.core.events import Deletion, Ignored, ReportEvent, StudyEvent, Unusable
from radrelay.core.mappings import Mappings
from radrelay.fhir.events import FhirTranslator, load_resource
from radrelay.fhir.resources import Addressing, ResourceWriter
from tests.support.messages import MRN_SYSTEM, accession_identifier, b64, diagnostic_report, imaging_study, oru
from tests.support.results import HOSPITAL, NOW, revision_of

TEXT = "An 8 mm nodule."


def events(resource):
    raw = resource if isinstance(resource, bytes) else json.dumps(resource).encode()
    return FhirTranslator(Mappings(), UTC).events(load_resource(raw), NOW)


def bundle(*entries):
    return {"resourceType": "Bundle", "entry": list(entries)}


WRITINGS = {
    "plain form": diagnostic_report(TEXT),
    "conclusion": diagnostic_report(presentedForm=[], conclusion=TEXT),
    "narrative": diagnostic_report(presentedForm=[]) | {"text": {"div": "<div><p>An <b>8</b> mm nodule.</p></div>"}},
    "a form and the same conclusion": diagnostic_report(TEXT, conclusion=TEXT),
    "a broken PDF beside HTML": diagnostic_report(
        presentedForm=[
            {"contentType": "application/pdf", "data": "AAAA"},
            {"contentType": "text/html", "data": b64(TEXT)},
        ]
    ),
    "a contained Binary": diagnostic_report(
        presentedForm=[{"url": "#b"}],
        contained=[{"resourceType": "Binary", "id": "b", "contentType": "text/plain", "data": b64(TEXT)}],
    ),
    "a vendor's extra keys": diagnostic_report(TEXT, meta={"project": "p"}),
    "nulls for absent elements": diagnostic_report(TEXT, conclusion=None, issued=None),
    "in a Bundle": bundle({"resource": diagnostic_report(TEXT)}),
}


@pytest.mark.parametrize("resource", WRITINGS.values(), ids=WRITINGS)
def test_a_report_reads_the_same_however_it_is_written(resource):
    (event,) = events(resource)
    assert (event.text, event.unreadable, event.status, event.exam.accession) == (TEXT, None, "final", "A1")


def test_references_resolve_within_a_bundle():
    patient = {
        "resourceType": "Patient",
        "identifier": [{"system": MRN_SYSTEM, "value": "7"}],
        "birthDate": "1950-02-03",
    }
    request = {
        "resourceType": "ServiceRequest",
        "id": "o",
        "status": "active",
        "identifier": [accession_identifier("A9")],
    }
    study = imaging_study(subject={"reference": "urn:uuid:1"}, basedOn=[{"reference": "ServiceRequest/o"}])
    event, _ = events(
        bundle({"resource": study}, {"fullUrl": "urn:uuid:1", "resource": patient}, {"resource": request})
    )
    assert (event.patient.ids[0].value, str(event.patient.birth_date)) == ("7", "1950-02-03")
    assert (event.exam.accession, event.exam.study_uid) == ("A9", "1.2.3")


NAMED_ONLY = {"resourceType": "SubscriptionStatus", "notificationEvent": [{"focus": {"reference": "ImagingStudy/1"}}]}
KINDS = {
    "a study": (imaging_study(), StudyEvent),
    "a study with no images yet": (imaging_study(status="registered"), Ignored),
    "a lab report": (diagnostic_report(category=[{"coding": [{"code": "LAB"}]}]), Ignored),
    "imaging with no category": (diagnostic_report(category=[]), ReportEvent),
    "an unknown status": (diagnostic_report(status="unknown"), Unusable),
    "a notification that cannot be followed": (bundle({"resource": NAMED_ONLY}), Unusable),
    "a deletion": (bundle({"request": {"method": "DELETE", "url": "DiagnosticReport/1"}}), Deletion),
}


@pytest.mark.parametrize(("resource", "kind"), KINDS.values(), ids=KINDS)
def test_kind(resource, kind):
    assert [type(event) for event in events(resource)] == [kind]


def test_our_own_result_never_triggers_us():
    ours = ResourceWriter(HOSPITAL, "HOSP").resources(revision_of(oru()), Addressing("1"))
    assert [event.reason for event in events(bundle(*({"resource": item} for item in ours)))] == [
        "This is our own result."
    ]


MALFORMED = {
    "not JSON": (b"<xml/>", "not FHIR JSON"),
    "empty": (b"", "not FHIR JSON"),
    "deeply nested": (b"[" * 100_000, "not FHIR JSON"),
    "no resourceType": (b"{}", "no resourceType"),
    "a made-up status": (diagnostic_report(status="banana"), "DiagnosticReport.status"),
    "no subject": (diagnostic_report(subject=None), "subject names no Patient"),
    "a Group as subject": (imaging_study(subject={"reference": "Group/1"}), "subject names no Patient"),
    "a wrong shape": (diagnostic_report(identifier="A1"), "DiagnosticReport.identifier"),
    "a bad date": (diagnostic_report(issued="last Tuesday"), "DiagnosticReport.issued"),
}


@pytest.mark.parametrize(("resource", "cause"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_resource_is_named(resource, cause):
    with pytest.raises(MalformedInputError, match=cause):
        events(resource)


def test_public_samples(data_dir):
    kinds = {path.name: type(events(path.read_bytes())[0]) for path in (data_dir / "messages").glob("fhir-*/*.json")}
    assert kinds["uscore-DiagnosticReport-chest-xray-report.json"] is ReportEvent
    assert kinds["r4-ImagingStudy-example-xr.json"] is StudyEvent
    assert {kinds[name] for name in ("uscore-diagnosticreport-cbc.json", "r5-heartbeat.json")} == {Ignored}


def test_a_report_whose_text_the_server_refuses_still_names_its_exam():
    class Refusing:
        url = "http://ehr.example.org/fhir"

        def read(self, reference):
            raise RefusedError("HTTP 403")

    report = diagnostic_report(presentedForm=[{"contentType": "text/plain", "url": "Binary/1"}])
    (event,) = FhirTranslator(Mappings(), UTC, Refusing()).events(report, NOW)
    assert isinstance(event, Unusable)
    assert (event.reason, event.patient.ids[0].value, event.exam.accession) == ("HTTP 403", "100", "A1")
