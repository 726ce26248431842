"""The real service between HAPI's JPA server, which notifies it, and the same server, which takes its results."""

from uuid import uuid4

import pytest

from tests.support.fhir_server import OUR_TYPES, FhirServer, reference_to
from tests.support.messages import MRN_SYSTEM, TWO_NODULES, b64, diagnostic_report, oru
from tests.support.service import Service, size_mm

pytestmark = pytest.mark.interop
STANDING, WITHDRAWN = "preliminary", "entered-in-error"
BOTH = [(4, STANDING), (8, STANDING)]
NEITHER = [(4, WITHDRAWN), (8, WITHDRAWN)]


@pytest.fixture(scope="module")
def ehr(hapi_fhir):
    return FhirServer(hapi_fhir)


@pytest.fixture(scope="module")
def site(tmp_path_factory, ehr):
    """It neither polls nor watches Patients, so it learns of reports by the Subscription, and of no merge."""
    source = {"fhir_url": ehr.url, "fhir_watch": ["DiagnosticReport"], "fhir_poll_seconds": 0}
    destinations = [{"name": "ehr", "url": ehr.url, "results": ["lesions"]}]
    with Service(tmp_path_factory.mktemp("site"), destinations=destinations, **source) as service:
        service.command("subscribe", service.url)
        try:
            hook = {"url": f"{service.url}/events/fhir", "status": "active"}
            service.wait_for(lambda: ehr.held("Subscription", **hook), "the Subscription")
            yield service
        finally:
            service.command("subscribe", service.url, "--remove")


@pytest.fixture
def mrn():
    return uuid4().hex[:12]


def sign(ehr, patient, **changes):
    return ehr.create(diagnostic_report(accession=uuid4().hex, subject={"reference": patient}, **changes))


def correct(ehr, report, text):
    form = [{"contentType": "text/plain", "data": b64(text)}]
    ehr.change(report, status="corrected", issued="2026-01-05T12:00:00Z", presentedForm=form)


def nodules(ehr, patient):
    return sorted((size_mm(found), found["status"]) for found in ehr.held("Observation", patient=patient))


def expect(site, ehr, patient, wanted):
    site.wait_for(lambda: nodules(ehr, patient) == wanted, f"{wanted} in the chart")
    site.settle("deliveries")


def our_report(ehr, patient):
    (report,) = ehr.held("DiagnosticReport", patient=patient, code="urn:radrelay:code|lung-lesions")
    return report


def send_oru(site, mrn, text=TWO_NODULES, status="F", hour=11):
    """Returns the state and the detail of the delivery that follows."""
    site.send_mllp(oru(text, mrn, mrn, status, f"20260105{hour}"))
    return newest_delivery(site)


def newest_delivery(site):
    site.settle("deliveries")
    return site.sql("select state, detail from deliveries order by id desc limit 1")[0]


def merge(ehr, old, survivor):
    ehr.change(old, active=False, link=[{"type": "replaced-by", "other": {"reference": survivor}}])


def visit(ehr, patient):
    kind = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActCode", "code": "AMB"}
    return ehr.create(
        {"resourceType": "Encounter", "status": "finished", "class": kind, "subject": {"reference": patient}}
    )


def test_a_signed_report_comes_back_as_two_nodules_in_one_lobe(site, ehr, mrn):
    patient = ehr.register(mrn)
    encounter = visit(ehr, patient)
    source = sign(ehr, patient, encounter={"reference": encounter})
    expect(site, ehr, patient, BOTH)

    report, observations = our_report(ehr, patient), ehr.held("Observation", encounter=encounter)
    assert [found["bodySite"]["coding"][0]["code"] for found in observations] == ["42400003"] * 2
    assert {link["reference"] for link in report["result"]} == set(map(reference_to, observations))
    assert report["encounter"]["reference"] == encounter
    (provenance,) = ehr.held("Provenance", target=reference_to(report))
    assert provenance["entity"][0]["what"]["reference"] == source
    assert (
        ehr.read(provenance["agent"][0]["who"]["reference"])["type"]["coding"][0]["code"] == "Artificial-Intelligence"
    )
    assert ehr.read(source)["meta"]["versionId"] == "1"


def test_a_transaction_sent_twice_changes_nothing(site, ehr, mrn):
    def versions():
        return {kind: {(found["id"], found["meta"]["versionId"]) for found in ehr.held(kind)} for kind in OUR_TYPES}

    ehr.register(mrn)
    send_oru(site, mrn)
    before = versions()
    site.sql("update deliveries set state = 'waiting' where id = (select max(id) from deliveries)")  # as after a crash
    assert newest_delivery(site) == ("done", None)
    assert versions() == before
    assert all(before.values())


def test_our_own_report_is_sent_back_to_us_and_starts_nothing(site, ehr, mrn):
    patient = ehr.register(mrn)
    sign(ehr, patient)
    expect(site, ehr, patient, BOTH)
    ours = our_report(ehr, patient)

    echoes = "select state from inbox where instr(body, ?)"
    site.wait_for(
        lambda: site.sql(echoes, ours["identifier"][0]["value"].encode()), "the server to tell us of our report"
    )
    site.settle("deliveries")
    assert site.sql(echoes, ours["identifier"][0]["value"].encode()) == [("ignored",)]
    assert (our_report(ehr, patient), nodules(ehr, patient)) == (ours, BOTH)


def test_a_correction_and_then_a_withdrawal_leave_the_server_in_step(site, ehr, mrn):
    patient = ehr.register(mrn)
    source = sign(ehr, patient)
    expect(site, ehr, patient, BOTH)

    correct(ehr, source, "A 9 mm nodule in the right upper lobe.")
    expect(site, ehr, patient, [(4, WITHDRAWN), (9, STANDING)])
    (link,) = our_report(ehr, patient)["result"]
    assert size_mm(ehr.read(link["reference"])) == 9

    ehr.change(source, status=WITHDRAWN)
    expect(site, ehr, patient, [(4, WITHDRAWN), (9, WITHDRAWN)])
    report = our_report(ehr, patient)
    history = sorted(ehr.held("Provenance", target=reference_to(report)), key=lambda found: int(found["id"]))
    assert report["status"] == WITHDRAWN
    assert [found["activity"]["coding"][0]["code"] for found in history] == ["CREATE", "UPDATE", "NULLIFY"]


def test_a_report_moved_to_the_right_patient_takes_its_results_along(site, ehr, mrn):
    wrong, right = ehr.register(mrn), ehr.register(f"{mrn}-2")
    source = sign(ehr, wrong, encounter={"reference": visit(ehr, wrong)})
    expect(site, ehr, wrong, BOTH)

    ehr.change(source, subject={"reference": right})
    expect(site, ehr, right, BOTH)
    expect(site, ehr, wrong, NEITHER)
    # Neither chart links to the other: the source is now the right patient's, and the visit is still the wrong one's.
    assert "reference" not in our_report(ehr, wrong)["extension"][0]["valueReference"]
    assert "reference" not in our_report(ehr, right).get("encounter", {})


def test_a_deleted_report_is_withdrawn_without_a_link_to_it(site, ehr, mrn):
    patient = ehr.register(mrn)
    source = sign(ehr, patient)
    expect(site, ehr, patient, BOTH)

    (provenance,) = ehr.held("Provenance", entity=source)
    ehr.call("DELETE", reference_to(provenance))  # HAPI deletes nothing that is linked to
    ehr.call("DELETE", source)
    expect(site, ehr, patient, NEITHER)


def test_a_multiple_match_is_parked_with_its_reason_until_it_is_mended(site, ehr, mrn):
    patient = ehr.register(mrn)
    send_oru(site, mrn)
    twin = ehr.create(next(found for found in ehr.held("Observation", patient=patient) if size_mm(found) == 8))

    state, reason = send_oru(site, mrn, "A 9 mm nodule in the right upper lobe.", "C", 12)
    assert state == "parked"
    assert "HTTP 412" in reason
    assert "Multiple resources match" in reason
    assert nodules(ehr, patient) == [*BOTH, (8, STANDING)]

    ehr.call("DELETE", twin)
    site.command("replay")
    expect(site, ehr, patient, [(4, WITHDRAWN), (9, STANDING)])


def test_results_go_to_the_record_that_replaced_a_merged_one(site, ehr, mrn):
    first, second, survivor = (ehr.register(number) for number in (mrn, f"{mrn}-2", f"{mrn}-3"))
    merge(ehr, first, second)
    merge(ehr, second, survivor)
    sign(ehr, first)
    expect(site, ehr, survivor, BOTH)
    assert nodules(ehr, first) == nodules(ehr, second) == []


def test_after_hapis_own_merge_a_number_on_both_records_is_one_patient(site, ehr, mrn):
    old, survivor = ehr.register(mrn), ehr.register(f"{mrn}-2")
    send_oru(site, mrn)
    records = {"source-patient": old, "target-patient": survivor}
    parameters = [{"name": name, "valueReference": {"reference": record}} for name, record in records.items()]
    ehr.call("POST", "Patient/$merge", {"resourceType": "Parameters", "parameter": parameters})
    assert len(ehr.held("Patient", identifier=f"{MRN_SYSTEM}|{mrn}")) == 2

    assert send_oru(site, mrn, "A 9 mm nodule in the right upper lobe.", "C", 12) == ("done", None)
    assert (nodules(ehr, old), nodules(ehr, survivor)) == ([], [(4, WITHDRAWN), (9, STANDING)])


@pytest.mark.parametrize(("successors", "cause"), [(0, "is inactive"), (2, "not by exactly one"), ("itself", "no end")])
def test_a_retired_record_without_one_successor_gets_nothing(site, ehr, mrn, successors, cause):
    old = ehr.register(mrn)
    others = [old] if successors == "itself" else [ehr.register(f"{mrn}-{number}") for number in range(successors)]
    ehr.change(old, active=False, link=[{"type": "replaced-by", "other": {"reference": other}} for other in others])
    state, reason = send_oru(site, mrn)
    assert state == "parked"
    assert cause in reason
    assert not any(nodules(ehr, patient) for patient in (old, *others))


def test_a_patient_registered_after_the_report_is_found_at_once(site, ehr, mrn):
    assert send_oru(site, mrn)[0] == "parked"
    patient = ehr.register(mrn)
    site.command("replay")
    assert newest_delivery(site) == ("done", None)
    assert nodules(ehr, patient) == BOTH


def test_a_withdrawal_reaches_the_chart_though_the_patient_now_has_a_double(site, ehr, mrn):
    patient = ehr.register(mrn)
    send_oru(site, mrn)
    double = ehr.register(mrn)
    assert send_oru(site, mrn, status="X", hour=12) == ("done", None)
    assert (nodules(ehr, patient), nodules(ehr, double)) == (NEITHER, [])
