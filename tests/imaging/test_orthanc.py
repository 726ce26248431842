from pathlib import Path

import numpy as np
import pydicom
import pytest
from dicomweb_client import DICOMwebClient

from radrelay.imaging.dicom import describe
from radrelay.imaging.dicomweb import DicomWebSource
from radrelay.imaging.pixels import dicom_picture
from tests.counterparts.orthanc import orthanc
from tests.imaging.samples import STUDY, SYNTAXES, chest_in, sample_path, save, tiny

pytestmark = pytest.mark.interop

PATIENT = {"SpecificCharacterSet": "ISO_IR 100", "PatientID": "Å-1", "IssuerOfPatientID": "NORTH", "StudyTime": "0930"}
IMAGES = [tiny(**PATIENT) for _ in range(3)]
ACCESSIONS = ["A10", "a1", "A*", "A 1&b=+", "A,1"]
CHESTS = {
    syntax: chest_in(syntax, StudyInstanceUID=f"1.4.{index}", AccessionNumber="C")
    for index, syntax in enumerate(SYNTAXES)
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orthanc")
    others = [tiny(StudyInstanceUID=f"1.3.{index}", AccessionNumber=value) for index, value in enumerate(ACCESSIONS)]
    others += [dataset for dataset, _ in CHESTS.values()]
    with orthanc(folder) as url:
        made = [pydicom.dcmread(save(dataset, folder / "image")) for dataset in IMAGES + others]
        DICOMwebClient(url).store_instances([*made, pydicom.dcmread(sample_path("RG1_J2KI.dcm"))])
        yield DicomWebSource(url)


@pytest.mark.parametrize(("study_uid", "accession"), [(STUDY, "A10"), (None, "A1")])
def test_the_listing_equals_the_headers(source, study_uid, accession):
    found = source.find(study_uid=study_uid, accession=accession)
    assert set(found) == {describe(image) for image in IMAGES}
    assert describe(source.fetch(found[0])) == found[0]


@pytest.mark.parametrize("accession", ACCESSIONS)
def test_an_accession_matches_only_itself(source, accession):
    assert [found.accession for found in source.find(study_uid=None, accession=accession)] == [accession]


@pytest.mark.parametrize(("study_uid", "accession"), [("1.2", None), (None, "*"), (None, "A?"), (None, None)])
def test_nothing_is_found_for_an_absent_study(source, study_uid, accession):
    assert source.find(study_uid=study_uid, accession=accession) == []


def test_a_compressed_study_scores_as_its_file_does(source, reader):
    (reading,) = reader.read_study(source, source.find(study_uid=None, accession="exam Number"), None)
    assert reading.scores
    assert reading.scores == reader.read_file(Path(sample_path("RG1_J2KI.dcm"))).scores


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_each_transfer_syntax_comes_through(source, syntax):
    stored, shares = CHESTS[syntax]
    (instance,) = source.find(study_uid=stored.StudyInstanceUID, accession=None)
    assert instance.sop_class == stored.SOPClassUID
    assert np.abs(dicom_picture(source.fetch(instance)).stored - shares).max() < 0.02
