"""One `name=value` of a search, as the index rows that would satisfy it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from decimal import Decimal
from typing import NamedTuple

from radrelay.core.errors import MalformedInputError
from radrelay.core.identity import Authorities
from radrelay.fhir.parameters import PARAMETERS, SYNONYMS
from radrelay.fhir.ranges import Limits, date_limits, number_limits, split_prefix, times
from radrelay.fhir.references import relative
from radrelay.fhir.search import PATIENT_IDENTIFIER, UTC_CLOCK, WALL_CLOCK
from radrelay.fhir.vocabulary import UCUM

_MILLIMETRES = {"mm": Decimal(1), "cm": Decimal(10), "m": Decimal(1000)}
_FORMS = {
    "token": "code, system|code, |code or system|",
    "uri": "a URL",
    "reference": "an id or Type/id, on this server or the one at fhir_url. For an identifier, add :identifier",
    "date": "a date such as 2026, ge2026-01-05 or lt2026-01-05T10:00:00Z",
    "composite": f"a code and a quantity, such as http://snomed.info/sct|103339001$ge8|{UCUM}|mm",
}


class Match(NamedTuple):
    """What an index row must hold. None matches anything."""

    system: str | None = None
    value: str | None = None
    unit: str | None = None
    limits: Limits = ()


@dataclass(frozen=True, slots=True)
class Criterion:
    parameter: str
    matches: tuple[Match, ...]
    """A resource must have a row for one of them or, if negated, for none."""
    spans: bool = False
    """Whether the rows are spans and not tokens."""
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Locale:
    """What a search leaves unsaid."""

    zone: tzinfo | None = None
    servers: tuple[str, ...] = ()
    """The base URLs under which an absolute reference means the same as a relative one."""
    authorities: Authorities = field(default_factory=Authorities)


def parse_criterion(resource_type: str, name: str, text: str, locale: Locale) -> Criterion:
    known = PARAMETERS[resource_type]
    base, suffix = re.findall(r"([^:.]*)(.*)", name, re.DOTALL)[0]
    if base not in known:
        raise MalformedInputError(f"{resource_type} cannot be searched by {name}. Use {', '.join(known)}.")
    parameter = known[SYNONYMS.get(base, base)]
    kind, indexed_as = parameter.kind, parameter.name
    types = ("Patient",) if indexed_as == "patient" else parameter.targets
    chained = indexed_as == "patient" and suffix in (".identifier", ":Patient.identifier")
    if chained or (kind == "reference" and suffix == ":identifier"):
        kind, indexed_as = "token", f"{indexed_as}.identifier"
    elif not (suffix == "" or (suffix == ":not" and kind == "token") or suffix in (f":{type_}" for type_ in types)):
        raise MalformedInputError(f"{name} is not supported: {base} cannot take {suffix}.")
    matches: list[Match] = []
    try:
        for option in split(text, ","):
            if not option.strip() or "\0" in option:
                raise ValueError(option)
            if kind == "token":
                matches.append(_token(option, needs_code=indexed_as in (PATIENT_IDENTIFIER, "_id")))
            elif kind == "uri":
                matches.append(Match(value=_unescaped(option)))
            elif kind == "reference":
                matches.append(_reference(option, suffix[1:], locale))
            elif kind == "date":
                matches += _dates(option, resource_type, locale)
            else:
                matches += _quantities(option)
    except ValueError as error:
        raise MalformedInputError(f"Each value of {name} must be {_FORMS[kind]}.") from error
    # A slip would find nothing, which reads as a patient with no lesions.
    if parameter.codes and any(match.value not in (*parameter.codes, None) for match in matches):
        raise MalformedInputError(f"Each value of {name} must be one of: {', '.join(parameter.codes)}.")
    if kind == "composite" and any(match.unit not in ("mm", "1", None) for match in matches):
        raise MalformedInputError(f"The unit in {name} must be mm, cm or m, or 1 for a plain number.")
    if indexed_as == PATIENT_IDENTIFIER:
        canonical = locale.authorities.canonical
        matches += [match._replace(system=canonical(match.system)) for match in matches if match.system]
    return Criterion(indexed_as, tuple(dict.fromkeys(matches)), kind in ("date", "composite"), suffix == ":not")


def split(text: str, separator: str) -> list[str]:
    """Splits at each separator that no backslash escapes."""
    cuts = [found.start() for found in re.finditer(rf"\\.|{re.escape(separator)}", text) if found[0] == separator]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\,|$])", r"\1", text)


def _token(text: str, *, needs_code: bool) -> Match:
    *systems, code = map(_unescaped, split(text, "|"))
    if len(systems) > 1 or not (code or (any(systems) and not needs_code)):
        raise ValueError(text)
    return Match(systems[0] if systems else None, code or None)


def _reference(text: str, only_type: str, locale: Locale) -> Match:
    for server in locale.servers:
        text = text.removeprefix(server.rstrip("/") + "/")
    if re.fullmatch(r"[A-Za-z0-9.-]{1,64}", text):
        return Match(only_type or None, text)
    # The same id on another server is another patient.
    if relative(text) != text or not text.startswith(f"{only_type}/" if only_type else ""):
        raise ValueError(text)
    target_type, target_id = text.split("/")
    return Match(target_type, target_id)


def _dates(text: str, resource_type: str, locale: Locale) -> Iterator[Match]:
    prefix, written = split_prefix(text)
    # Nearly all stored times have a zone, so a look at the index that stops at enough rows tries those first.
    for asked in sorted(times(written).on_both_clocks(locale.zone), key=lambda asked: asked.floating):
        clock = WALL_CLOCK if asked.floating else UTC_CLOCK
        yield from (Match(None, resource_type, clock, limits) for limits in date_limits(prefix, asked))


def _quantities(text: str) -> Iterator[Match]:
    code, quantity = split(text, "$")
    component = _token(code, needs_code=True)
    amount, *measure = split(quantity, "|")
    system, unit = measure or ("", "")
    if system not in ("", UCUM) or (measure and not unit):
        raise ValueError(text)
    # Every length that we store is in millimetres.
    stored, scale = ("mm", _MILLIMETRES[unit]) if unit in _MILLIMETRES else (unit or None, Decimal(1))
    for limits in number_limits(*split_prefix(amount), scale):
        yield component._replace(unit=stored, limits=limits)
