"""Scores in words: the three styles of ChatCAD+ (Table I), without its "No Finding", "no sign of" and "definitely"."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal

from radrelay.core.readings import Reading, Score

Style = Literal["P1", "P2", "P3"]

# P3 cuts at 0.2, 0.5 and 0.9. With 0.5 moved to the operating point, the other two keep their places on each side.
_LOW_SHARE = 0.2 / 0.5
_HIGH_SHARE = (0.9 - 0.5) / 0.5


class Band(Enum):
    """The four bands, highest first, then having none. A value is the band's words in style P3."""

    SUSPECTED = "Suspected (flagged, high score)"
    POSSIBLE = "Possible (flagged)"
    INTERMEDIATE = "Not flagged, intermediate score"
    LOW = "Not flagged, low score"
    NOT_ASSESSED = "Not assessed (the model is not reliable for these)"


_ORDER = {band: place for place, band in enumerate(Band)}


@dataclass(frozen=True, slots=True)
class Finding:
    """One output, over all of a study's images."""

    label: str
    band: Band
    probability: float
    domain: str | None = None
    grades: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()

    @property
    def flagged(self) -> bool:
        return self.band in (Band.SUSPECTED, Band.POSSIBLE)

    @property
    def details(self) -> tuple[str, ...]:
        return self.grades + self.regions

    @property
    def worded(self) -> str:
        return f"{self.label} (model's estimate: {', '.join(self.details)})" if self.details else self.label


def band_of(score: Score) -> Band:
    if not score.assessed:
        return Band.NOT_ASSESSED
    if score.flagged:
        high = score.threshold + _HIGH_SHARE * (1 - score.threshold)
        return Band.SUSPECTED if score.probability >= high else Band.POSSIBLE
    return Band.INTERMEDIATE if score.probability >= _LOW_SHARE * score.threshold else Band.LOW


def study_findings(readings: Iterable[Reading]) -> list[Finding]:
    """Each finding under the highest band that any image or model gave it, highest band first."""
    scored: defaultdict[str, list[tuple[Score, Reading]]] = defaultdict(list)
    for reading in readings:
        for score in reading.scores:
            scored[score.concept].append((score, reading))
    merged = [_merge(each) for each in scored.values()]
    # Two models may mean different things by one word, such as a chest's and a knee's "effusion".
    uses = Counter(finding.label.lower() for finding, _ in merged)
    findings = [
        replace(finding, label=f"{finding.label} {source_of(reading)}") if uses[finding.label.lower()] > 1 else finding
        for finding, reading in merged
    ]
    return sorted(findings, key=lambda finding: (_ORDER[finding.band], finding.label))


def _merge(scored: list[tuple[Score, Reading]]) -> tuple[Finding, Reading]:
    best, reading = min(scored, key=lambda pair: (_ORDER[band_of(pair[0])], -pair[0].probability))
    flagged = [score for score, _ in scored if score.flagged]
    grades = tuple(sorted({score.grade.label for score in flagged if score.grade}))
    regions = tuple(sorted({region.label for score in flagged for region in score.regions}))
    return Finding(best.label, band_of(best), best.probability, reading.domain, grades, regions), reading


def source_of(reading: Reading) -> str:
    """Such as `(chest xray) by starter 1`."""
    domain = f"({reading.domain.replace('_', ' ')})" if reading.domain else ""
    model = f"by {reading.model.name} {reading.model.version}" if reading.model else ""
    return f"{domain} {model}".strip()


def describe(findings: Sequence[Finding], style: Style) -> str:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for finding in findings:
        groups[_heading(finding, style)].append(_entry(finding, style))
    return "\n".join(f"{heading}: {', '.join(entries)}." for heading, entries in groups.items())


def _heading(finding: Finding, style: Style) -> str:
    if style == "P3" or finding.band is Band.NOT_ASSESSED:
        return finding.band.value
    return Band.POSSIBLE.value if finding.flagged else "Not flagged"


def _entry(finding: Finding, style: Style) -> str:
    """An unreliable output's number would invite a reading of it. Nor is a score rounded to 0 or 1, as if sure."""
    if style == "P1" and finding.band is not Band.NOT_ASSESSED:
        return f"{finding.worded} score: {min(max(finding.probability, 0.001), 0.999):.3f}"
    return finding.worded
