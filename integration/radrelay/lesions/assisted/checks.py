"""Holds the LLM's answers against the text and the grammar's lesions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from radrelay.core.lesions import Lesion, Span, Stated
from radrelay.lesions.asking import Shape
from radrelay.lesions.assisted.evidence import Evidence, overlap
from radrelay.lesions.assisted.stages import Finding
from radrelay.lesions.grammar.parser import Parse

_FIELD_NAMES = {"size_mm": "size", "lobe": "lobe"}


@dataclass(slots=True)
class Verdict:
    lesions: list[Lesion]
    """The grammar's, in their order, then any that only the LLM found."""
    confirmed: list[int] = field(default_factory=list)
    """Which of the grammar's lesions the LLM found too."""
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Claim:
    spans: list[Span]
    finding: Finding
    values: dict[str, object]


def check_findings(findings: list[Finding], parse: Parse, evidence: Evidence) -> Verdict:
    """Only an answer with no failure at all can dispute or add a lesion: a model that errs once is no witness."""
    verdict = Verdict(list(parse.lesions))
    claims = [
        _Claim(
            evidence.locate(f.quote),
            f,
            {"size_mm": evidence.read(f.size, "size_mm"), "lobe": evidence.read(f.lobe, "lobe")},
        )
        for f in findings
    ]
    paired = _pair(claims, parse)
    verdict.confirmed = sorted(paired)
    if any(lesion.present and position not in paired for position, lesion in enumerate(parse.lesions)):
        verdict.failures.append("left out a lesion that the text states")
    added: list[Lesion] = []
    for claim in claims:
        if any(claim is other for other in paired.values()) or _is_repeat(claim, parse):
            continue
        missed = next(
            filter(None, (evidence.missed_lesion(span, claim.values["size_mm"]) for span in claim.spans)), None
        )
        if missed is None:
            verdict.failures.append("gave a lesion that the text does not state")
        elif all(missed.size_mm != other.size_mm for other in added):
            added.append(replace(missed, disputes=("Only the LLM found this lesion.",)))
    disputes = _disputes(paired, parse, evidence, verdict.failures)
    if not verdict.failures:
        for position, reasons in disputes.items():
            verdict.lesions[position] = replace(parse.lesions[position], disputes=tuple(reasons))
        verdict.lesions += added
    return verdict


def check_descriptors(answers: Sequence[Shape], verdict: Verdict, evidence: Evidence) -> None:
    """Adds a descriptor that the grammar missed, where the text has it."""
    for position, answer in zip(verdict.confirmed, answers, strict=True):
        for name, value in answer:
            lesion = verdict.lesions[position]
            own = _value(lesion, name)
            if value == own:
                continue
            stated = evidence.descriptor(position, name, value) if own is None else None
            if stated and all(getattr(other, name) != stated for other in verdict.lesions):
                change: dict[str, Any] = {name: stated}
                verdict.lesions[position] = replace(lesion, **change)
            else:
                verdict.failures.append("misread a descriptor")


def _value(lesion: Lesion, name: str) -> object:
    stated: Stated[object] | None = getattr(lesion, name)
    return stated.value if stated else None


def _touches(claim: _Claim, position: int, parse: Parse) -> bool:
    return any(overlap(span, mention.quote) for span in claim.spans for mention in parse.sources[position])


def _pair(claims: list[_Claim], parse: Parse) -> dict[int, _Claim]:
    """Each lesion takes the finding that quotes it; where one quote covers several, the values decide."""
    options = [
        (-sum(value == _value(lesion, name) for name, value in claim.values.items()), position, number)
        for position, lesion in enumerate(parse.lesions)
        for number, claim in enumerate(claims)
        if lesion.present and _touches(claim, position, parse)
    ]
    numbers: dict[int, int] = {}
    for _, position, number in sorted(options):
        if position not in numbers and number not in numbers.values():
            numbers[position] = number
    return {position: claims[number] for position, number in numbers.items()}


def _is_repeat(claim: _Claim, parse: Parse) -> bool:
    """The same lesion again, as from the impression."""
    return any(
        lesion.present
        and _touches(claim, position, parse)
        and all(value in (None, _value(lesion, name)) for name, value in claim.values.items())
        for position, lesion in enumerate(parse.lesions)
    )


def _disputes(paired: dict[int, _Claim], parse: Parse, evidence: Evidence, failures: list[str]) -> dict[int, list[str]]:
    disputes: dict[int, list[str]] = {}
    used: Counter[Span] = Counter()
    contested: list[tuple[str, Span]] = []
    for position, claim in paired.items():
        lesion = parse.lesions[position]
        for name, value in claim.values.items():
            own: Stated[object] | None = getattr(lesion, name)
            if _agrees(lesion, name, value, claim):
                used.update([own.span] if own else [])
                continue
            # A group's lobe must hold all of it, which a lobe named for one member does not show.
            is_group_lobe = name == "lobe" and lesion.count.value != 1
            stated = None if value is None or is_group_lobe else evidence.size_or_lobe(position, name, value)
            if stated is None:
                failures.append(f"misread a {_FIELD_NAMES[name]}")
                continue
            used[stated.span] += 1
            contested.append((name, stated.span))
            readings = f"as {_shown(_value(lesion, name))}, the LLM as {_shown(value)}"
            reason = f"The rules read the {_FIELD_NAMES[name]} {readings}."
            disputes.setdefault(position, []).append(reason)
    failures += [f"gave one {_FIELD_NAMES[name]} to two lesions" for name, span in contested if used[span] > 1]
    return disputes


def _agrees(lesion: Lesion, name: str, value: object, claim: _Claim) -> bool:
    if name == "size_mm" and value is None and claim.finding.size and any(map(str.isdigit, claim.finding.size)):
        return False
    one_dimension = name == "size_mm" and lesion.dimensions_mm is not None and value in lesion.dimensions_mm.value
    return one_dimension or value == _value(lesion, name)


def _shown(value: object) -> str:
    return f"{value:g} mm" if isinstance(value, float) else str(value or "not stated")
