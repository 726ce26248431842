import threading
from contextlib import closing

import pytest
import sqlalchemy as sa
from fhir.resources.R4B.bundle import Bundle

from radrelay.intake.extraction import Extractor
from radrelay.store.tables import metadata
from radrelay.web.extract import MAX_AT_ONCE
from tests.support.messages import TWO_NODULES, b64, diagnostic_report, order, oru
from tests.support.service import size_mm
from tests.web.harness import BEARER, Api

URL = "/fhir/$extract"
LOBES = ("right upper", "right lower", "left upper", "left lower")


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with closing(Api(tmp_path_factory.mktemp("extract"), max_message_bytes=300_000)) as api:
        yield api


def of_type(response, resource_type):
    assert response.status_code == 200, response.text
    Bundle.model_validate(response.json)
    return [item["resource"] for item in response.json["entry"] if item["resource"]["resourceType"] == resource_type]


def parameters(**parameter):
    return {"resourceType": "Parameters", "parameter": [parameter]}


def row_counts(api):
    with api.database.read() as connection:
        return [connection.scalar(sa.select(sa.func.count()).select_from(table)) for table in metadata.sorted_tables]


@pytest.mark.parametrize(
    "request_",
    [
        {"data": TWO_NODULES, "content_type": "text/plain"},
        {"data": TWO_NODULES.encode("utf-16"), "content_type": "application/x-www-form-urlencoded"},
        {"data": "<b>" + TWO_NODULES.replace("\n", "<br>").replace(" mm", "&nbsp;mm"), "content_type": "text/html"},
        {"data": oru(), "content_type": "x-application/hl7-v2+er7"},
        {"data": oru().replace("\r", "\n")},
        {"json": diagnostic_report()},
        {"json": parameters(name="report", resource=diagnostic_report())},
        {"json": parameters(name="text", valueString=oru())},
    ],
)
def test_any_spelling_of_a_report_gives_its_lesions_and_stores_nothing(api, request_):
    before = row_counts(api)
    response = api.http.post(URL, **request_)
    assert [size_mm(item) for item in of_type(response, "Observation")] == [8, 4]
    (report,) = of_type(response, "DiagnosticReport")
    held = {entry["fullUrl"] for entry in response.json["entry"]}
    assert {f"http://localhost/fhir/{result['reference']}" for result in report["result"]} < held
    assert row_counts(api) == before


def test_bare_text_has_no_patient_and_shares_no_identifier_with_the_same_text(api):
    first, second = (of_type(api.http.post(URL, data=TWO_NODULES), "Observation")[0] for _ in range(2))
    assert "subject" not in first
    assert first["identifier"] != second["identifier"]


@pytest.mark.parametrize(
    ("body", "severity", "words"),
    [
        ("The lungs are clear.", "information", "No lung lesion"),
        (oru(status="P"), "warning", "not signed"),
        (oru(status="X"), "warning", "cancelled"),
        (order(), "warning", "no report"),
    ],
)
def test_an_answer_with_no_lesion_says_why(api, body, severity, words):
    response = api.http.post(URL, data=body)
    (outcome,) = of_type(response, "OperationOutcome")
    (issue,) = outcome["issue"]
    assert (len(response.json["entry"]), issue["severity"], words in issue["diagnostics"]) == (1, severity, True)


def test_an_addendum_does_not_pass_for_the_whole_report(api):
    response = api.http.post(URL, data=oru("ADDENDUM: There is also a 5 mm nodule in the lingula.", status="C"))
    assert [size_mm(item) for item in of_type(response, "Observation")] == [5]
    assert "addendum alone" in of_type(response, "OperationOutcome")[0]["issue"][0]["diagnostics"]


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"data": " \n"}, 400),
        ({"data": '{"resourceType": "DiagnosticReport", '}, 400),
        ({"json": parameters(name="note", valueString="x")}, 400),
        ({"data": TWO_NODULES, "query_string": "patient=1"}, 400),
        ({"data": {"report": TWO_NODULES}, "content_type": "multipart/form-data"}, 415),
        ({"data": "x" * 300_001}, 413),
        ({"data": "clear " * 40_000}, 422),
        ({"data": "".join(oru(accession=f"A{n}") for n in range(21))}, 422),
        ({"data": "".join(f"A {n + 3} mm nodule in the {lobe} lobe.\n" for n in range(60) for lobe in LOBES)}, 422),
        ({"data": oru("")}, 422),
        ({"json": diagnostic_report(presentedForm=[{"contentType": "application/pdf", "data": b64("%PDF-")}])}, 422),
        ({"json": diagnostic_report(presentedForm=[{"contentType": "text/plain", "url": "Binary/1"}])}, 422),
    ],
)
def test_what_cannot_be_read_whole_is_refused_and_never_looks_negative(api, request_, status):
    response = api.http.post(URL, **request_)
    assert (response.status_code, response.json["resourceType"]) == (status, "OperationOutcome")


@pytest.mark.parametrize(
    ("body", "media_type"),
    [
        ('<DiagnosticReport xmlns="http://hl7.org/fhir"><conclusion value="A 9 mm nodule"/></DiagnosticReport>', ""),
        ("<ORU_R01><OBX.5>A 9 mm nodule.</OBX.5></ORU_R01>", "text/plain"),
        ("<report>A 9 mm nodule.</report>", "application/xml"),
    ],
)
def test_xml_that_is_not_cda_is_not_taken_for_prose(api, body, media_type):
    response = api.http.post(URL, data=body, content_type=media_type)
    assert (response.status_code, "not a CDA document" in response.text) == (400, True)


def test_slow_extractions_leave_threads_for_events(api, monkeypatch):
    begun, finish = threading.Barrier(MAX_AT_ONCE + 1, timeout=30), threading.Event()
    monkeypatch.setattr(Extractor, "bundle", lambda *_: {"waited": [begun.wait(), finish.wait(30)]})
    request = {"data": TWO_NODULES, "headers": BEARER}
    slow = [threading.Thread(target=api.app.test_client().post, args=[URL], kwargs=request) for _ in range(MAX_AT_ONCE)]
    for thread in slow:
        thread.start()
    begun.wait()
    refused = api.http.post(URL, **request)
    finish.set()
    for thread in slow:
        thread.join()
    monkeypatch.undo()
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert api.http.post(URL, **request).status_code == 200
