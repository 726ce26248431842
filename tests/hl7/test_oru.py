from dataclasses import replace

import hl7
import pytest
from hl7apy.parser import parse_message
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.events import Ignored
from radrelay.core.identity import PatientId
from radrelay.hl7.header import decode
from radrelay.hl7.message import Message
from tests.reporting.studies import image
from tests.support.messages import oru
from tests.support.results import NOW, event_of, revision_of
from tests.support.revisions import AWKWARD, EVERY_KIND, LESIONS, changed, corrected, draft_of, written


def fields(revision, segment, *numbers):
    found = hl7.parse(written(revision)).segment(segment)
    return [str(found[number]) if number < len(found) else "" for number in numbers]


def rows(revision):
    """Each OBX's value, flag and status, by its sub-id and code."""
    found = [obx for obx in Message(written(revision)).segments if obx.name == "OBX"]
    listed = {(obx.value(4), obx.value(3)): (obx.value(5), obx.value(8), obx.value(11)) for obx in found}
    assert len(listed) == len(found)
    return listed


def filed(*revisions):
    """What a receiver that updates OBX by OBX is left with."""
    chart = {place: row for revision in revisions for place, row in rows(revision).items()}
    return {place: value for place, (value, _, status) in chart.items() if status not in "DW"}


@pytest.mark.parametrize("revision", EVERY_KIND.values(), ids=EVERY_KIND)
def test_each_kind_is_valid_in_the_ihe_layout_and_never_triggers_us(revision):
    message = written(revision)
    assert parse_message(message).validate()
    assert [line[:3] for line in message.split("\r")[:7]] == ["MSH", "PID", "PV1", "ORC", "OBR", "TQ1", "OBX"]
    assert all(fields(revision, "OBR", 3, 4, 7, 22, 24, 25, 27, 32))
    assert fields(revision, "OBR", 4) == fields(revision, "OBR", 44)
    assert {flag for _, flag, _ in rows(revision).values()} <= {"A", ""}
    assert type(event_of(message.replace("|RADRELAY|", "|MIRTH|"))) is Ignored


def test_it_names_the_visit_and_the_order_without_taking_the_persons_report_number():
    provider = "D42^Núñez^Zoë^^^^^^&1.2.840.5&ISO"
    assert fields(LESIONS, "PID", 3) == ["100^^^HOSP^MR"]
    assert fields(LESIONS, "PV1", 2, 19) == ["O", "V77^^^HOSP^VN"]
    assert fields(LESIONS, "ORC", 2, 12) == fields(LESIONS, "OBR", 2, 16) == ["", provider]
    assert fields(LESIONS, "OBR", 11, 18, 25, 29) == ["G", "A1", "P", "PL9^A1"]
    filler, procedure = fields(LESIONS, "OBR", 3, 4)
    assert filler.endswith("^RADRELAY")
    assert procedure.startswith("lung-lesions^")


def test_what_the_source_left_out_is_not_made_up():
    bare = revision_of(oru())
    assert fields(bare, "PV1", 2, 19) + fields(bare, "OBR", 2, 16) == ["U", "", "", ""]


@pytest.mark.parametrize(
    ("authority", "expected"),
    [("urn:oid:1.2.3", "&1.2.3&ISO"), ("http://other.example.org/mrn", "&http://other.example.org/mrn&URI")],
)
def test_an_authority_with_no_namespace_is_a_universal_id(authority, expected):
    patient = replace(LESIONS.result.patient, ids=(PatientId("7", authority),))
    assert fields(changed(LESIONS, patient=patient), "PID", 3) == [f"7^^^{expected}"]


def test_each_lesion_is_a_numbered_group_of_coded_values():
    listed = rows(LESIONS)
    assert [listed[number, "103339001"][0] for number in "12"] == ["8", "4"]
    assert (listed["1", "786838002"], listed["1", "363698007"][0]) == (("52101004", "A", "P"), "42400003")


def test_a_score_has_its_grade_or_each_of_its_regions():
    assert rows(EVERY_KIND["graded draft"])["1", "cad-grade"][0] == "Kellgren-Lawrence grade 3"
    listed = rows(EVERY_KIND["draft by region"])
    assert [listed[number, "cad-region"][0] for number in ("1", "1.2")] == ["tooth 36", "tooth 46"]


@pytest.mark.parametrize(("probability", "flag"), [(0.9, "A"), (0.1, "")])
def test_only_a_flagged_score_is_abnormal(probability, flag):
    listed = rows(draft_of(image(effusion=probability)))
    assert listed["", "18748-4"][1] == listed["1", "cad-finding"][1] == flag


def test_a_receiver_may_ask_for_r_as_the_status():
    message = Message(written(LESIONS, status="R"))
    assert (message.first("OBR").value(25), message.first("OBX").value(11)) == ("R", "R")


def test_a_resend_is_identical_and_a_new_revision_has_a_new_control_id():
    assert written(LESIONS) == written(LESIONS)
    assert fields(LESIONS, "MSH", 10) != fields(EVERY_KIND["replacement"], "MSH", 10)
    assert fields(LESIONS, "OBR", 3) == fields(EVERY_KIND["replacement"], "OBR", 3)


def test_corrections_leave_nothing_stale_even_if_the_receiver_missed_one():
    first = corrected(LESIONS, "A 9 mm spiculated nodule in the right upper lobe.")
    second = corrected(first, "A 35 mm mass in the left lung.")
    alone = filed(revision_of(oru("A 35 mm mass in the left lung.")))
    assert filed(LESIONS, first, second) == filed(LESIONS, second) == alone
    assert filed(LESIONS, first, second.withdraw(NOW)) == {}


def test_a_drafts_finding_keeps_its_number_when_another_goes():
    first = draft_of(image(effusion=0.9, nodule=0.8))
    second = first.replaced_by(draft_of(image(nodule=0.7)).result, NOW)
    findings = {number: value for (number, code), value in filed(first, second).items() if code == "cad-finding"}
    assert findings == {"2": "786838002"}


def test_a_withdrawal_says_so_and_does_not_repeat_the_text():
    withdrawal = EVERY_KIND["withdrawal"]
    assert fields(withdrawal, "OBR", 25) == ["X"]
    assert {(flag, status) for _, flag, status in rows(withdrawal).values()} == {("", "W")}
    (text,) = fields(withdrawal, "OBX", 5)
    assert text.startswith("WITHDRAWN")
    assert "8 mm" not in text


def test_symbols_and_accents_are_in_the_declared_character_set():
    message = Message(decode(written(EVERY_KIND["awkward text"]).encode()))
    assert message.first("MSH").value(18) == "UNICODE UTF-8"
    assert message.first("OBX").text(5) == f"{AWKWARD}\n \nlast"


@given(st.lists(st.text("|^~\\&EFHNX.brµ×a1 ", min_size=1, max_size=12).map("<{}>".format), min_size=1, max_size=3))
def test_text_stays_text(lines):
    line, exam = lines[0], LESIONS.result.exam
    visit, provider = replace(exam.visit, number=line), replace(exam.ordered_by, family_name=line)
    revision = changed(
        LESIONS,
        text="\n".join(lines),
        patient=replace(LESIONS.result.patient, family_name=line),
        exam=replace(exam, accession=line, placer_number=line, visit=visit, ordered_by=provider),
        observations=(),
    )
    message = Message(written(revision))
    obx, obr = message.first("OBX"), message.first("OBR")
    assert (obx.text(5).split("\n"), obx.value(11), obr.value(25)) == (lines, "P", "P")
    elsewhere = [message.first("PID").value(5), message.first("PV1").value(19), obr.value(16, 2)]
    assert {*elsewhere, obr.value(18), obr.value(29)} == {line}


def test_control_characters_cannot_end_a_segment_or_a_frame():
    patient = replace(LESIONS.result.patient, family_name="A\rOBX|9\x1c\r\x0bB")
    message = written(changed(LESIONS, patient=patient, text="one\rMSH|two\x1c\rthree"))
    assert message.count("\r") == written(LESIONS).count("\r")
    assert not {"\x0b", "\x1c"} & set(message)
