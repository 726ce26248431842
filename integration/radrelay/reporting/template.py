"""The text of a draft. Its wording is bound by the clinical rules, so it is code and not a mapping."""

import re
from collections import Counter
from collections.abc import Sequence

from radrelay.core.producers import Producer
from radrelay.core.readings import Reading
from radrelay.reporting.prob2text import Band, Finding, Style, describe, source_of

TEMPLATE = Producer(name="radrelay draft template", version="2", kind="rules")

_NOTICE = "PRELIMINARY, MACHINE-MADE DRAFT. Not reviewed by a radiologist."
_NOT_ASSESSED = "NOT ASSESSED. There is no machine result for this study. This is not a negative result."
_FAILED = "INCOMPLETE: part of the analysis failed."
_NONE_FLAGGED = "The model flagged none of the findings that it assessed."
_CAUTION = "A finding that is not flagged, not assessed or not listed may still be present."
_HEDGES = {Band.SUSPECTED: "Suspected", Band.POSSIBLE: "Possible"}
_FIXED = re.compile("|".join(map(re.escape, (_NOT_ASSESSED, _FAILED, _NONE_FLAGGED, _CAUTION))))
_UNFLAGGED = re.compile(r"\bNot (?:flagged|assessed)\b[^:.]{0,60}:.*?(?:\. |$)", re.IGNORECASE)


def render(
    readings: Sequence[Reading], findings: Sequence[Finding], style: Style, prose: str | None, notes: Sequence[str]
) -> str:
    """`prose` stands in for the impression's sentences on flagged findings, and for nothing else."""
    sections = [_NOTICE, f"IMAGES\n{_images(readings)}"]
    if findings:
        sections.append(f"FINDINGS\n{describe(findings, style)}")
    sections.append(f"IMPRESSION\n{_impression(readings, findings, prose)}")
    if notes:
        sections.append("\n".join(["NOTE", *notes]))
    return "\n\n".join(sections)


def claims(draft: str) -> str:
    """What a draft says was found: its impression, less the fixed sentences. Other text loses only such boilerplate."""
    text = " ".join(draft.split())
    if _NOTICE in text:
        text = text.partition(" IMPRESSION ")[2].partition(" NOTE ")[0]
    return _UNFLAGGED.sub("", _FIXED.sub("", text)).strip()


def own_text(reading: Reading) -> str:
    return " ".join((reading.text or "").split())


def _images(readings: Sequence[Reading]) -> str:
    analysed = Counter(source_of(reading) for reading in readings if reading.scores)
    skipped = Counter(reading.not_analysed or "no reason was recorded" for reading in readings if not reading.scores)
    lines = [f"Analysed: {_count(images, source)}." for source, images in analysed.items()]
    lines += [f"Not analysed: {reason.rstrip('.')} ({_count(images)})." for reason, images in skipped.items()]
    return "\n".join(lines) or "No images were available."


def _count(images: int, source: str = "") -> str:
    return f"{images} {'image' if images == 1 else 'images'} {source}".rstrip()


def _impression(readings: Sequence[Reading], findings: Sequence[Finding], prose: str | None) -> str:
    if all(finding.band is Band.NOT_ASSESSED for finding in findings):
        return _NOT_ASSESSED
    lines = []
    if any(reading.failed for reading in readings):
        lines.append(_FAILED)
    flagged = " ".join(f"{_HEDGES[finding.band]} {finding.worded}." for finding in findings if finding.flagged)
    return "\n".join([*lines, prose or flagged or _NONE_FLAGGED, _CAUTION])
