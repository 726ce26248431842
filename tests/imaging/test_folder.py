from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from pydicom.uid import DeflatedExplicitVRLittleEndian

from radrelay.core.errors import MalformedInputError, TemporaryError
from radrelay.core.readings import Instance
from radrelay.imaging import dicom, folder
from radrelay.imaging.folder import FolderSource
from tests.imaging.samples import STUDY, as_bytes, encoded, save, tiny


def test_a_study_is_found_at_any_depth_under_any_name(tmp_path):
    dataset = tiny(IssuerOfPatientID="NORTH", StudyTime="0930", TimezoneOffsetFromUTC="-0400")
    save(dataset, tmp_path / "a" / ".b" / "IM0001")
    save(dataset, tmp_path / "copy.txt")
    save(tiny(StudyInstanceUID="1.2.30", AccessionNumber="A10"), tmp_path / "other.dcm")
    (tmp_path / "notes.dcm").write_text("not DICOM")
    (tmp_path / "broken link").symlink_to("nowhere")
    source = FolderSource(tmp_path)
    taken = datetime.fromisoformat("2024-06-15T09:30-04:00")
    expected = Instance(STUDY, "1.2.3.1", dataset.SOPInstanceUID, "P1", "NORTH", "A1", "CR", taken)
    expected = replace(expected, size_bytes=(tmp_path / "copy.txt").stat().st_size, sop_class=dataset.SOPClassUID)
    assert source.find(study_uid=STUDY, accession="A10") == [expected]
    assert source.find(study_uid=None, accession="A1") == [expected]
    assert FolderSource(tmp_path).fetch(expected).PixelData == dataset.PixelData


@pytest.mark.parametrize(("study_uid", "accession"), [(None, None), ("", ""), ("1.2", None), (None, "*")])
def test_only_an_exact_identifier_matches(tmp_path, study_uid, accession):
    save(tiny(AccessionNumber=""), tmp_path / "image")
    assert FolderSource(tmp_path).find(study_uid=study_uid, accession=accession) == []


def test_polling_opens_only_what_changed(tmp_path, monkeypatch):
    for name in ("kept", "changed", "removed"):
        save(tiny(), tmp_path / name)
    source = FolderSource(tmp_path)
    source.find(study_uid=STUDY, accession=None)
    save(tiny(PatientID="P2000"), tmp_path / "changed")
    (tmp_path / "removed").unlink()
    opened, read = [], folder.read_instance
    monkeypatch.setattr(folder, "read_instance", lambda file: opened.append(file.name) or read(file))
    assert {instance.patient_id for instance in source.find(study_uid=STUDY, accession=None)} == {"P1", "P2000"}
    assert opened == [str(tmp_path / "changed")]


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_an_invalid_date_hides_no_image_and_is_not_logged(tmp_path, caplog):
    save(tiny(StudyDate="31/02/99"), tmp_path / "image")
    (instance,) = FolderSource(tmp_path).find(study_uid=STUDY, accession=None)
    assert instance.acquired_at is None
    assert not caplog.records


def test_a_missing_folder_or_image_is_temporary(tmp_path):
    with pytest.raises(TemporaryError, match="missing"):
        FolderSource(tmp_path / "unmounted").find(study_uid=STUDY, accession=None)
    path = save(tiny(), tmp_path / "image")
    source = FolderSource(tmp_path)
    (instance,) = source.find(study_uid=STUDY, accession=None)
    path.unlink()
    with pytest.raises(TemporaryError):
        source.fetch(instance)


def test_a_file_with_no_preamble_is_found(tmp_path):
    (tmp_path / "IM1").write_bytes(as_bytes(tiny())[132:])
    source = FolderSource(tmp_path)
    (instance,) = source.find(study_uid=STUDY, accession=None)
    assert source.fetch(instance).PixelData == tiny().PixelData


def test_a_file_that_inflates_past_the_limit_is_listed_and_then_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(dicom, "MAX_OBJECT_BYTES", 16 * 2**20)
    save(encoded(np.zeros((3000, 3000), np.uint16), DeflatedExplicitVRLittleEndian, 16), tmp_path / "image")
    source = FolderSource(tmp_path)
    (instance,) = source.find(study_uid=STUDY, accession=None)
    with pytest.raises(MalformedInputError, match="larger than 16 MiB"):
        source.fetch(instance)
