from datetime import UTC, datetime

import pytest

from radrelay.core.errors import ConfigurationError
from radrelay.core.events import Ignored, PatientEvent, ReportEvent, StudyEvent, Unusable
from radrelay.core.mappings import Mappings
from radrelay.hl7.events import Hl7Translator
from radrelay.hl7.header import decode
from radrelay.hl7.message import split_messages
from tests.support.messages import b64, msh, order, oru, pid, segment
from tests.support.results import event_of

TEXT = "Heart & lungs:\nAn 8 mm nodule."


def obx(value, kind="TX", **fields):
    return segment("OBX", **{"f1": 1, "f2": kind, "f5": value, "f11": "F"} | fields)


WRITINGS = {
    "an OBX a line": oru(obx=[obx("Heart \\T\\ lungs:"), obx("An 8 mm nodule.")]),
    "repeats, with & unescaped": oru(obx=[obx("Heart & lungs:~An 8 mm nodule.")]),
    "formatted text": oru(obx=[obx("\\H\\Heart \\T\\ lungs:\\N\\\\.br\\An 8 mm nodule.", "FT")]),
    "hexadecimal break": oru(obx=[obx("Heart & lungs:\\X0D0A\\An 8 mm nodule.")]),
    "a raw line feed": oru(obx=[obx(TEXT)]),
    "indented segments": oru(TEXT).replace("\r", "\n  "),
    "LF endings": oru(TEXT).replace("\r", "\n"),
    "CRLF endings and blank lines": "\r\n" + oru(TEXT).replace("\r", "\r\n\r\n"),
    "other delimiters": oru(TEXT).replace("^~\\&", "^~\\$").translate(str.maketrans("|^", "#!")),
    "base64 text": oru(obx=[obx(f"^text^plain^Base64^{b64(TEXT)}", "ED")]),
    "HTML": oru(obx=[obx("^text^html^Base64^" + b64("Heart &amp; lungs:<br>An <b>8</b> mm nodule."), "ED")]),
    "RTF": oru(obx=[obx("^text^rtf^Base64^" + b64("{\\rtf1 Heart & lungs:\\par An 8 mm nodule.}"), "ED")]),
    "text and the same again attached": oru(obx=[obx(TEXT), obx(f"^text^plain^Base64^{b64(TEXT)}", "ED")]),
    "beside a UID and a link": oru(obx=[obx("1.2.3", "ST", f3="113014"), obx(TEXT), obx("http://pacs", "RP")]),
}


@pytest.mark.parametrize("message", WRITINGS.values(), ids=WRITINGS)
def test_a_report_reads_the_same_however_it_is_written(message):
    event = event_of(message)
    assert (event.text, event.status, event.exam.accession) == (TEXT, "final", "A1")
    assert event.patient.ids[0].value == "100"


def test_a_stray_backslash_or_separator_loses_no_text():
    assert event_of(oru("Lungs | 8 mm nodule")).text == "Lungs | 8 mm nodule"
    assert event_of(oru("T1\\T2 signal. An 8 mm nodule.")).text == "T1\\T2 signal. An 8 mm nodule."


def test_an_unreadable_attachment_is_named():
    event = event_of(oru(obx=[obx("^application^pdf^Base64^" + b64("not a PDF"), "ED")]))
    assert "damaged or encrypted PDF" in event.unreadable


@pytest.mark.parametrize(
    ("obr_25", "obx_11", "status"),
    [
        ("C", "F", "corrected"),
        ("Wet Read", "", "preliminary"),
        ("final", "", "final"),
        ("", "F", "final"),
        ("", "P", "preliminary"),
        ("X", "F", "cancelled"),
        ("F", "W", "cancelled"),
    ],
)
def test_status(obr_25, obx_11, status):
    assert event_of(oru(status=obr_25, obx=[obx("Text", f11=obx_11)])).status == status


KINDS = {
    "a complete order": (order(), StudyEvent),
    "a new order": (order(control="NW", state="SC"), Ignored),
    "no status": (oru(status=""), Unusable),
    "a lab result": (oru().replace("|CT|", "|CH|"), Ignored),
    "pathology without a section": (oru().replace("|CT|", "||").replace("CTC^CT chest", "SP^Pathology"), Ignored),
    "imaging without a section": (oru().replace("|CT|", "||"), ReportEvent),
    "a merge": (msh("ADT^A40") + "\r" + pid("1") + "\rMRG|2^^^HOSP", PatientEvent),
    "an admission": (msh("ADT^A01") + "\r" + pid("1"), Ignored),
}


@pytest.mark.parametrize(("message", "kind"), KINDS.values(), ids=KINDS)
def test_kind(message, kind):
    assert type(event_of(message)) is kind


def test_each_order_of_a_message_keeps_its_own_patient():
    second = oru("Second.", patient="200", accession="A2").split("\r", 1)[1]
    third = oru("Third.", accession="A3").split("\r", 2)[2]
    events = Hl7Translator(Mappings()).events(oru("First.") + second + third)
    assert [(event.patient.ids[0].value, event.exam.accession, event.text) for event in events] == [
        ("100", "A1", "First."),
        ("200", "A2", "Second."),
        ("200", "A3", "Third."),
    ]


def test_a_social_security_number_is_not_kept():
    event = event_of(oru(patient="123456789^^^SSA^SS~100"))
    assert [id_.value for id_ in event.patient.ids] == ["100"]


def test_the_offset_in_msh_7_is_the_default_for_the_message():
    event = event_of(oru(sent="20260105120000-0500"))
    assert event.issued_at == datetime(2026, 1, 5, 16, tzinfo=UTC)


def test_a_sender_profile_moves_the_accession(tmp_path):
    (tmp_path / "senders.toml").write_text('[[sender]]\napplication = "ris"\naccession = ["OBR-7"]')
    translator = Hl7Translator(Mappings(tmp_path))
    assert translator.events(oru())[0].exam.accession == "20260105100000"
    assert translator.events(oru().replace("|RIS|", "|OTHER|"))[0].exam.accession == "A1"


def test_a_mistyped_profile_is_named(tmp_path):
    (tmp_path / "senders.toml").write_text('[[sender]]\nacession = ["OBR-7"]')
    with pytest.raises(ConfigurationError, match="acession"):
        Hl7Translator(Mappings(tmp_path))


def test_public_samples(data_dir):
    translator = Hl7Translator(Mappings())
    paths = sorted((data_dir / "messages" / "hl7v2").iterdir())
    assert paths
    for path in paths:
        for message in split_messages(decode(path.read_bytes())):
            event = translator.events(message)[0]
            if path.name.startswith("rad-scout"):
                obr = next(line for line in message.split("\r") if line.startswith("OBR|"))
                assert (type(event), event.exam.accession) == (ReportEvent, obr.split("|")[3]), path.name
            elif path.name.startswith("rad-dcm4che-O"):
                assert event.exam.accession == "AccessionNumber", path.name
            elif "lab" in path.name.lower():
                assert type(event) is Ignored, path.name
