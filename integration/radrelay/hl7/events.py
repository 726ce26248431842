"""Translates an HL7 v2 message into events."""

from datetime import tzinfo
from itertools import chain

from radrelay.core.events import Event, Exam, Ignored, Origin, ReportEvent, StudyEvent, Unusable, as_note
from radrelay.core.identity import Patient
from radrelay.core.mappings import Mappings
from radrelay.core.triage import Triage
from radrelay.hl7.acks import APPLICATION
from radrelay.hl7.header import ORDER_TYPES, REPORT_TYPES, check
from radrelay.hl7.message import Group, Message, Segment
from radrelay.hl7.people import PATIENT_TRIGGERS, ordering_provider, patient_events, patient_of, visit_of
from radrelay.hl7.profiles import Profile, Profiles, Status
from radrelay.hl7.report_text import holds_report, is_addendum, names_study, report_text

_CANCELLING_CONTROLS = ("CA", "OC", "CR", "DC", "OD")  # HL7 table 0119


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
        if msh.value(9).upper() == "ADT" and (trigger := _trigger(message)) in PATIENT_TRIGGERS:
            of_patients = (patient_events(each, trigger, profile, _facility(msh), origin) for each in message.groups())
            return list(chain.from_iterable(of_patients))
        trigger = _trigger(message)
        return [self._event(msh, trigger, order, profile, origin, zone) for order in message.groups()]

    def _event(
        self, msh: Segment, trigger: str, order: Group, profile: Profile, origin: Origin, zone: tzinfo | None
    ) -> Event:
        message_type, facility = msh.value(9).upper(), _facility(msh)
        patient, exam = patient_of(order, profile, facility), _exam(order, profile, facility, zone)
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


def _trigger(message: Message) -> str:
    return (message.first("MSH").value(9, 2) or message.first("EVN").value(1)).upper()


def _facility(msh: Segment) -> str:
    return msh.value(4) or msh.value(4, 2) or msh.value(3)


def _exam(order: Group, profile: Profile, facility: str, zone: tzinfo | None) -> Exam:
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
        placer_number=obr.value(2) or order["ORC"].value(2) or order["TXA"].value(14) or None,
        visit=visit_of(order),
        ordered_by=ordering_provider(order),
    )


def _study_event(order: Group, patient: Patient, exam: Exam, origin: Origin) -> Event:
    control, state = order["ORC"].value(1).upper(), order["ORC"].value(5).upper()
    if control in _CANCELLING_CONTROLS or state in ("CA", "DC"):
        return StudyEvent(patient, exam, origin, "cancelled")
    if state not in ("CM", "COMPLETE", "COMPLETED"):
        return Ignored("The order is not complete (ORC-5 is not CM).", patient, exam)
    return StudyEvent(patient, exam, origin, "ready")


def _report_status(order: Group, observations: list[Segment], profile: Profile) -> Status | None:
    of_lines = {profile.status(obx.value(11)) for obx in observations} - {None}
    if of_lines == {"cancelled"} or order["ORC"].value(1).upper() in _CANCELLING_CONTROLS:
        return "cancelled"
    stated = profile.status(order["TXA"].value(17)) or profile.status(order["OBR"].value(25))
    least_settled_first: tuple[Status, ...] = ("pending", "preliminary", "corrected", "final")
    return stated or next((status for status in least_settled_first if status in of_lines), None)
