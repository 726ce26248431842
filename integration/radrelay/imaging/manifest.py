"""A model pack's `manifest.json`."""

from importlib.resources.abc import Traversable

from pydantic import BaseModel

MANIFEST_FILE = "manifest.json"
MIN_REPORTED_AUROC = 0.70
MIN_TEST_POSITIVES = 10
"""With fewer, an AUROC says little."""


class BackboneSpec(BaseModel):
    repository: str
    revision: str
    file: str
    sha256: str
    side: int


class DomainSpec(BaseModel):
    """What a DICOM header may say of an image in this domain."""

    modalities: list[str]
    body_parts: list[str]
    """Empty where any will do."""


class Output(BaseModel):
    finding: str
    label: str
    concept: str
    threshold: float
    test_auroc: float | None
    """None until the trained head has been evaluated."""
    test_positives: int = 0

    @property
    def assessed(self) -> bool:
        return (self.test_auroc or 0) >= MIN_REPORTED_AUROC and self.test_positives >= MIN_TEST_POSITIVES


class ChestSpec(BaseModel):
    domain: str
    min_age_years: int
    min_layout_match: float
    outputs: list[Output]
    """In the order of the head's rows."""


class Manifest(BaseModel):
    name: str
    version: str
    backbone: BackboneSpec
    min_confidence: float
    domains: dict[str, DomainSpec]
    """In the order of the head's rows, which end with one for "none of these"."""
    chest: ChestSpec


def read_manifest(pack: Traversable) -> Manifest:
    return Manifest.model_validate_json(pack.joinpath(MANIFEST_FILE).read_bytes())
