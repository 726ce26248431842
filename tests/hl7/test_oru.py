from dataclasses import replace

import hl7
from hl7apy.parser import parse_message
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.events import Ignored
from radrelay.hl7.message import Message
from radrelay.hl7.oru import Route, write_oru
from tests.support.messages import oru
from tests.support.results import CODES, HOSPITAL, NOW, event_of, revision_of

REVISION = revision_of(oru())


def written(revision):
    return write_oru(revision, Route("HOSP", "EHR"), HOSPITAL, CODES).decode()


def column(message, field):
    return [str(obx[field]) for obx in hl7.parse(message).segments("OBX")]


def test_it_is_valid_and_cannot_displace_the_persons_report():
    assert parse_message(written(REVISION)).validate()
    message = hl7.parse(written(REVISION))
    assert (message["PID.F3.R1.C1"], message["PID.F3.R1.C4"], message["OBR.F18"]) == ("100", "HOSP", "A1")
    assert (message["OBR.F3.R1.C2"], message["OBR.F4.R1.C1"], message["OBR.F25"]) == ("RADRELAY", "lung-lesions", "P")


def test_each_lesion_is_a_numbered_group_of_coded_values():
    message = written(REVISION)
    rows = zip(column(message, 4), column(message, 3), column(message, 5), strict=True)
    values = {(group, code.split("^")[0]): value.split("^")[0] for group, code, value in rows}
    assert [values[group, "103339001"] for group in "12"] == ["8", "4"]
    assert (values["1", "786838002"], values["1", "363698007"]) == ("52101004", "42400003")


def test_a_resend_is_identical_and_a_new_revision_has_a_new_control_id():
    assert written(REVISION) == written(REVISION)
    first, second = (hl7.parse(written(revision)) for revision in (REVISION, REVISION.withdraw(NOW)))
    assert first["MSH.F10"] != second["MSH.F10"]
    assert first["OBR.F3"] == second["OBR.F3"]
    assert (second["OBR.F25"], set(column(str(second), 11))) == ("X", {"W"})


def test_a_lesion_that_a_correction_dropped_is_deleted():
    corrected = REVISION.replaced_by(revision_of(oru("A 9 mm nodule in the right upper lobe.")).result, NOW)
    message = written(corrected)
    assert set(zip(column(message, 4), column(message, 11), strict=True)) == {("", "P"), ("1", "P"), ("2", "D")}


def test_our_own_result_never_triggers_us():
    assert type(event_of(written(REVISION).replace("|RADRELAY|", "|MIRTH|"))) is Ignored


@given(st.lists(st.text("|^~\\&EFHNX.brµ×a1 ", min_size=1, max_size=12).map("<{}>".format), min_size=1, max_size=3))
def test_text_stays_text(lines):
    patient = replace(REVISION.result.patient, family_name=lines[0])
    result = replace(REVISION.result, text="\n".join(lines), patient=patient, observations=())
    message = Message(written(replace(REVISION, result=result)))
    assert message.first("OBX").text(5).split("\n") == lines
    assert message.first("OBX").value(11) == "P"
    assert message.first("PID").value(5) == lines[0]
