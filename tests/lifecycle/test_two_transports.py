"""One report by both HL7 v2 and FHIR, at a site that has set no authorities."""

from itertools import permutations

from tests.support.messages import MRN_SYSTEM, TWO_NODULES, adt, diagnostic_report, oru, segment, unique


def with_visit(message):
    return message.replace("\rOBR|", f"\r{segment('PV1', f1=1, f2='O', f19='V7')}\rOBR|")


def test_either_order_gives_one_result_with_all_that_either_said(own_relay):
    for updated in ("2026-01-05T11:30:00Z", "2026-01-05T12:30:00Z"):  # either may be the one that stands
        for named in (True, False):
            for order in permutations(range(2)):
                patient = unique("T")
                subject = {"reference": f"Patient/{patient}x"}
                subject |= {"identifier": {"system": MRN_SYSTEM, "value": patient}} if named else {}
                changes = {
                    "subject": subject,
                    "meta": {"lastUpdated": updated},
                    "effectiveDateTime": "2026-01-05T05:00:00-05:00",
                }
                copies = (
                    with_visit(oru(patient=patient, accession=patient)),
                    diagnostic_report(TWO_NODULES.replace("\n", " "), accession=patient, **changes),
                )
                for position in order:
                    own_relay.receive(copies[position])
                    own_relay.deliver()
                (revision,) = own_relay.revisions(patient)
                result = revision.result
                assert (revision.number, len(own_relay.ehr.received[result.id])) == (1, 1)
                assert (result.exam.visit.number, result.source) == ("V7", f"DiagnosticReport/report-{patient}")
                assert (result.patient.fhir_id, result.patient.family_name) == (f"{patient}x", "TESTNAME")


def test_a_copy_with_only_the_conclusion_takes_nothing_away(own_relay):
    impression = "An 8 mm nodule in the right upper lobe."
    own_relay.receive(oru(f"FINDINGS: A 4 mm nodule in the lingula.\nIMPRESSION: {impression}"))
    own_relay.receive(diagnostic_report(impression, meta={"lastUpdated": "2026-01-05T13:00:00Z"}))
    assert own_relay.sizes("100") == [4, 8]


def test_a_merge_by_one_transport_and_a_deletion_by_the_other(own_relay):
    own_relay.receive(diagnostic_report(), oru(), adt("A40", "200", "100"))
    assert (own_relay.sizes("100"), own_relay.sizes("200")) == ([], [4, 8])
    entry = {"request": {"method": "DELETE", "url": "DiagnosticReport/report-A1"}}
    own_relay.receive({"resourceType": "Bundle", "type": "history", "entry": [entry]})
    assert own_relay.sizes("200") == []


def test_equal_numbers_at_two_hospitals_or_on_two_days_are_two_reports(own_relay):
    own_relay.receive(oru(), oru().replace("HOSP", "SOUTH"))
    own_relay.receive(diagnostic_report(effectiveDateTime="2024-03-01T10:00:00Z"))
    assert [len(own_relay.results(key)) for key in ("HOSP|100", "SOUTH|100", f"{MRN_SYSTEM}|100")] == [1, 1, 1]
