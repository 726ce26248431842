"""Faults that a real server will not show on request. The rest is tested against HAPI."""

import pytest

from radrelay.core.errors import RefusedError, TemporaryError
from radrelay.core.identity import Patient, PatientId
from radrelay.delivery.fhir_chart import ChartFinder
from tests.support.messages import MRN_SYSTEM
from tests.support.results import HOSPITAL

PATIENT = Patient((PatientId("100", "HOSP"),))


class FaultyServer:
    """Answers any search with all its records, or fails every call."""

    url = "http://ehr.example.org/fhir"

    def __init__(self, *records, failure=None):
        self._records, self._failure = records, failure

    def search(self, *_):
        if self._failure:
            raise self._failure
        return self._records

    def read(self, reference):
        return next((record for record in self.search() if reference == f"Patient/{record['id']}"), None)


def record(number, mrn, **details):
    return {"id": number, "identifier": [{"system": MRN_SYSTEM, "value": mrn}], **details}


def finder(*records, failure=None):
    return ChartFinder(FaultyServer(*records, failure=failure), HOSPITAL, is_source=True)


def test_a_server_that_ignores_the_search_gets_no_result_in_a_strangers_chart():
    with pytest.raises(RefusedError, match="0 Patients"):
        finder(record("1", "200")).patient_id(PATIENT)


def test_a_successor_on_another_server_is_not_taken_for_its_namesake_here():
    link = {"type": "replaced-by", "other": {"reference": "http://other.example.org/fhir/Patient/2"}}
    with pytest.raises(RefusedError, match="was replaced"):
        finder(record("1", "100", link=[link]), record("2", "200")).patient_id(PATIENT)


def test_what_we_may_not_read_holds_up_no_delivery():
    forbidden = finder(failure=RefusedError("HTTP 403"))
    assert (forbidden.may_link("1", "Encounter/7"), forbidden.filed_under("result")) == (False, None)


def test_an_outage_does_not_cost_a_result_its_links():
    with pytest.raises(TemporaryError):
        finder(failure=TemporaryError("HTTP 503")).may_link("1", "Encounter/7")
