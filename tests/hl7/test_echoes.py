"""Our own output never triggers us, whatever an engine has made of it on the way back."""

import hl7
import pytest

from radrelay.core.events import Ignored, ReportEvent
from tests.support.messages import TWO_NODULES, msh, oru
from tests.support.reading import event_of
from tests.support.revisions import EVERY_KIND, written

MARKS = {("ORC", 3): "F1^EHR", ("OBR", 3): "F1^EHR", ("OBR", 4): "CTC^CT chest", ("OBR", 32): "77&DOE"}
OWN = Ignored, "This is our own result."


def echoed(revision, changes):
    message = hl7.parse(msh("ORU^R01") + "\r" + written(revision).split("\r", 1)[1])
    for (name, field), value in changes.items():
        message.segment(name)[field] = value
    event = event_of(str(message))
    return type(event), getattr(event, "reason", None)


@pytest.mark.parametrize("revision", EVERY_KIND.values(), ids=EVERY_KIND)
def test_under_another_header(revision):
    assert echoed(revision, {}) == OWN


@pytest.mark.parametrize("kept", MARKS)
def test_marked_final_with_all_but_one_mark_rewritten(kept):
    changes = {place: value for place, value in MARKS.items() if place != kept}
    assert echoed(EVERY_KIND["lesions"], changes | {("OBR", 25): "F"}) == OWN


@pytest.mark.parametrize("kind", ["lesions", "withdrawal", "chest draft"])
def test_with_only_its_obxs_left(kind):
    assert echoed(EVERY_KIND[kind], MARKS) == OWN


def test_a_signed_report_that_carries_our_obxs_is_read_without_them():
    event = event_of(oru() + "OBX|3|TX|source-text^Source^99RADRELAY||A 9 mm nodule in the lingula.||||||F")
    assert (type(event), event.text) == (ReportEvent, TWO_NODULES)
