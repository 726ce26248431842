from datetime import UTC, datetime

import pytest

from radrelay.core.events import Ignored, Origin, PatientEvent, Provider, Unusable, Visit
from tests.support.messages import msh, oru, pid, segment
from tests.support.reading import events_of


def adt(trigger, *segments, **header):
    return events_of("\r".join([msh(f"ADT^{trigger}", **header), *segments]))


def names(patient):
    return [f"{id_.authority}|{id_.value}" for id_ in patient.ids]


def merges(event):
    return names(event.patient), [names(prior) for prior in event.replaces]


@pytest.mark.parametrize("trigger", ["A40", "A47", "A18", "A30", "A34", "A36"])
def test_pid_3_survives_and_mrg_1_retires(trigger):
    (event,) = adt(trigger, pid("1"), "MRG|2^^^HOSP^MR~9^^^SSA^SS", processing="T")
    assert merges(event) == (["HOSP|1"], [["HOSP|2"]])
    assert event.origin == Origin(datetime(2026, 1, 5, 12, tzinfo=UTC), test=True)


@pytest.mark.parametrize(("evn", "day"), [("EVN|A40|20260103||||20260102", 2), ("EVN|A40|20260103", 3), ("EVN|A40", 5)])
def test_a_merge_is_dated_by_when_it_happened(evn, day):
    assert adt("A40", evn, pid("1"), "MRG|2^^^HOSP")[0].origin.sent_at.day == day


def test_each_pair_of_an_a40_is_a_merge_of_its_own():
    pairs = adt("A40", pid("1"), "MRG|2^^^HOSP", "PV1||O", pid("3"), "MRG|4^^^HOSP", "MRG|5^^^HOSP")
    assert list(map(merges, pairs)) == [(["HOSP|1"], [["HOSP|2"]]), (["HOSP|3"], [["HOSP|4"], ["HOSP|5"]])]


@pytest.mark.parametrize(
    ("trigger", "mrg"), [("A08", "MRG|2^^^HOSP"), ("A40", "MRG|1^^^HOSP||ACCOUNT7"), ("A40", "MRG|||||VISIT7")]
)
def test_an_update_or_a_change_of_account_retires_nobody(trigger, mrg):
    (event,) = adt(trigger, pid("1"), mrg)
    assert merges(event) == (["HOSP|1"], [])


@pytest.mark.parametrize("trigger", ["A35", "A41", "A42", "A43", "A44", "A45", "A49", "A50"])
def test_moving_an_account_or_a_visit_is_no_merge(trigger):
    assert [type(event) for event in adt(trigger, pid("1"), "MRG|2^^^HOSP||ACCOUNT7")] == [Ignored]


@pytest.mark.parametrize(
    ("identity", "mrg", "retired"),
    [
        ("PID|||1^^^NORTH^MR", "MRG|2", ["NORTH|2"]),
        ("PID|||7^^^MPI^PI~1^^^NORTH^MR", "MRG|2^^^^MR", ["NORTH|2"]),
        ("PID|||7^^^MPI^PI~1^^^NORTH^MR", "MRG|7^^^MPI^PI~2^^^NORTH^MR", ["NORTH|2"]),
        ("PID||1", "MRG|8|||2", ["HOSP|2"]),
    ],
)
def test_the_prior_id_is_of_the_same_series_as_the_surviving_one(identity, mrg, retired):
    (event,) = adt("A47", identity, mrg)
    assert merges(event)[1] == [retired]


@pytest.mark.parametrize(
    ("segments", "cause"), [([pid("1")], "no prior patient id"), (["PID|||7^^^MPI~1^^^NORTH", "MRG|2"], "authority")]
)
def test_a_merge_that_cannot_be_made_is_held_for_a_person(segments, cause):
    update, held = adt("A40", *segments)
    assert (type(update), update.replaces, type(held)) == (PatientEvent, (), Unusable)
    assert cause in held.reason


def test_every_order_has_its_visit_provider_and_placer_number():
    header, identity, *_ = oru().split("\r")
    report = segment("OBX", f2="TX", f5="Clear lungs.", f11="F")
    first, second, other = events_of(
        "\r".join(
            [
                *(header, identity, segment("PV1", f2="e", f19="V5^^^HOSP")),
                *(segment("OBR", f2="P1^EHR", f3="A1", f16="77^DOE&van^JO^^^^^^NPI", f24="CT"), report),
                *(segment("ORC", f1="RE", f2="P2", f12="^ROE"), segment("OBR", f3="A2", f24="CT"), report),
                *(pid("200"), segment("OBR", f3="A3", f24="CT"), report),
            ]
        )
    )
    assert [event.exam.visit for event in (first, second, other)] == [*[Visit("V5", "HOSP", "E")] * 2, None]
    assert (first.exam.placer_number, first.exam.ordered_by) == ("P1", Provider("77", "NPI", "DOE", "JO"))
    assert (second.exam.placer_number, second.exam.ordered_by) == ("P2", Provider(family_name="ROE"))
    assert (other.exam.placer_number, other.exam.ordered_by) == (None, None)
