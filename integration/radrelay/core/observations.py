"""Codes a lesion or a model's score as an observation."""

from collections.abc import Iterator

from radrelay.core.codes import CodeBook, Concept
from radrelay.core.lesions import Lesion
from radrelay.core.producers import Producer
from radrelay.core.readings import Score
from radrelay.core.results import Component, Observation, Quantity

_UNIT_OF_FIELD = {"size_mm": "mm", "prior_size_mm": "mm", "solid_component_mm": "mm", "suv": "1"}
_OTHER_FIELDS = (
    *("count", "laterality", "margin", "solidity", "calcification", "cavitation"),
    *("change", "certainty", "procedure", "lung_rads", "series", "image"),
)


def lesion_observation(
    lesion: Lesion, text: str, observed_at: str | None, producer: Producer, codes: CodeBook
) -> Observation:
    kind: str = lesion.lesion_type.value
    ground_glass = kind == "opacity" and lesion.solidity is not None and lesion.solidity.value == "ground-glass"
    site = lesion.lobe or lesion.laterality
    return Observation(
        key=f"lesion-{lesion.sequence}",
        code=Concept(f"Lung {kind}", codes["lesion.ground-glass-opacity" if ground_glass else f"lesion.{kind}"].codes),
        value=codes[f"certainty.{lesion.certainty.value if lesion.certainty else 'present'}"],
        components=tuple(_lesion_components(lesion, codes)),
        producer=producer,
        observed_at=observed_at,
        body_site=codes[f"site.{site.value.lower() if site else 'lung'}"],
        quote=" ".join(lesion.quote.of(text).split()),
    )


def _lesion_components(lesion: Lesion, codes: CodeBook) -> Iterator[Component]:
    for field, unit in _UNIT_OF_FIELD.items():
        if stated := getattr(lesion, field):
            yield Component(codes[f"component.{field}"], Quantity(stated.value, unit))
    if lesion.dimensions_mm:
        smaller = sorted(lesion.dimensions_mm.value, reverse=True)[1:]
        # Of three dimensions, the text does not say which lies in the long axis's plane.
        code = codes["component.short_axis_mm" if len(smaller) == 1 else "component.other_dimension_mm"]
        yield from (Component(code, Quantity(dimension, "mm")) for dimension in smaller)
    for field in _OTHER_FIELDS:
        if stated := getattr(lesion, field):
            value = stated.value
            coded = value if isinstance(value, int) else codes.get(f"{field}.{value.lower()}", value)
            yield Component(codes[f"component.{field}"], coded)
    if lesion.recommendation:
        yield Component(codes["component.recommendation"], lesion.recommendation.value)


def score_observation(score: Score, observed_at: str | None, model: Producer, codes: CodeBook) -> Observation:
    return Observation(
        key=score.concept,
        code=codes["cad.finding"],
        value=codes.get(score.concept, score.label),
        components=(
            Component(codes["cad.outcome"], codes["cad.flagged" if score.flagged else "cad.not_flagged"]),
            Component(codes["cad.score"], Quantity(round(score.probability, 4), "1")),
            Component(codes["cad.threshold"], Quantity(round(score.threshold, 4), "1")),
            *(Component(codes["cad.grade"], grade.label) for grade in [score.grade] if grade),
            *(Component(codes["cad.region"], region.label) for region in score.regions),
        ),
        producer=model,
        observed_at=observed_at,
    )
