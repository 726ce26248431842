import json
from collections import defaultdict
from datetime import UTC

import pytest
from flask import request

from radrelay.core.errors import MalformedInputError
from radrelay.core.events import Deletion, Ignored, PatientEvent, Provider, ReportEvent, StudyEvent, Unusable, Visit
from radrelay.core.mappings import Mappings
from radrelay.fhir.events import FhirTranslator, load_resource
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.settings import Settings
from tests.support.messages import (
    MRN_SYSTEM,
    accession_identifier,
    b64,
    diagnostic_report,
    document_reference,
    imaging_study,
    oru,
)
from tests.support.results import HOSPITAL, NOW, revision_of

TEXT = "An 8 mm nodule."


def events(resource, ehr=None):
    raw = resource if isinstance(resource, bytes) else json.dumps(resource).encode()
    server = ehr and Settings(fhir_url=ehr.url, max_message_bytes=10_000).source_client()
    return FhirTranslator(Mappings(), UTC, server).events(load_resource(raw), NOW)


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
    order = {
        "resourceType": "ServiceRequest",
        "id": "o",
        "status": "active",
        "identifier": [accession_identifier("A9")],
    }
    study = imaging_study(subject={"reference": "urn:uuid:1"}, basedOn=[{"reference": "ServiceRequest/o"}])
    event, _ = events(bundle({"resource": study}, {"fullUrl": "urn:uuid:1", "resource": patient}, {"resource": order}))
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


SAMPLE_KINDS = {
    ReportEvent: {
        "ms-DiagnosticReport",
        "r4-DiagnosticReport-102",
        "r4-DiagnosticReport-f201",
        "uscore-DiagnosticReport-chest-xray-report",
    },
    StudyEvent: {"r4-ImagingStudy-example", "r4-ImagingStudy-example-xr"},
    PatientEvent: {"r4-Patient-dicom"},
}


def test_public_samples(data_dir):
    found = defaultdict(set)
    for path in (data_dir / "messages").glob("fhir-*/*.json"):
        for event in events(path.read_bytes()):
            found[type(event)].add(path.stem)
    assert len(found.pop(Ignored)) > 30
    assert found == SAMPLE_KINDS


def notification(version, focus, *entries):
    if version == "backport":
        event = {"name": "notification-event", "part": [{"name": "focus", "valueReference": {"reference": focus}}]}
        status = {"resourceType": "Parameters", "parameter": [event]}
    else:
        status = {"resourceType": "SubscriptionStatus", "notificationEvent": [{"focus": {"reference": focus}}]}
    return bundle({"resource": status}, *entries)


@pytest.mark.parametrize("version", ["backport", "R4B and R5"])
def test_notifications(ehr, version):
    report, url = ehr.put(diagnostic_report(TEXT)), f"{ehr.url}/DiagnosticReport/report-A1"
    (full,) = events(notification(version, url, {"fullUrl": url, "resource": report}), ehr)
    assert (full.text, ehr.requests) == (TEXT, [])
    assert events(notification(version, url, {"fullUrl": url}), ehr) == [full]

    ehr.requests.clear()
    deletion = {"request": {"method": "DELETE", "url": "DiagnosticReport/report-A1"}}
    assert events(notification(version, url, deletion), ehr) == [Deletion("DiagnosticReport/report-A1", NOW)]
    (foreign,) = events(notification(version, url.replace("/fhir/", "/other/")), ehr)
    assert (type(foreign), ehr.requests) == (Unusable, [])


def test_r5_resources():
    study = imaging_study(id="s", procedure=[{"concept": {"text": "XR chest"}}])
    report = diagnostic_report(category=[], code={"text": "Other"}, study=[{"reference": "ImagingStudy/s"}])
    order = {"resourceType": "ServiceRequest", "status": "completed", "subject": study["subject"]}
    order |= {"code": {"concept": {"text": "CT chest"}}}
    note = document_reference(TEXT, context=[{"reference": "Encounter/e"}], period={"start": "2026-02-01T00:00:00Z"})
    study, report, order, note = events(bundle(*({"resource": item} for item in (study, report, order, note))))
    assert (study.exam.procedure, report.exam.study_uid, order.exam.procedure) == ("XR chest", "1.2.3", "CT chest")
    assert (note.text, note.exam.visit.fhir_id, note.exam.performed_at.month) == (TEXT, "e", 2)


def test_a_bad_entry_does_not_take_the_rest_of_a_bundle_with_it():
    inner = bundle({"resource": diagnostic_report(subject=None)}, {"resource": diagnostic_report()})
    bad, good = events(bundle({"resource": inner}) | {"meta": {"tag": [{"code": "HTEST"}]}})
    assert (type(bad), type(good), good.origin.test) == (Unusable, ReportEvent, True)


FILE_ID = "0f8fad5b-d9cb-469f-a165-70867728950e"
WRAPPED = {"resourceType": "Binary", "contentType": "text/html", "data": b64(f"<p>{TEXT}</p>")}
BINARIES = {
    "raw": (f"Binary/{FILE_ID}", (f"<p>{TEXT}</p>", {"Content-Type": "text/html"})),
    "wrapped": (f"{{ehr.url}}/Binary/{FILE_ID}/_history/2", WRAPPED),
    "named by Medplum's file store": (f"{{ehr.root}}/storage/{FILE_ID}/{FILE_ID[::-1]}?Expires=1", WRAPPED),
}


@pytest.mark.parametrize(("url", "answer"), BINARIES.values(), ids=BINARIES)
def test_a_report_in_a_binary(ehr, url, answer):
    ehr.intercept = lambda: answer if request.path == f"/fhir/Binary/{FILE_ID}" else None
    (event,) = events(diagnostic_report(presentedForm=[{"url": url.format(ehr=ehr)}]), ehr)
    assert (event.text, event.unreadable) == (TEXT, None)


@pytest.mark.parametrize("url", ["{ehr.root}/other/Binary/1", "Patient/1", "Binary/..", "$export"])
def test_an_attachment_is_fetched_only_as_a_binary_of_the_source(ehr, url):
    (event,) = events(diagnostic_report(presentedForm=[{"url": url.format(ehr=ehr)}]), ehr)
    assert "not a Binary on the server" in event.unreadable
    assert ehr.requests == []


@pytest.mark.parametrize(
    ("answer", "cause"), [(("", 403), "403"), ("x" * 20_000, "max_message_bytes")], ids=["403", "size"]
)
def test_a_report_whose_text_cannot_be_had_still_names_its_exam(ehr, answer, cause):
    ehr.intercept = lambda: answer
    (event,) = events(diagnostic_report(presentedForm=[{"contentType": "text/plain", "url": "Binary/1"}]), ehr)
    assert (type(event), event.patient.ids[0].value, event.exam.accession) == (Unusable, "100", "A1")
    assert cause in event.reason


@pytest.mark.parametrize(
    "changes",
    [{"category": [{"coding": [{"code": "LAB"}]}]}, {"code": {"coding": [{"system": "99RADRELAY", "code": "x"}]}}],
    ids=["a lab report", "our ORU as an EHR shows it"],
)
def test_a_report_that_is_not_for_us_costs_the_server_nothing(ehr, changes):
    links = {"subject": {"reference": "Patient/1"}, "result": [{"reference": "Observation/1"}], "presentedForm": []}
    assert [type(event) for event in events(diagnostic_report(**links | changes), ehr)] == [Ignored]
    assert ehr.requests == []


def typed(kind, value):
    return {"type": {"coding": [{"code": kind}]}, "system": "urn:example", "value": value}


def test_the_visit_the_provider_and_the_placer_number(ehr):
    name = [{"family": "Okafor", "given": ["Ada"]}]
    ehr.put({"resourceType": "Practitioner", "id": "p", "identifier": [typed("NPI", "77")], "name": name})
    ehr.put({"resourceType": "PractitionerRole", "id": "r", "practitioner": {"reference": "Practitioner/p"}})
    order = {"identifier": [typed("PLAC", "PL1")], "requester": {"reference": "PractitionerRole/r"}}
    ehr.put({"resourceType": "ServiceRequest", "id": "o"} | order)
    visit = {"identifier": [typed("U", "x"), typed("VN", "V1")], "class": {"code": "EMER"}}
    ehr.put({"resourceType": "Encounter", "id": "e"} | visit)
    report = diagnostic_report(basedOn=[{"reference": "ServiceRequest/o"}], encounter={"reference": "Encounter/e"})
    exam = events(report, ehr)[0].exam
    assert (exam.placer_number, exam.visit) == ("PL1", Visit("V1", "urn:example", "E", "e"))
    assert exam.ordered_by == Provider("77", "urn:example", "Okafor", "Ada")

    ehr.intercept = lambda: ("", 403)
    (event,) = events(report, ehr)
    assert (type(event), event.exam.visit, event.exam.ordered_by) == (ReportEvent, Visit(fhir_id="e"), None)


def patient(mrn, link=None, other=None, old=None):
    identifiers = [{"system": MRN_SYSTEM, "value": mrn}]
    identifiers += [{"system": MRN_SYSTEM, "value": old, "use": "old"}] if old else []
    links = [{"type": link, "other": {"reference": f"Patient/{other}"}}] if link else []
    return {"resourceType": "Patient", "id": mrn, "identifier": identifiers, "link": links}


MERGES = {
    "the survivor's side": (patient("1", "replaces", "2"), ["2"]),
    "the other side": (patient("2", "replaced-by", "1"), ["2"]),
    "with the old number copied over": (patient("1", "replaces", "2", old="2"), ["2"]),
    "a changed number": (patient("1", old="3"), ["3"]),
    "in a Bundle": (bundle({"resource": patient("1", "replaces", "2")}, {"resource": patient("2")}), ["2"]),
    "only a cross-reference": (patient("1", "seealso", "2"), []),
    "named by a notification": (notification("R5", "Patient/1"), []),
}


@pytest.mark.parametrize(("resource", "replaced"), MERGES.values(), ids=MERGES)
def test_merges(ehr, resource, replaced):
    ehr.put(patient("1")), ehr.put(patient("2"))
    (event,) = events(resource, ehr)
    assert ([id_.value for id_ in event.patient.ids], event.patient.fhir_id) == (["1"], "1")
    assert [id_.value for other in event.replaces for id_ in other.ids] == replaced


def test_a_report_whose_patient_is_refused_still_names_its_exam_so_that_no_draft_follows(ehr):
    ehr.intercept = lambda: ("", 403)
    (event,) = events(diagnostic_report(TEXT, subject={"reference": "Patient/7"}), ehr)
    assert isinstance(event, Unusable)
    assert (event.exam.accession, event.text, "403" in event.reason) == ("A1", TEXT, True)
