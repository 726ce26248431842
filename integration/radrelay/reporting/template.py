"""The text of a draft. Its wording is bound by the clinical rules, so it is code and not a mapping."""

from collections import Counter
from collections.abc import Sequence

from radrelay.core.producers import Producer
from radrelay.core.readings import Reading
from radrelay.reporting.prob2text import FLAGGED, NOT_FLAGGED, Band, Banded, describe

TEMPLATE = Producer(name="radrelay draft template", version="1", kind="rules")

_NOTICE = "PRELIMINARY, MACHINE-MADE DRAFT. Not reviewed by a radiologist."
_HEDGES = {Band.SUSPECTED: "Suspected", Band.POSSIBLE: "Possible"}


def render(readings: Sequence[Reading], banded: Banded, *, prose: str | None = None, note: str | None = None) -> str:
    """`prose` stands in for the impression's sentences on flagged findings, and for nothing else."""
    sections = [_NOTICE, f"IMAGES\n{_images(readings)}"]
    if banded:
        sections.append(f"FINDINGS\n{describe(banded)}")
    sections.append(f"IMPRESSION\n{_impression(readings, banded, prose)}")
    if note:
        sections.append(f"NOTE\n{note}")
    return "\n\n".join(sections)


def _images(readings: Sequence[Reading]) -> str:
    analysed = Counter(_analysis(reading) for reading in readings if reading.scores)
    skipped = Counter(reading.not_analysed or "no reason was recorded" for reading in readings if not reading.scores)
    lines = [f"Analysed: {_count(images)}{analysis}." for analysis, images in analysed.items()]
    lines += [f"Not analysed: {reason.rstrip('.')} ({_count(images)})." for reason, images in skipped.items()]
    return "\n".join(lines) or "No images were available."


def _analysis(reading: Reading) -> str:
    domain = f" ({reading.domain.replace('_', ' ')})" if reading.domain else ""
    model = f" by {reading.model.name} {reading.model.version}".rstrip() if reading.model else ""
    return domain + model


def _count(images: int) -> str:
    return "1 image" if images == 1 else f"{images} images"


def _impression(readings: Sequence[Reading], banded: Banded, prose: str | None) -> str:
    if banded.keys().isdisjoint(FLAGGED + NOT_FLAGGED):
        return "NOT ASSESSED. There is no machine result for this study. This is not a negative result."
    lines = []
    if any(reading.failed for reading in readings):
        lines.append("INCOMPLETE: part of the analysis failed.")
    flagged = " ".join(f"{hedge} {score.label}." for band, hedge in _HEDGES.items() for score in banded.get(band, ()))
    lines.append(prose or flagged or "The model flagged none of the findings that it assessed.")
    lines.append("A finding that is not flagged, not assessed or not listed may still be present.")
    return "\n".join(lines)
