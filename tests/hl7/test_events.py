from datetime import UTC, datetime

import pytest

from radrelay.core.errors import ConfigurationError
from radrelay.core.events import Ignored, PatientEvent, ReportEvent, StudyEvent, Unusable
from radrelay.core.mappings import Mappings
from radrelay.hl7.events import Hl7Translator
from tests.support.messages import TWO_NODULES, b64, msh, order, oru, pid, segment
from tests.support.reading import event_of, events_of
from tests.support.writings import pdf

TEXT = "Heart & lungs:\nAn 8 mm nodule."


def obx(value, kind="TX", **fields):
    return segment("OBX", **{"f1": 1, "f2": kind, "f5": value, "f11": "F"} | fields)


WRITINGS = {
    "an OBX a line": oru(obx=[obx("Heart \\T\\ lungs:"), obx("An 8 mm nodule.")]),
    "repeats, with & unescaped": oru(obx=[obx("Heart & lungs:~An 8 mm nodule.")]),
    "formatted text": oru(obx=[obx("\\H\\Heart \\T\\ lungs:\\N\\\\.br\\An 8 mm nodule.", "FT")]),
    "hexadecimal break": oru(obx=[obx("Heart & lungs:\\X0D0A\\An 8 mm nodule.")]),
    "no-break spaces": oru(TEXT.replace(" ", "\xa0")),
    "a raw line feed": oru(obx=[obx(TEXT)]),
    "indented segments": oru(TEXT).replace("\r", "\n  "),
    "LF endings": oru(TEXT).replace("\r", "\n"),
    "CRLF endings and blank lines": "\r\n" + oru(TEXT).replace("\r", "\r\n\r\n"),
    "other delimiters": oru(TEXT).replace("^~\\&", "^~\\$").translate(str.maketrans("|^", "#!")),
    "continued in an ADD": oru(TEXT).replace("8 mm no", "8 mm no\rADD|"),
    "base64 with no source": oru(obx=[obx(f"text^plain^Base64^{b64(TEXT)}", "ED")]),
    "base64 and nothing else": oru(obx=[obx(b64(TEXT), "ED")]),
    "base64 in a field typed as text": oru(obx=[obx(f"^text^^Base64^{b64(TEXT)}")]),
    "base64, an OBX a line": oru(obx=[obx(f"^text^plain^Base64^{b64(line)}", "ED") for line in TEXT.splitlines()]),
    "HTML breaks in text": oru(obx=[obx("Heart & lungs:<BR>An <b>8</b> mm nodule.")]),
    "RTF with its backslashes unescaped": oru(obx=[obx("{\\rtf1\\ansi Heart & lungs:\\par An 8 mm nodule.}", "FT")]),
    "a coded impression": oru(obx=[obx("^Heart \\T\\ lungs:~^An 8 mm nodule.", "CE", f3="71020&IMP")]),
    "in NTEs": oru(obx=["NTE|1||Heart & lungs:", "NTE|2||An 8 mm nodule."]).replace("\rOBR", "\rNTE|||Deaf.\rOBR"),
    "beside a weight": oru(obx=[obx("65", "ST", f3="^Body Weight", f6="kg"), obx(TEXT)]),
    "after an OBX about the patient": oru(TEXT).replace("\rOBR", f"\r{obx('Smoker.')}\rOBR"),
    "in an order message": oru(TEXT).replace("ORU^R01", "ORM^O01").replace("\rOBR", "\rORC|RE\rOBR"),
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
    for row in ("1|RUL|8 mm", "1|RUL|8 mm|solid|new|series 4|image 12|PET"):
        assert event_of(oru(row)).text.startswith(row)
    assert event_of(oru("T1\\T2 signal. An 8 mm nodule.")).text == "T1\\T2 signal. An 8 mm nodule."


@pytest.mark.parametrize(
    ("charset", "written", "text"),
    [
        ("", "8\\XD7\\6", "8×6"),
        ("", "8\\XC3\\\\X97\\6", "8×6"),
        ("8859/5", "\\XDCDC\\", "мм"),
        ("UNICODE UTF-8", "8\\XD7\\6", "8\\XD7\\6"),
        ("", "a\\E\\.br\\E\\b\\.BR\\c", "a\\.br\\b\nc"),
    ],
)
def test_escapes_are_read_once_and_in_the_declared_character_set(charset, written, text):
    assert event_of(oru(written, extra=f"||||||{charset}")).text == text


def test_an_accent_is_one_character_however_it_was_typed():
    assert event_of(oru("caracte\u0301rise\u0301")).text == "caractérisé"


def test_a_section_that_only_obx_3_names_gets_its_heading():
    sections = [obx("It is 9 mm.", f3="&ADT"), obx("FINDINGS: A nodule.", f3="&GDT"), obx("Nodule.", f3="CT&IMP")]
    assert event_of(oru(obx=sections)).text == "ADDENDUM:\nIt is 9 mm.\nFINDINGS: A nodule.\nIMPRESSION:\nNodule."
    stated = [obx("A nodule.", f3="&GDT"), obx("Impression: Nodule.", f3="&IMP")]
    assert event_of(oru(obx=stated)).text == "A nodule.\nImpression: Nodule."


def test_a_printed_copy_does_not_repeat_the_report():
    first, second = TWO_NODULES.splitlines()
    printed = obx("^application^pdf^Base64^" + b64(pdf(["City Hospital", first], ["Page 2", second])), "ED")
    assert event_of(oru(obx=[obx(TWO_NODULES), printed])).text.count("nodule") == 2
    assert event_of(oru(obx=[obx(TWO_NODULES.replace("4 mm", "5 mm")), printed])).text.count("nodule") == 4


def test_a_picture_is_missed_only_where_it_may_be_the_report():
    picture = obx("^image^jpeg^Base64^" + b64(b"\xff\xd8\xff"), "ED")
    assert event_of(oru(obx=[obx(TWO_NODULES), picture])).unreadable is None
    assert "image/jpeg" in event_of(oru(obx=[obx("See the scan."), picture])).unreadable


def test_a_report_in_ntes_is_read_but_a_comment_is_not():
    pointer = obx("See below.")
    assert "nodule" in event_of(oru(obx=[pointer, "NTE|||FINDINGS: A nodule.", "NTE|||IMPRESSION: As above."])).text
    assert "nodule" not in event_of(oru(obx=[pointer, "NTE|||Reason: lung nodule."])).text


def test_part_of_a_report_never_passes_for_the_whole():
    assert "DSC" in event_of(oru() + "DSC|NEXT1").unreadable
    many = [obx(f"^text^plain^Base64^{b64(str(number))}", "ED", f3=number) for number in range(51)]
    assert "more than 50 attachments" in event_of(oru(obx=many)).unreadable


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


def unsectioned(procedure, text=TEXT):
    return oru(text).replace("|CT|", "||").replace("CTC^CT chest", procedure).replace("|RIS|", "|EHR|")


KINDS = {
    "a complete order": (order(), StudyEvent),
    "a new order": (order(control="NW", state="SC"), Ignored),
    "no status": (oru(status=""), Unusable),
    "a lab result": (oru().replace("|CT|", "|CH|"), Ignored),
    "pathology without a section": (oru().replace("|CT|", "||").replace("CTC^CT chest", "SP^Pathology"), Ignored),
    "imaging without a section": (oru().replace("|CT|", "||"), ReportEvent),
    "OMI": (order().replace("ORM^O01", "OMI^O23"), StudyEvent),
    "OMG": (order(state="Completed").replace("ORM^O01", "OMG^O19"), StudyEvent),
    "taken but not yet read": (oru(status="I", obx=[]).replace("\rOBR", "\rORC|SC||||CM\rOBR"), StudyEvent),
    "a status only in ORC-5": (oru(status="").replace("\rOBR", "\rORC|RE||||Final\rOBR"), ReportEvent),
    "a knee": (unsectioned("KNEE LT 3V", "No fracture."), ReportEvent),
    "an unnamed exam from a RIS": (unsectioned("4711", "No fracture.").replace("|EHR|", "|RIS|"), ReportEvent),
    "an unnamed exam from elsewhere": (unsectioned("4711", "No fracture."), Ignored),
    "a CT-guided biopsy": (unsectioned("CT guided lung biopsy"), ReportEvent),
    "its pathology": (unsectioned("Lung, needle core", "GROSS DESCRIPTION: A lung mass."), Ignored),
    "a chlamydia test": (unsectioned("CT/NG PCR", "Not detected."), Ignored),
    "lung function": (unsectioned("Pulmonary function test", "IMPRESSION: Normal lung volumes."), Ignored),
    "a specimen": (unsectioned("4711", "By mass spectrometry.") + "SPM|1", Ignored),
    "a reference range": (unsectioned("4711", "By mass spectrometry.") + obx(4, "NM", f7="3-5"), Ignored),
    "a ZDS that holds no UID": (unsectioned("Urinalysis", "Clear.") + "ZDS|SIGN|77^DOE", Ignored),
    "a merge": (msh("ADT^A40") + "\r" + pid("1") + "\rMRG|2^^^HOSP", PatientEvent),
    "an admission": (msh("ADT^A01") + "\r" + pid("1"), Ignored),
}


@pytest.mark.parametrize(("message", "kind"), KINDS.values(), ids=KINDS)
def test_kind(message, kind):
    assert type(event_of(message)) is kind


def test_each_order_of_a_message_keeps_its_own_patient():
    second = oru("Second.", patient="200", accession="A2").split("\r", 1)[1]
    third = oru("Third.", accession="A3").split("\r", 2)[2]
    events = events_of(oru("First.") + second + third)
    assert [(event.patient.ids[0].value, event.exam.accession, event.text) for event in events] == [
        ("100", "A1", "First."),
        ("200", "A2", "Second."),
        ("200", "A3", "Third."),
    ]


def under_obr(accession, *lines):
    return oru(accession=accession, obx=[obx(line) for line in lines]).split("\r", 2)[2]


def test_sections_under_obrs_of_their_own_are_one_report():
    event = event_of(oru("FINDINGS: A nodule.") + under_obr("A1", "IMPRESSION: Nodule."))
    assert event.text == "FINDINGS: A nodule.\n\nIMPRESSION: Nodule."


def test_one_report_of_several_exams_gives_its_lesions_once():
    events = events_of(oru(obx=[]) + under_obr("A2") + under_obr("A3", TEXT))
    found = [(event.exam.accession, event.status, event.text) for event in events]
    assert found == [("A1", "preliminary", ""), ("A2", "preliminary", ""), ("A3", "final", TEXT)]
    assert [event.status for event in events_of(oru(obx=[]) + under_obr("A2"))] == ["final", "final"]


@pytest.mark.parametrize(("trigger", "availability"), [("T11", ""), ("T04", "CA")])
def test_a_cancelled_document_cancels_each_of_its_orders(trigger, availability):
    txa = segment("TXA", f2="DI", f17="AU", f19=availability)
    events = events_of("\r".join([msh(f"MDM^{trigger}"), pid("1"), "OBR|1||A1", "OBR|2||A2", txa]))
    assert [(event.exam.accession, event.status) for event in events] == [("A1", "cancelled"), ("A2", "cancelled")]


def test_each_study_of_an_order_is_an_event():
    events = events_of(order() + "IPC|A7||1.2.7\rIPC|A7||1.2.7\rIPC|A8||1.2.8")
    assert [(event.exam.accession, event.exam.study_uid) for event in events] == [("A7", "1.2.7"), ("A8", "1.2.8")]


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


def test_a_sender_profile_says_where_all_else_sits(tmp_path):
    (tmp_path / "senders.toml").write_text("""[[sender]]
        facility = "1.2.9"
        accession = "ZRP-1.2"
        patient_id = ["PID-18"]
        study_uid = ["ZRP-2"]
        status_in = ["ZRP-3"]
        status = { corrected = ["9"] }
        only_imaging = true""")
    header = msh("ORU^R01").replace("|RIS|HOSP|", "|X|^1.2.9^ISO|")
    message = "\r".join([header, segment("PID", f18="P5"), segment("OBR", f24="LAB"), obx("Text"), "ZRP|a^A9|1.2|9"])
    (event,) = Hl7Translator(Mappings(tmp_path)).events(message)
    found = (event.patient.ids[0].value, event.exam.accession, event.exam.study_uid, event.status)
    assert found == ("P5", "A9", "1.2", "corrected")


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ('[[sender]]\nacession = ["OBR-7"]', "acession"),
        ('[sender]\naccession = ["OBR-7"]', r"\[\[sender\]\]"),
        ('accession = ["OBR-7"]', r"\[default\]"),
        ('[default]\naccession = ["OBR"]', "not a field"),
        ('[default]\nstatus = ["OBR-25"]', "write status as in"),
        ('[default]\nonly_imaging = "no"', "only_imaging = true"),
        ('[default]\npatient_id = ["PID-3.4"]', "whole fields"),
    ],
)
def test_a_mistyped_profile_is_named(tmp_path, profile, cause):
    (tmp_path / "senders.toml").write_text(profile)
    with pytest.raises(ConfigurationError, match=cause):
        Hl7Translator(Mappings(tmp_path))
