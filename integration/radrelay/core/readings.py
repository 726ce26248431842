"""What the image models made of a study, and the draft written from that."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from radrelay.core.errors import MalformedInputError
from radrelay.core.producers import Producer


@dataclass(frozen=True, slots=True)
class Instance:
    """One DICOM object as its archive lists it. A string is empty where the header has no value."""

    study_uid: str
    series_uid: str
    sop_uid: str
    patient_id: str
    issuer: str
    accession: str
    modality: str
    acquired_at: datetime | None = None
    """Without a zone where the header gives none."""
    size_bytes: int | None = None
    """Where the archive is a folder, in which a file is listed before it is whole."""
    sop_class: str = ""


@dataclass(frozen=True, slots=True)
class Part:
    """One grade of a finding, or one region that it was looked for in."""

    label: str
    """In a report's words, such as `Kellgren-Lawrence grade 3` or `tooth 36`."""
    probability: float


@dataclass(frozen=True, slots=True)
class HeatMap:
    """How much each cell of a grid raised a score."""

    rows: tuple[tuple[int, ...], ...]
    """From 0 to 100, the cell that raised it most."""
    box: tuple[float, float, float, float]
    """The grid's left, top, right and bottom edge, as shares of the image's width and height."""
    sop_uid: str | None = None
    frame: int | None = None
    """Of a volume, the image and frame that raised the score most."""


@dataclass(frozen=True, slots=True)
class Score:
    finding: str
    """The model's name for the output, such as `pleural_thickening`."""
    label: str
    """The finding in a report's words, such as `pleural thickening`."""
    concept: str
    """Its row in `mappings/codes.toml`, such as `cxr.pleural_thickening`."""
    probability: float
    threshold: float
    """The operating point: the finding is flagged at or above it."""
    assessed: bool
    """False for an output too weak to report."""
    grade: Part | None = None
    """Of a graded output that is flagged, the likeliest of the grades that count as the finding."""
    regions: tuple[Part, ...] = ()
    """Of an output by region that is flagged, the regions at or above the operating point."""
    heat_map: HeatMap | None = None
    """Every flagged score has one."""

    def __post_init__(self) -> None:
        # NaN fails every comparison, so further on it would pass for "not flagged".
        if not (0 <= self.probability <= 1 and 0 <= self.threshold <= 1):
            raise MalformedInputError("the model gave no valid score")

    @property
    def flagged(self) -> bool:
        return self.assessed and self.probability >= self.threshold


@dataclass(frozen=True, slots=True)
class Reading:
    """One image or volume. It has either scores and a model, or a reason for having none."""

    domain: str | None
    scores: tuple[Score, ...] = ()
    model: Producer | None = None
    not_analysed: str | None = None
    """Completes "Not analysed: ...", and names no patient or file."""
    failed: bool = False
    """True where the image could not be read, as opposed to being one that no model covers."""
    sop_uid: str | None = None
    text: str | None = None
    """The model's own draft, where it writes one beside its scores. It is trusted no more than an LLM's."""


@dataclass(frozen=True, slots=True)
class Draft:
    text: str
    producers: tuple[Producer, ...]
    fallback: str | None = None
    """Why the LLM's draft was replaced. It never quotes the model."""


def highest_scores(readings: Iterable[Reading]) -> tuple[Score, ...]:
    """A study's score for each finding: the highest that any of its images got, a flagged one before any other."""
    by_concept = defaultdict(list)
    for score in (score for reading in readings for score in reading.scores):
        by_concept[score.concept].append(score)
    return tuple(
        max(scores, key=lambda score: (score.assessed, score.flagged, score.probability))
        for scores in by_concept.values()
    )
