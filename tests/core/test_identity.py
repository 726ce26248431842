import pytest

from radrelay.core.identity import Authorities, Authority, Patient, PatientId

SITE = Authorities([Authority("HOSP", "http://h/mrn", ("1.2.3",))])


def test_the_key_does_not_depend_on_the_order_or_spelling_of_ids():
    ids = (PatientId("9", "EMPI", "MR"), PatientId("1", "hosp"))
    keys = {SITE.key(Patient(listed)) for listed in (ids, ids[::-1], (PatientId("1", "http://h/mrn"),))}
    assert keys == {"HOSP|1"}


def test_the_same_id_under_another_authority_is_another_patient():
    assert SITE.key(Patient((PatientId("1", "OTHER"),))) != SITE.key(Patient((PatientId("1", "HOSP"),)))


@pytest.mark.parametrize(
    ("value", "issuer", "agrees"),
    [("1", "", True), ("1", "1.2.3", True), ("1", "OTHER", False), ("2", "", False), ("", "", False)],
)
def test_a_dicom_header(value, issuer, agrees):
    assert SITE.agrees(Patient((PatientId("1", "http://h/mrn"),)), value, issuer) is agrees
