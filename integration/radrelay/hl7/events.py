"""Translates an HL7 v2 message into events."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

from radrelay.core.events import Event, Exam, Ignored, Origin, PatientEvent, ReportEvent, StudyEvent, Unusable, as_note
from radrelay.core.identity import NATIONAL_ID_KINDS, Patient, PatientId
from radrelay.core.mappings import Mappings
from radrelay.core.triage import Triage
from radrelay.hl7.acks import APPLICATION
from radrelay.hl7.header import ORDER_TYPES, REPORT_TYPES, check
from radrelay.hl7.message import Message, Segment
from radrelay.hl7.profiles import Profile, Profiles, Status
from radrelay.hl7.report_text import holds_report, is_addendum, names_study, report_text

_PATIENT_TRIGGERS = ("A08", "A31", "A40", "A47")
_CANCELLING_CONTROLS = ("CA", "OC", "CR", "DC", "OD")  # HL7 table 0119


@dataclass(slots=True)
class _Order:
    """One ORC and OBR with the segments that follow them, under the PID that precedes them."""

    segments: list[Segment] = field(default_factory=list)

    def __getitem__(self, name: str) -> Segment:
        return next(self.all(name), Segment(name))

    def all(self, name: str) -> Iterator[Segment]:
        return (segment for segment in self.segments if segment.name == name)


class Hl7Translator:
    def __init__(self, mappings: Mappings, zone: tzinfo | None = None) -> None:
        self._profiles = Profiles(mappings)
        self._triage = Triage(mappings)
        self._zone = zone

    def events(self, text: str) -> list[Event]:
        """At least one event: one for each order that the message holds."""
        check(text)
        message = Message(text)
        msh = message.first("MSH")
        profile = self._profiles.of(msh.value(3), msh.value(4))
        origin = Origin(sent_at=msh.time(7, self._zone), test=msh.value(11).upper() in ("T", "D"))
        # An offset in MSH-7 is the default for the whole message (HL7 v2.5.1, section 2.15.9.7).
        states_offset = origin.sent_at is not None and not {"+", "-"}.isdisjoint(msh.value(7))
        zone = origin.sent_at.tzinfo if origin.sent_at and states_offset else self._zone
        return [self._event(msh, order, profile, origin, zone) for order in _orders(message)]

    def _event(self, msh: Segment, order: _Order, profile: Profile, origin: Origin, zone: tzinfo | None) -> Event:
        message_type, trigger = msh.value(9).upper(), msh.value(9, 2).upper() or order["EVN"].value(1)
        facility = msh.value(4) or msh.value(4, 2) or msh.value(3)
        patient, exam = _patient(order, profile, facility), _exam(order, profile, facility, zone)
        if message_type == "ADT" and trigger in _PATIENT_TRIGGERS and patient:
            return PatientEvent(patient)
        if message_type not in REPORT_TYPES + ORDER_TYPES:
            return Ignored(f"{message_type}^{trigger} is not an imaging order or report.", patient, exam)

        observations = [obx for obx in order.all("OBX") if holds_report(obx)] if message_type in REPORT_TYPES else []
        text, unreadable = report_text([obx for obx in observations if profile.status(obx.value(11)) != "cancelled"])
        if message_type in REPORT_TYPES and not observations:
            text = "\n".join(nte.text(3) for nte in order.all("NTE")).strip()
        obr = order["OBR"]
        if APPLICATION in (msh.value(3), obr.value(3, 2)) or obr.value(4, 3) == f"99{APPLICATION}":
            return Ignored("This is our own result.", patient, exam, text)
        txa = order["TXA"]
        status = "cancelled" if trigger == "T11" else _report_status(order, observations, profile)
        is_note = self._triage.is_note((txa.value(2), txa.value(2, 4)))
        if not is_note and not self._triage.is_imaging(
            sections=(obr.value(24), order["IPC"].value(5), txa.value(2)),
            procedure=f"{obr.text(4)} {txa.text(2)}",
            has_study=exam.study_uid is not None,
            text=text,
            cancels=status == "cancelled",
        ):
            return Ignored("This is not imaging.", patient, exam, text)
        if patient is None:
            return Unusable("No patient id is where the sender's profile expects one.", None, exam, text)
        if message_type in ORDER_TYPES:
            return _study_event(order, patient, exam, origin)

        if is_note and status in (None, "pending"):
            status = "preliminary"
        if status is None:
            return Unusable("Neither OBR-25 nor OBX-11 gives a status that senders.toml knows.", patient, exam, text)
        if status == "pending":
            return Ignored("The report has not been written yet.", patient, exam, text)
        all_addendum = bool(observations) and all(map(is_addendum, observations))
        marked = trigger in ("T05", "T06") or obr.value(25).casefold() == "addendum"
        report = ReportEvent(
            *(patient, exam, origin, status, text),
            issued_at=obr.time(22, zone) or txa.time(8, zone),
            unreadable=unreadable,
            addendum_only=all_addendum or self._triage.only_adds(text, marked=marked),
            signs_earlier=not text and (trigger == "T03" or any(obx.value(11) == "U" for obx in order.all("OBX"))),
            document_id=txa.value(12) if txa.value(13) and (is_note or exam.accession == txa.value(13)) else None,
        )
        # A replacement or an addendum has a number of its own, and names the note that it follows.
        return as_note(report, txa.value(13) or txa.value(12) or msh.value(10)) if is_note else report


def _orders(message: Message) -> list[_Order]:
    orders = [_Order()]
    seen: set[str] = set()
    for segment in message.segments:
        ends_order = {"PID": {"PID"}, "ORC": {"ORC", "OBR"}, "OBR": {"OBR"}}.get(segment.name, set())
        if ends_order & seen:
            orders.append(_Order([] if segment.name == "PID" else [orders[-1]["PID"]]))
            seen = {"PID"}
        orders[-1].segments.append(segment)
        seen.add(segment.name)
    return orders


def _patient(order: _Order, profile: Profile, facility: str) -> Patient | None:
    listed = (tuple(_patient_ids(order[name], number, facility)) for name, number in profile.patient_id)
    ids = next(filter(None, listed), None)
    if ids is None:
        return None
    pid = order["PID"]
    born = pid.time(7, UTC)
    return Patient(ids, None, pid.value(5), pid.value(5, 2), born.date() if born else None, pid.value(8).upper())


def _patient_ids(segment: Segment, number: int, facility: str) -> Iterator[PatientId]:
    for repeat in segment.repeats(number):
        value, kind = segment.value(number, repeat=repeat), segment.value(number, 5, repeat=repeat).upper()
        namespace, oid = segment.value(number, 4, repeat=repeat), segment.value(number, 4, 2, repeat=repeat)
        authority = namespace or (oid and f"urn:oid:{oid}")
        if value and kind not in NATIONAL_ID_KINDS:
            yield PatientId(value, authority or facility, kind, authority_assumed=not authority)


def _exam(order: _Order, profile: Profile, facility: str, zone: tzinfo | None) -> Exam:
    candidates = [value for name, number in profile.accession if (value := order[name].value(number))]
    numbered = [value for value in candidates if any(map(str.isdigit, value))]
    obr = order["OBR"]
    uids = [
        order["IPC"].value(3),
        order["ZDS"].value(1),
        *(obx.value(5) for obx in order.all("OBX") if names_study(obx)),
    ]
    return Exam(
        accession=next(iter(numbered or candidates), None),
        issuer=facility,
        study_uid=next(filter(None, uids), None),
        procedure=obr.value(4, 2) or obr.value(4),
        performed_at=obr.time(7, zone) or obr.time(6, zone) or order["TXA"].time(4, zone),
        order_number=obr.value(3) or order["ORC"].value(3) or None,
    )


def _study_event(order: _Order, patient: Patient, exam: Exam, origin: Origin) -> Event:
    control, state = order["ORC"].value(1).upper(), order["ORC"].value(5).upper()
    if control in _CANCELLING_CONTROLS or state in ("CA", "DC"):
        return StudyEvent(patient, exam, origin, "cancelled")
    if state not in ("CM", "COMPLETE", "COMPLETED"):
        return Ignored("The order is not complete (ORC-5 is not CM).", patient, exam)
    return StudyEvent(patient, exam, origin, "ready")


def _report_status(order: _Order, observations: list[Segment], profile: Profile) -> Status | None:
    of_lines = {profile.status(obx.value(11)) for obx in observations} - {None}
    if of_lines == {"cancelled"} or order["ORC"].value(1).upper() in _CANCELLING_CONTROLS:
        return "cancelled"
    stated = profile.status(order["TXA"].value(17)) or profile.status(order["OBR"].value(25))
    least_settled_first: tuple[Status, ...] = ("pending", "preliminary", "corrected", "final")
    return stated or next((status for status in least_settled_first if status in of_lines), None)
