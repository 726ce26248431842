"""Lung lesions as a report states them."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from radrelay.core.producers import Producer

T = TypeVar("T")

LesionType = Literal["nodule", "mass", "cyst", "granuloma", "opacity", "lesion"]
Count = int | Literal["multiple"]
Lobe = Literal["RUL", "RML", "RLL", "LUL", "LLL", "lingula"]
Laterality = Literal["right", "left", "bilateral"]
Margin = Literal["spiculated", "lobulated", "irregular", "ill-defined", "smooth"]
Solidity = Literal["solid", "part-solid", "ground-glass"]
Calcification = Literal["calcified", "noncalcified"]
Cavitation = Literal["cavitary", "noncavitary"]
Change = Literal["new", "stable", "larger", "smaller", "resolved"]
Certainty = Literal["probable", "possible"]
Procedure = Literal["PET/CT", "CT", "MRI", "X-ray"]


@dataclass(frozen=True, slots=True)
class Span:
    """`text[start:end]` of the report, exactly as it was given to the extractor."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


@dataclass(frozen=True, slots=True)
class Stated(Generic[T]):
    """A value and the words that state it. No span, no value."""

    value: T
    span: Span


@dataclass(frozen=True, slots=True)
class Lesion:
    """One lesion, or one group that the text does not tell apart."""

    quote: Span
    lesion_type: Stated[LesionType]
    count: Stated[Count]
    size_mm: Stated[float] | None = None
    """The largest dimension."""
    dimensions_mm: Stated[tuple[float, ...]] | None = None
    """Every dimension in the order written, where the text gives more than one."""
    prior_size_mm: Stated[float] | None = None
    solid_component_mm: Stated[float] | None = None
    suv: Stated[float] | None = None
    lobe: Stated[Lobe] | None = None
    laterality: Stated[Laterality] | None = None
    margin: Stated[Margin] | None = None
    solidity: Stated[Solidity] | None = None
    calcification: Stated[Calcification] | None = None
    cavitation: Stated[Cavitation] | None = None
    change: Stated[Change] | None = None
    certainty: Stated[Certainty] | None = None
    """Doubt that the lesion is there at all; doubt about its nature is not recorded."""
    series: Stated[int] | None = None
    image: Stated[int] | None = None
    procedure: Stated[Procedure] | None = None
    procedure_date: Stated[str] | None = None
    """Of the study that showed it, as ISO 8601 at the precision written: `2021-03-14`, `2021-03` or `2021`."""
    lung_rads: Stated[str] | None = None
    description: Stated[str] | None = None
    """The sentence that first names it."""
    recommendation: Stated[str] | None = None
    """The author's own, in the author's words."""
    sequence: int | None = None
    """Its number among the lesions present: by date where all have one, else as the text lists them."""
    disputes: tuple[str, ...] = ()
    """How the two extractors disagree. A disputed lesion stays out of the EHR."""

    @property
    def present(self) -> bool:
        return self.change is None or self.change.value != "resolved"


@dataclass(frozen=True, slots=True)
class Particulars:
    """What the text states about the report as a whole."""

    signed_by: Stated[str] | None = None
    signed_on: Stated[str] | None = None
    procedure: Stated[Procedure] | None = None
    procedure_date: Stated[str] | None = None
    lung_rads: Stated[str] | None = None
    recommendations: tuple[Stated[str], ...] = ()


@dataclass(frozen=True, slots=True)
class Extraction:
    lesions: tuple[Lesion, ...]
    """In the order of the text, resolved ones included."""
    producers: tuple[Producer, ...]
    fallback: str | None = None
    """Why the LLM's answer, or a part of it, was replaced. It quotes neither the report nor the model."""
    particulars: Particulars = Particulars()

    @property
    def present(self) -> list[Lesion]:
        return [lesion for lesion in self.lesions if lesion.present]
