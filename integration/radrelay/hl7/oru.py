"""Spells a result as an ORU^R01, version 2.5.1."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from hl7apy.core import Segment

from radrelay.core.codes import CodeBook, Concept
from radrelay.core.errors import RefusedError
from radrelay.core.identity import Authorities, Patient
from radrelay.core.results import Observation, Quantity, Revision, stable_id
from radrelay.hl7.acks import APPLICATION
from radrelay.hl7.escapes import escape

_VERSION = "2.5.1"
_Value = Concept | Quantity | int | str


@dataclass(frozen=True, slots=True)
class Route:
    sending_facility: str
    receiving_application: str = ""
    receiving_facility: str = ""
    status: Literal["P", "R"] = "P"
    """Which of the unverified statuses the receiver understands. Ours is never final."""


class _Row(NamedTuple):
    code: Concept
    value: _Value
    status: str
    group: str = ""
    observed_at: str = ""


def write_oru(revision: Revision, route: Route, authorities: Authorities, codes: CodeBook) -> bytes:
    """The same revision always gives the same bytes, so a receiver can recognise a resend."""
    result = revision.result
    issued = _time(revision.issued_at)
    filler = f"{_short_id(result.id)}^{APPLICATION}"
    header = [
        *("MSH", "^~\\&", APPLICATION, *map(escape, (route.sending_facility, route.receiving_application))),
        *(escape(route.receiving_facility), issued, "", "ORU^R01^ORU_R01", _short_id(result.id, revision.number)),
        *("T" if result.test else "P", _VERSION, *[""] * 5, "UNICODE UTF-8"),
    ]
    segments = [
        "|".join(header),
        _pid(result.patient, authorities),
        _segment("PV1", set_id_pv1="1", patient_class="U"),
        _segment("ORC", order_control="RE", filler_order_number=filler),
        _segment(
            "OBR",
            set_id_obr="1",
            filler_order_number=filler,
            universal_service_identifier=_coded(result.code),
            observation_date_time=_time(result.exam.performed_at),
            placer_field_1=escape(result.exam.accession or ""),
            results_rpt_status_chng_date_time=issued,
            diagnostic_serv_sect_id="RAD",
            result_status="X" if revision.withdrawn else route.status,
        ),
    ]
    status: str = "W" if revision.withdrawn else route.status
    rows = [_Row(codes["dicom.study"], result.exam.study_uid, "O")] if result.exam.study_uid else []
    rows.append(_Row(codes["report.text"], result.text, status))
    listed = [(observation, status) for observation in result.observations]
    listed += [(observation, "D") for observation in revision.dropped]
    if result.note_id:
        # With no OBX-14, a receiver would date a quoted measurement to the note. It stays in the text.
        listed = [pair for pair in listed if pair[0].observed_at]
    for position, (observation, row_status) in enumerate(listed, 1):
        # A lesion keeps its number from one revision to the next, as a receiver matches on OBX-3 and OBX-4.
        group = observation.key.removeprefix("lesion-") if result.kind == "lesions" else str(position)
        observed_at = _iso_time(observation.observed_at)
        rows += [_Row(code, value, row_status, group, observed_at) for code, value in _values(observation, codes)]
    segments += [_obx(number, *row) for number, row in enumerate(rows, 1)]
    return "\r".join([*segments, ""]).encode()


def _values(observation: Observation, codes: CodeBook) -> Iterator[tuple[Concept, _Value]]:
    yield observation.code, observation.value
    if observation.body_site:
        yield codes["component.site"], observation.body_site
    yield from ((component.code, component.value) for component in observation.components)
    if observation.quote:
        yield codes["component.quote"], observation.quote


def _pid(patient: Patient, authorities: Authorities) -> str:
    if not patient.ids:
        raise RefusedError("The event gave no patient identifier for PID-3. Set fhir_url, so that we can look it up.")
    ids = [(id_.value, "", "", authorities.canonical(id_.authority), id_.kind) for id_ in authorities.ranked(patient)]
    return _segment(
        "PID",
        set_id_pid="1",
        patient_identifier_list=[_components(*id_) for id_ in ids],
        # PID-5 is required; name type U says that none is known.
        patient_name=_components(patient.family_name, patient.given_name) or "^^^^^^U",
        date_time_of_birth=patient.birth_date.isoformat().replace("-", "") if patient.birth_date else "",
        administrative_sex=escape(patient.sex),
    )


def _obx(number: int, code: Concept, value: _Value, status: str, group: str, observed_at: str) -> str:
    units = ""
    written: str | list[str]
    if isinstance(value, Concept):
        value_type, written = "CWE", _coded(value)
    elif isinstance(value, Quantity):
        value_type, written = "NM", f"{value.value:f}".rstrip("0").rstrip(".")
        units = "" if value.unit == "1" else f"{value.unit}^^UCUM"
    elif isinstance(value, int):
        value_type, written = "NM", str(value)
    else:
        value_type, written = "ST" if status == "O" else "TX", [escape(line) or " " for line in value.splitlines()]
    return _segment(
        "OBX",
        set_id_obx=str(number),
        value_type=value_type,
        observation_identifier=_coded(code),
        observation_sub_id=group,
        observation_value=written,
        units=units,
        observation_result_status=status,
        date_time_of_the_observation=observed_at,
    )


def _segment(name: str, **fields: str | list[str]) -> str:
    """Fields are given by their names in the standard, already escaped; a list is a field's repeats."""
    segment = Segment(name, version=_VERSION)
    for field, value in fields.items():
        for index, repeat in enumerate(filter(None, [value] if isinstance(value, str) else value)):
            getattr(segment, field)[index] = repeat
    return str(segment.to_er7())


def _coded(concept: Concept) -> str:
    parts = [part for code in concept.codes[:2] for part in (code.code, code.display, code.scheme)]
    return _components(*(parts or ("", concept.text)))


def _components(*parts: str) -> str:
    return "^".join(map(escape, parts)).rstrip("^")


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y%m%d%H%M%S%z}" if moment else ""


def _iso_time(moment: str | None) -> str:
    return _time(datetime.fromisoformat(moment)) if moment and "T" in moment else (moment or "").replace("-", "")


def _short_id(*parts: object) -> str:
    """MSH-10 holds at most 20 characters."""
    return stable_id(*parts).replace("-", "")[:20].upper()
