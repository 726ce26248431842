"""Translates an HL7 v2 message into events."""

import re
from dataclasses import dataclass, replace
from datetime import tzinfo

from radrelay.core.events import Event, Exam, Ignored, Origin, ReportEvent, StudyEvent, Unusable, as_note
from radrelay.core.identity import Patient
from radrelay.core.mappings import Mappings
from radrelay.core.triage import Triage
from radrelay.documents import join_distinct
from radrelay.hl7.acks import APPLICATION
from radrelay.hl7.header import ORDER_TYPES, REPORT_TYPES, check
from radrelay.hl7.joining import SIGNED, one_for_each_report
from radrelay.hl7.message import Group, Message, Segment
from radrelay.hl7.people import PATIENT_TRIGGERS, ordering_provider, patient_events, patient_of, visit_of
from radrelay.hl7.profiles import Profile, Profiles, Status, values_at
from radrelay.hl7.report_text import holds_report, is_addendum, names_study, report_text

_CANCELLING_CONTROLS = ("CA", "OC", "CR", "DC", "OD")  # HL7 table 0119
_OUR_CODES = f"99{APPLICATION}"
_UID = re.compile(r"(?:urn:oid:)?(\d+(?:\.\d+)+)")  # not every vendor's ZDS holds one


@dataclass(frozen=True, slots=True)
class _Envelope:
    """What holds for all the orders of a message."""

    msh: Segment
    message_type: str
    trigger: str
    profile: Profile
    origin: Origin
    zone: tzinfo | None
    is_fragment: bool

    @property
    def facility(self) -> str:
        return self.msh.value(4) or self.msh.value(4, 2) or self.msh.value(3)


class Hl7Translator:
    def __init__(self, mappings: Mappings, zone: tzinfo | None = None) -> None:
        self._profiles = Profiles(mappings)
        self._triage = Triage(mappings)
        self._zone = zone

    def events(self, text: str) -> list[Event]:
        """At least one event: one for each report, study or patient that the message holds."""
        check(text, self._profiles.has_id_elsewhere)
        message = Message(text)
        sent = self._envelope(message)
        if sent.message_type == "ADT" and sent.trigger in PATIENT_TRIGGERS:
            # By when it happened, so that a merge that is sent again does not outrank its reversal.
            evn = message.first("EVN")
            origin = replace(
                sent.origin, sent_at=evn.time(6, sent.zone) or evn.time(2, sent.zone) or sent.origin.sent_at
            )
            return [
                event
                for group in message.groups()
                for event in patient_events(group, sent.trigger, sent.profile, sent.facility, origin)
            ]
        return one_for_each_report([event for order in message.groups() for event in self._of_order(order, sent)])

    def _envelope(self, message: Message) -> _Envelope:
        msh = message.first("MSH")
        origin = Origin(sent_at=msh.time(7, self._zone), test=msh.value(11).upper() in ("T", "D"))
        # An offset in MSH-7 is the default for the whole message (HL7 v2.5.1, section 2.15.9.7).
        states_offset = not {"+", "-"}.isdisjoint(msh.value(7))
        zone = origin.sent_at.tzinfo if origin.sent_at and states_offset else self._zone
        trigger = (msh.value(9, 2) or message.first("EVN").value(1)).upper()
        profile, is_fragment = self._profiles.of(message.header), bool(message.first("DSC").value(1))
        return _Envelope(msh, msh.value(9).upper(), trigger, profile, origin, zone, is_fragment)

    def _of_order(self, order: Group, sent: _Envelope) -> list[Event]:
        patient, exam = patient_of(order, sent.profile, sent.facility), _exam(order, sent)
        if sent.message_type not in REPORT_TYPES + ORDER_TYPES:
            return [Ignored(f"{sent.message_type}^{sent.trigger} is not an imaging order or report.", patient, exam)]
        observations = [obx for obx in order.of_the_report("OBX") if holds_report(obx) and not _has_our_code(obx)]
        is_report = sent.message_type in REPORT_TYPES or (order["ORC"].value(1).upper() == "RE" and bool(observations))
        text, unreadable = self._text(order, observations, sent) if is_report else ("", None)
        status = _report_status(order, observations, sent)
        if _is_ours(order, sent, status):
            return [Ignored("This is our own result.", patient, exam, text)]
        is_note = self._triage.is_note(order["TXA"].value(2, component) for component in (1, 2, 4))
        if not is_note and not self._is_imaging(order, sent, exam, text, status):
            return [Ignored("This is not imaging.", patient, exam, text)]
        if patient is None:
            return [Unusable("No patient id is where the sender's profile expects one.", None, exam, text)]
        if not is_report or (status == "pending" and not is_note and _is_ready(order, sent.profile)):
            return _study_events(order, patient, exam, sent)
        if is_note and status in (None, "pending"):
            status = "preliminary"
        if status is None:
            return [Unusable("Neither OBR-25 nor OBX-11 gives a status that senders.toml knows.", patient, exam, text)]
        if status == "pending":
            return [Ignored("The report has not been written yet.", patient, exam, text)]

        obr, txa = order["OBR"], order["TXA"]
        all_addendum = bool(observations) and all(map(is_addendum, observations))
        marked = sent.trigger in ("T05", "T06") or obr.value(25).casefold().startswith("addend")
        only_signs = sent.trigger == "T03" or any(obx.value(11) == "U" for obx in order.all("OBX"))
        report = ReportEvent(
            *(patient, exam, sent.origin, status, text),
            issued_at=obr.time(22, sent.zone) or txa.time(8, sent.zone),
            unreadable=unreadable,
            addendum_only=all_addendum or self._triage.only_adds(text, marked=marked),
            signs_earlier=not text and only_signs,
            document_id=txa.value(12) if txa.value(13) and (is_note or exam.accession == txa.value(13)) else None,
        )
        # A replacement or an addendum has a number of its own, and names the note that it follows.
        return [as_note(report, txa.value(13) or txa.value(12) or sent.msh.value(10)) if is_note else report]

    def _text(self, order: Group, observations: list[Segment], sent: _Envelope) -> tuple[str, str | None]:
        standing = [obx for obx in observations if sent.profile.status_of(obx.value(11)) != "cancelled"]
        text, unreadable = report_text(standing)
        if sent.message_type == "ORU" and not self._triage.reads_as_report(text):
            notes = "\n".join(nte.text(3) for nte in order.of_the_report("NTE"))
            if not observations or self._triage.is_whole_report(notes):
                text = join_distinct([text, notes])
        return (
            text,
            "The report goes on in another message (DSC), and we do not join them." if sent.is_fragment else unreadable,
        )

    def _is_imaging(self, order: Group, sent: _Envelope, exam: Exam, text: str, status: Status | None) -> bool:
        obr, txa = order["OBR"], order["TXA"]
        return sent.profile.only_imaging or self._triage.is_imaging(
            sections=(obr.value(24), order["IPC"].value(5), txa.value(2), "LAB" if order["SPM"].fields else ""),
            procedure=f"{obr.text(4)} {txa.text(2)}",
            has_study=exam.study_uid is not None,
            text=text,
            cancels=status == "cancelled",
            sender=f"{sent.msh.value(3)} {sent.msh.value(4)}",
            has_ranges=any(obx.value(2).upper() in ("NM", "SN") and obx.value(7) for obx in order.all("OBX")),
        )


def _has_our_code(obx: Segment) -> bool:
    return _OUR_CODES in (obx.value(3, 3).upper(), obx.value(3, 6).upper())


def _is_ours(order: Group, sent: _Envelope, status: Status | None) -> bool:
    """An engine may rewrite any one of these marks. A signed report that only quotes our OBXs is a person's."""
    obr = order["OBR"]
    marks = (sent.msh.value(3), obr.value(3, 2), order["ORC"].value(3, 2), obr.value(4, 3), obr.value(4, 6))
    if any(mark.upper() in (APPLICATION, _OUR_CODES) for mark in (*marks, obr.value(32))):
        return True
    return status not in SIGNED and any(map(_has_our_code, order.all("OBX")))


def _exam(order: Group, sent: _Envelope) -> Exam:
    # OBR-18 often holds a room or a body part instead.
    candidates = list(values_at(sent.profile.accession, order))
    numbered = [value for value in candidates if any(map(str.isdigit, value))]
    obr, orc, txa = order["OBR"], order["ORC"], order["TXA"]
    return Exam(
        accession=next(iter([value for value in numbered if " " not in value] or numbered or candidates), None),
        issuer=sent.facility,
        study_uid=next(iter(_study_uids(order, sent.profile)), None),
        procedure=obr.value(4, 2) or obr.value(4),
        performed_at=obr.time(7, sent.zone) or obr.time(6, sent.zone) or txa.time(4, sent.zone),
        order_number=obr.value(3) or orc.value(3) or None,
        placer_number=obr.value(2) or orc.value(2) or txa.value(14) or None,
        visit=visit_of(order),
        ordered_by=ordering_provider(order),
    )


def _study_uids(order: Group, profile: Profile) -> list[str]:
    observed = (obx.value(5, 2 - bool(obx.value(5))) for obx in order.all("OBX") if names_study(obx))
    matches = map(_UID.fullmatch, (*values_at(profile.study_uid, order), *observed))
    return list(dict.fromkeys(match[1] for match in matches if match))


def _is_ready(order: Group, profile: Profile) -> bool:
    return order["ORC"].value(5).casefold() in profile.study_ready


def _study_events(order: Group, patient: Patient, exam: Exam, sent: _Envelope) -> list[Event]:
    control, state = order["ORC"].value(1).upper(), order["ORC"].value(5).upper()
    cancelled = control in _CANCELLING_CONTROLS or state in ("CA", "DC") or _state_word(order, sent) == "cancelled"
    if not cancelled and not _is_ready(order, sent.profile):
        return [Ignored("The order is not complete (ORC-5 is not CM).", patient, exam)]
    accession_of = {ipc.value(3): ipc.value(1) for ipc in order.all("IPC") if exam.accession == order["IPC"].value(1)}
    uids = _study_uids(order, sent.profile)
    exams = [replace(exam, study_uid=uid, accession=accession_of.get(uid) or exam.accession) for uid in uids]
    return [StudyEvent(patient, each, sent.origin, "cancelled" if cancelled else "ready") for each in exams or [exam]]


def _report_status(order: Group, observations: list[Segment], sent: _Envelope) -> Status | None:
    status_of, orc = sent.profile.status_of, order["ORC"]
    of_lines = {status_of(obx.value(11)) for obx in observations} - {None}
    document_cancelled = sent.trigger == "T11" or order["TXA"].value(19).upper() == "CA"
    if document_cancelled or of_lines == {"cancelled"} or orc.value(1).upper() in _CANCELLING_CONTROLS:
        return "cancelled"
    stated = next(filter(None, map(status_of, values_at(sent.profile.status_in, order))), None)
    least_settled_first: tuple[Status, ...] = ("pending", "preliminary", "corrected", "final")
    return stated or next((status for status in least_settled_first if status in of_lines), _state_word(order, sent))


def _state_word(order: Group, sent: _Envelope) -> Status | None:
    """ORC-5 where it is spelled out. Its short codes mean other things than the same letters in OBR-25."""
    word = order["ORC"].value(5)
    return sent.profile.status_of(word) if len(word) > 2 else None
