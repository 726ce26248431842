"""A model pack's `manifest.json`. `docs/packs.md` describes each field."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError, model_validator

from radrelay.core.errors import ConfigurationError

MANIFEST_FILE = "manifest.json"
MIN_REPORTED_AUROC = 0.70
MIN_TEST_POSITIVES = 10
"""With fewer, an AUROC says little."""

PLAIN_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"
Name = Annotated[str, Field(pattern=PLAIN_NAME)]
Words = Annotated[str, Field(pattern=r"^\S[^\r\n]{0,199}$")]
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")]
Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=1, le=4096)]


class _Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class PackFile(_Spec):
    file: Name
    sha256: Sha256


class Published(PackFile):
    """On the Hugging Face hub, unless the pack's folder holds a copy."""

    repository: str
    revision: str


class Preprocessing(_Spec):
    """The steps run in the order of the fields."""

    values: Literal["shown", "stored"] = "shown"
    channels: Literal[1, 3]
    trim_margins: bool = False
    eight_bit: bool = False
    """Resize in whole levels of 0 to 255, as a network that was fed through Pillow saw its pictures."""
    fit: Literal["squeeze", "crop", "resize-crop", "pad"]
    """`crop` cuts the centre out and resizes it. `resize-crop` resizes first, as torchvision does."""
    height: Side
    width: Side
    slices: Side | None = None
    """Set for a network that takes a volume."""
    interpolation: Literal["bilinear", "bicubic", "lanczos", "gaussian"] = "bilinear"
    """The first three are Pillow's. `gaussian` is scikit-image's `resize`, with `mean` beyond the edges."""
    stretch_percent: Annotated[float, Field(ge=0, lt=50)] | None = None
    mean: list[float] = [0]
    deviation: list[PositiveFloat] = [1]

    @model_validator(mode="after")
    def _one_value_a_channel(self) -> Self:
        if not {len(self.mean), len(self.deviation)} <= {1, self.channels}:
            raise ValueError("mean and deviation take one value, or one for each channel")
        if max(map(abs, self.mean)) > 1:
            raise ValueError("values run from 0 to 1: divide a mean and a deviation that are for 0 to 255 by 255")
        return self

    @model_validator(mode="after")
    def _steps_agree(self) -> Self:
        if self.interpolation == "gaussian" and (self.eight_bit or len(self.mean) > 1):
            raise ValueError("gaussian interpolation takes one mean, and not eight_bit")
        return self


class NetworkSpec(PackFile):
    weights: Published | None = None
    """For a graph that names its weights without holding them."""
    input: Preprocessing


class HeadIdentifierSpec(NetworkSpec):
    kind: Literal["head"]
    logits_tensor: str = "logits"
    classes: list[Name | None]
    """The domain of each column. None is a picture of no domain."""
    min_confidence: Share


class ZeroShotIdentifierSpec(NetworkSpec):
    """The network is a CLIP image tower."""

    kind: Literal["zero-shot"]
    text_tower: PackFile
    tokenizer: PackFile
    logit_scale: PositiveFloat
    min_similarity: Share = 0
    """A picture is declined unless its cosine with some prompt is above this."""
    min_confidence: Share


class Calibration(_Spec):
    """Platt scaling: a straight line on the log odds."""

    slope: PositiveFloat = 1
    intercept: float = 0


class Evidence(_Spec):
    auroc: Share
    positives: int | None = None
    """None for a published figure that gives no count."""


class Output(_Spec):
    finding: Annotated[str, Field(pattern=r"^[a-z0-9_]{1,64}$")]
    label: Words
    concept: Name
    column: int = Field(ge=0)
    """Its place in the scores tensor. Grades and regions take one each, from here on."""
    grades: list[Words] = []
    present_from_grade: int = 1
    regions: list[Words] = []
    calibration: Calibration = Calibration()
    threshold: float = Field(gt=0, lt=1)
    test: Evidence | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.grades and self.regions:
            raise ValueError("an output has grades or regions, not both")
        if self.grades and not 0 < self.present_from_grade < len(self.grades):
            raise ValueError("present_from_grade counts from 0, and must leave a grade on each side")
        return self

    @property
    def columns(self) -> slice:
        return slice(self.column, self.column + (len(self.grades or self.regions) or 1))

    @property
    def assessed(self) -> bool:
        if self.test is None or self.test.auroc < MIN_REPORTED_AUROC:
            return False
        return self.test.positives is None or self.test.positives >= MIN_TEST_POSITIVES


class Gate(_Spec):
    """A number by which a network says whether the image is one that it knows."""

    tensor: str
    minimum: float
    reason: Words
    """Completes "Not analysed: ..."."""


class OwnText(_Spec):
    tensor: str
    vocabulary: list[str] = []
    """The word for each id, where the tensor holds ids and not strings. An empty word ends the text."""


class ModelSpec(NetworkSpec):
    domain: Name
    min_age_years: int = Field(ge=0)
    plane: Literal["sagittal", "coronal", "axial"] | None = None
    aspect: tuple[PositiveFloat, PositiveFloat] | None = None
    """The least and the greatest width over height."""
    gate: Gate | None = None
    scores_tensor: str = "logits"
    scores_are: Literal["logits", "probabilities"]
    heat_tensor: str | None = None
    text: OwnText | None = None
    outputs: list[Output] = Field(min_length=1)

    @model_validator(mode="after")
    def _outputs_differ(self) -> Self:
        _refuse_repeats("finding", (output.finding for output in self.outputs))
        _refuse_repeats("concept", (output.concept for output in self.outputs))
        used = (range(output.column, output.columns.stop) for output in self.outputs)
        _refuse_repeats("column", (column for columns in used for column in columns))
        return self


IdentifierSpec = Annotated[HeadIdentifierSpec | ZeroShotIdentifierSpec, Field(discriminator="kind")]


class Manifest(_Spec):
    format: Literal[1]
    name: Name
    version: Name
    licence: Words
    identifier: IdentifierSpec | None = None
    models: list[ModelSpec] = []

    @model_validator(mode="after")
    def _has_a_use(self) -> Self:
        if not (self.identifier or self.models):
            raise ValueError("a pack needs an identifier or a model")
        _refuse_repeats("domain", (model.domain for model in self.models))
        return self

    @property
    def networks(self) -> list[NetworkSpec]:
        return [*filter(None, [self.identifier]), *self.models]


def _refuse_repeats(what: str, values: Iterable[object]) -> None:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise ValueError(f"the {what} {repeated[0]} is used twice")


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    try:
        return Manifest.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be opened: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ConfigurationError(f"{path} must be saved as UTF-8.") from error
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'the top'}: {fault['msg']}" for fault in error.errors())
        raise ConfigurationError(f"{path} is wrong at " + "; ".join(faults)) from error


def write_manifest(manifest: Manifest, folder: Path) -> None:
    written = manifest.model_dump_json(indent=2, exclude_defaults=True)
    (folder / MANIFEST_FILE).write_text(written + "\n", encoding="utf-8")
