"""Spells a result as an ORU^R01, version 2.5.1, laid out as IHE's Send Imaging Result (RAD-128) is."""

from base64 import b32encode
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Literal

from hl7apy.core import Segment

from radrelay.core.codes import CodeBook, Concept
from radrelay.core.errors import RefusedError
from radrelay.core.events import Provider, Visit
from radrelay.core.identity import Authorities, Patient, is_uri
from radrelay.core.results import Quantity, Revision, stable_id
from radrelay.hl7.acks import APPLICATION
from radrelay.hl7.escapes import escape
from radrelay.hl7.oru_rows import Row, rows_of

_VERSION = "2.5.1"


@dataclass(frozen=True, slots=True)
class Route:
    sending_facility: str
    receiving_application: str = ""
    receiving_facility: str = ""
    status: Literal["P", "R"] = "P"
    """Which of the unverified statuses the receiver understands. Ours is never final."""


def write_oru(revision: Revision, route: Route, authorities: Authorities, codes: CodeBook) -> bytes:
    """The same revision always gives the same bytes, so a receiver can recognise a resend."""
    segments = [
        _msh(revision, route),
        _pid(revision.result.patient, authorities),
        _pv1(revision.result.exam.visit or Visit(), authorities),
        *_order(revision, route, authorities),
        *(_obx(number, row) for number, row in enumerate(rows_of(revision, route.status, codes), 1)),
    ]
    return "\r".join([*segments, ""]).encode()


def _msh(revision: Revision, route: Route) -> str:
    parties = (APPLICATION, route.sending_facility, route.receiving_application, route.receiving_facility)
    control_id = _short_id(revision.result.id, revision.number)
    fields = [
        *("MSH", "^~\\&", *map(escape, parties), _time(revision.issued_at), "", "ORU^R01^ORU_R01", control_id),
        *("T" if revision.result.test else "P", _VERSION, *[""] * 5, "UNICODE UTF-8"),
    ]
    return "|".join(fields)


def _pid(patient: Patient, authorities: Authorities) -> str:
    if not patient.ids:
        raise RefusedError("The event gave no patient identifier for PID-3. Set fhir_url, so that we can look it up.")
    return _segment(
        "PID",
        set_id_pid="1",
        patient_identifier_list=[
            _identifier(id_.value, authorities.canonical(id_.authority), id_.kind)
            for id_ in authorities.ranked(patient)
        ],
        # PID-5 is required; name type U says that none is known.
        patient_name=_components(patient.family_name, patient.given_name) or "^^^^^^U",
        date_time_of_birth=patient.birth_date.isoformat().replace("-", "") if patient.birth_date else "",
        administrative_sex=escape(patient.sex),
    )


def _pv1(visit: Visit, authorities: Authorities) -> str:
    return _segment(
        "PV1",
        set_id_pv1="1",
        patient_class=escape(visit.patient_class) or "U",
        visit_number=visit.number and _identifier(visit.number, authorities.canonical(visit.authority), "VN"),
    )


def _order(revision: Revision, route: Route, authorities: Authorities) -> list[str]:
    """Ours is an order of its own, generated from the exam's, so that it is filed beside the person's report."""
    result, exam = revision.result, revision.result.exam
    shared = {
        "filler_order_number": f"{_short_id(result.id)}^{APPLICATION}",
        "ordering_provider": _provider(exam.ordered_by, authorities) if exam.ordered_by else "",
    }
    # Never in ORC-2 or OBR-2, where an EHR would take our result for that of the person's own order.
    parent = _components(exam.placer_number or "", exam.order_number or "")
    obr = _segment(
        "OBR",
        set_id_obr="1",
        **shared,
        universal_service_identifier=_coded(result.code),
        observation_date_time=_time(exam.performed_at),
        specimen_action_code="G" if parent else "",  # a generated order, in HL7 table 0065
        placer_field_1=escape(exam.accession or ""),
        results_rpt_status_chng_date_time=_time(revision.issued_at),
        diagnostic_serv_sect_id="RAD",
        result_status="X" if revision.withdrawn else route.status,
        quantity_timing="^^^^^R",
        obr_29=parent,
        principal_result_interpreter=f"{APPLICATION}&Software (not a person)",
        procedure_code=_coded(result.code),
    )
    return [_segment("ORC", order_control="RE", **shared), obr, _segment("TQ1", priority="R^Routine^HL70485")]


def _obx(number: int, row: Row) -> str:
    value, units = row.value, ""
    written: str | list[str]
    if isinstance(value, Concept):
        value_type, written = "CE", _coded(value)  # OBX-2 has no room for CWE until 2.6
    elif isinstance(value, Quantity):
        value_type, written = "NM", f"{value.value:f}".rstrip("0").rstrip(".")
        units = "" if value.unit == "1" else _components(value.unit, "", "UCUM")
    elif isinstance(value, int):
        value_type, written = "NM", str(value)
    else:
        value_type, written = "ST" if row.status == "O" else "TX", [escape(line) or " " for line in value.splitlines()]
    return _segment(
        "OBX",
        set_id_obx=str(number),
        value_type=value_type,
        observation_identifier=_coded(row.code),
        observation_sub_id=row.sub_id,
        observation_value=written,
        units=units,
        abnormal_flags="A" if row.abnormal else "",
        observation_result_status=row.status,
        date_time_of_the_observation=_iso_time(row.observed_at),
        obx_15=_coded(row.actionability) if row.actionability else "",
        observation_method=_components("", f"{row.producer.name} {row.producer.version}") if row.producer else "",
    )


def _segment(name: str, **fields: str | list[str]) -> str:
    """Fields are given by their names in the standard, already escaped; a list is a field's repeats."""
    segment = Segment(name, version=_VERSION)
    for field, value in fields.items():
        for index, repeat in enumerate(filter(None, [value] if isinstance(value, str) else value)):
            getattr(segment, field)[index] = repeat
    return str(segment.to_er7())


def _identifier(value: str, authority: str, kind: str) -> str:
    return f"{escape(value)}^^^{_authority(authority)}^{escape(kind)}".rstrip("^")


def _provider(provider: Provider, authorities: Authorities) -> str:
    authority = _authority(authorities.canonical(provider.authority)) if provider.id else ""
    named = map(escape, (provider.id, provider.family_name, provider.given_name))
    return "^".join([*named, *[""] * 5, authority]).rstrip("^")


def _authority(name: str) -> str:
    """An OID or a URI is a universal id, and not a namespace (HL7 v2.5.1, section 2.A.33)."""
    if name.startswith("urn:oid:"):
        return f"&{escape(name.removeprefix('urn:oid:'))}&ISO"
    return f"&{escape(name)}&URI" if is_uri(name) else escape(name)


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
    """64 bits in 13 characters: with our namespace, that fills the 22 that a filler number may have."""
    return b32encode(sha256(stable_id(*parts).encode()).digest()[:8]).decode().rstrip("=")
