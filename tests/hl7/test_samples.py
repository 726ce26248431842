"""The default profile on public messages, against what plain splitting finds in them."""

import re

import pytest

from radrelay.core.events import Ignored, PatientEvent, ReportEvent
from radrelay.intake.files import FileReader
from radrelay.settings import Settings

UID = "1.2.392.200036.9125.0.198811291108.7"


@pytest.fixture(scope="module")
def samples(data_dir):
    reader = FileReader(Settings())

    def samples(*patterns):
        paths = [path for pattern in patterns for path in sorted((data_dir / "messages" / "hl7v2").glob(pattern))]
        assert paths
        return [(path, event) for path in paths for item in reader.items(str(path)) for event in item]

    return samples


def test_scout_reports(samples):
    authorities = Settings().authority_map
    for path, event in samples("rad-scout-*"):
        raw = path.read_bytes().decode("cp1252" if "latin1" in path.name else "utf-8")
        segments = [line.split("|") for line in raw.split("\r")]
        first = {fields[0]: fields for fields in reversed(segments)}
        lines = [fields for fields in segments if fields[0] == "OBX" and fields[2] != "RP"]
        ids = first["PID"][3].split("~")
        patient = next((id_ for id_ in ids if id_.endswith("^MR")), ids[0] or first["PID"][2]).split("^")[0]
        signed = (first["OBR"][25] or lines[0][11]) in ("F", "Final")
        assert type(event) is ReportEvent, path.name
        assert (authorities.ranked(event.patient)[0].value, event.exam.accession) == (patient, first["OBR"][3])
        assert event.exam.study_uid == (first["ZDS"][1].split("^")[0] if "ZDS" in first else None)
        assert (event.status, event.addendum_only) == ("final" if signed else "preliminary", "multi-id" in path.name)
        assert event.text.split() == " ".join(fields[5] for fields in lines).replace("~", " ").split(), path.name


def test_dcm4che_orders_and_reports(samples):
    events = {path.stem.rsplit("-", 1)[1]: event for path, event in samples("rad-dcm4che-O*")}
    found = {(event.patient.ids[0].value, event.exam.accession, event.exam.study_uid) for event in events.values()}
    assert found == {("PID_1", "AccessionNumber", UID)}
    assert all("not complete" in events[name].reason for name in ("ImagingOrder", "GeneralOrder"))
    assert [(events[name].status, events[name].unreadable) for name in ("PDF", "SR")] == [("final", None)] * 2
    assert "PDF" in events["PDF"].text
    assert "Liver Mass: 4mmx6mm" in events["SR"].text.splitlines()
    assert UID not in events["SR"].text


def test_merges(samples):
    for path, event in samples("*-A40-*", "*-A47-*"):
        retired = re.search(r"MRG\|(\w+)", path.read_text())[1]
        assert (type(event), [prior.ids[0].value for prior in event.replaces]) == (PatientEvent, [retired])


def test_all_else_is_ignored(samples):
    others = (
        "*LAB*",
        "mirth-*",
        "ms-OR*",
        "ms-OMG*",
        "ms-SIU*",
        "ms-ADT-A0[13]*",
        "ms-ADT04*",
        "lfh-sample*",
        "*T02-03*",
    )
    assert {type(event) for _, event in samples(*others)} == {Ignored}
