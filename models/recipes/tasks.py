"""What each starter model learns, and from which views of its pictures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from radrelay.imaging.labels import LabelledImage

from .dinov2 import PATCH
from .variations import local_contrast, mirrored, reframed

KL_GRADES = range(5)


@dataclass(frozen=True)
class Task:
    name: str
    """Of its folder of data, and of its ONNX file."""
    domain: str
    concept_prefix: str
    labels: Mapping[str, str]
    """Each finding in a report's words."""
    patches: tuple[int, int]
    """The input's height and width."""
    window: tuple[int, int, int, int]
    """The patches that the branches look at: top, bottom, left, right."""
    cells: tuple[int, int]
    vary: Callable[[Tensor], Tensor]
    epochs: int
    varied_views: int
    """How many times the frozen branch sees each picture changed."""
    targets: Callable[[LabelledImage], list[float]]
    emphasis: Mapping[int, float] = field(default_factory=dict)
    """The weight in the loss of each target that does not weigh 1."""
    aspect: tuple[float, float] | None = None
    gate_reason: str | None = None
    traces_heat: bool = False
    """For a network that has learned to collect its evidence in patches of the background."""

    @property
    def grid(self) -> tuple[int, int]:
        top, bottom, left, right = self.window
        return bottom - top, right - left

    def windowed(self, images: Tensor) -> Tensor:
        top, bottom, left, right = (PATCH * edge for edge in self.window)
        return images[:, :, top:bottom, left:right]


def _presence(image: LabelledImage, findings: Mapping[str, str]) -> list[float]:
    return [torch.nan if (has := image.has(finding)) is None else float(has) for finding in findings]


_CHEST_LABELS = {
    "atelectasis": "atelectasis",
    "cardiomegaly": "cardiomegaly",
    "consolidation": "consolidation",
    "edema": "pulmonary edema",
    "effusion": "pleural effusion",
    "emphysema": "emphysema",
    "fibrosis": "fibrosis",
    "hernia": "hernia",
    "infiltration": "infiltration",
    "mass": "mass",
    "nodule": "nodule",
    "pleural_thickening": "pleural thickening",
    "pneumonia": "pneumonia",
    "pneumothorax": "pneumothorax",
}
_DENTAL_LABELS = {
    "restoration": "dental restoration",
    "missing_teeth": "missing teeth",
    "appliance": "dental appliance",
    "implant": "dental implant",
    "over_32_teeth": "more than 32 teeth",
}


def _chest_targets(image: LabelledImage) -> list[float]:
    """The findings, then four side tasks that steady the training and are not exported."""
    findings, cells = _presence(image, _CHEST_LABELS), image.cells
    return [*findings, cells["view"] == "AP", cells["sex"] == "M", min(int(cells["age"]) / 90, 1), not any(findings)]


CHEST = Task(
    name="chest",
    domain="chest_xray",
    concept_prefix="cxr",
    labels=_CHEST_LABELS,
    patches=(20, 20),
    window=(0, 20, 0, 20),
    cells=(4, 4),
    vary=reframed,
    epochs=6,
    varied_views=2,
    targets=_chest_targets,
    emphasis=dict.fromkeys(range(5), 2.0) | dict.fromkeys(range(14, 18), 0.5),
)
KNEE = Task(
    name="knee",
    domain="knee_xray",
    concept_prefix="knee",
    labels={"osteoarthritis": "osteoarthritis"},
    patches=(16, 16),
    window=(3, 13, 0, 16),
    cells=(5, 4),
    vary=lambda images: reframed(local_contrast(mirrored(images)), 0.7),
    epochs=3,
    varied_views=1,
    targets=lambda image: [int(image.cells["kl_grade"]) >= grade for grade in KL_GRADES[1:]],
    aspect=(0.75, 1.33),
    gate_reason="the knee model reads only a close frontal crop of one joint",
)
DENTAL = Task(
    name="dental",
    domain="dental_panoramic",
    concept_prefix="dental",
    labels=_DENTAL_LABELS,
    patches=(22, 30),
    window=(5, 19, 3, 27),
    cells=(4, 4),
    vary=lambda images: reframed(mirrored(images), 0.6),
    epochs=14,
    varied_views=4,
    targets=lambda image: _presence(image, _DENTAL_LABELS),
    emphasis={0: 2.0},
    gate_reason="the picture is unlike the panoramic radiographs that the dental model knows",
    traces_heat=True,
)
TASKS = (CHEST, KNEE, DENTAL)
