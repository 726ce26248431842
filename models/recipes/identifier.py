"""Trains the starter's domain identifier: a linear head on frozen DINOv2, and a check that a chest is frontal."""

import random
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from radrelay.core.mappings import Mappings
from radrelay.imaging.domains import read_domains
from radrelay.imaging.labels import LabelledImage
from radrelay.imaging.pixels import Picture

from .counterexamples import one_lung, spoiled
from .data import in_batches, pixels_of, preprocessing, tensor_of, training_images
from .dinov2 import DEPTH, PATCH, Dinov2
from .likeness import Likeness
from .other_sources import from_elsewhere
from .tasks import CHEST
from .variations import mirrored, reframed

_GRID = (14, 14)
_INPUT = preprocessing(PATCH * _GRID[0], PATCH * _GRID[1], channels=3)
_VIEWS_A_CLASS = 300
_INVERSE_PENALTY = 3
_MIN_CONFIDENCE = 0.45
_FRONTALS = 900
_LOWEST_FRONTALS = 0.007
_FRONTAL_MARGIN = 1.0
"""In standard deviations below those. A badly framed frontal lies just under them, and a lateral far under."""
_SHARPNESS = 5


class DomainNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = Dinov2(_GRID, DEPTH)
        self.weight = self.bias = self.is_chest = torch.empty(0)
        self.frontal: Any = None
        self.least_frontal = 0.0

    def tokens(self, images: Tensor) -> Tensor:
        return self.backbone.norm(self.backbone(images)[-1])

    def forward(self, images: Tensor) -> tuple[Tensor]:
        """The last column takes the chest's probability where the chest is not frontal."""
        tokens = self.tokens(images)
        logits = _summary(tokens) @ self.weight + self.bias
        frontal = _SHARPNESS * (self.frontal(tokens)[:, None] - self.least_frontal)
        # Log-sigmoids, so that the chest's probability is split and no other domain's changes.
        other_view = (logits * self.is_chest).sum(dim=1, keepdim=True) - softplus(frontal)
        return (torch.cat([logits - self.is_chest * softplus(-frontal), other_view], dim=1),)


def train_identifier(data: Path) -> tuple[DomainNetwork, dict[str, Any]]:
    """The network, and its fields of the manifest."""
    torch.manual_seed(0)
    random.seed(0)
    network = DomainNetwork().eval()
    network.backbone.precision = torch.bfloat16
    by_label = defaultdict(list)
    for image in training_images(data / "domains"):
        by_label[image.cells["labels"]].append(image)
    labels = _fit_head(network, by_label)
    network.is_chest = torch.tensor([float(label == CHEST.domain) for label in labels])
    elsewhere = [image for image in by_label[CHEST.domain] if not image.patient.startswith("nih-")]
    _fit_frontal(network, [*random.sample(training_images(data / CHEST.name), _FRONTALS), *elsewhere])
    network.backbone.precision = torch.float32
    known = read_domains(Mappings()).domain
    classes = [*(label if label in known else None for label in labels), None]
    return network, {"kind": "head", "input": _INPUT, "classes": classes, "min_confidence": _MIN_CONFIDENCE}


def _summary(tokens: Tensor) -> Tensor:
    return torch.cat([normalize(tokens[:, 0], dim=1), normalize(tokens[:, 1:].mean(dim=1), dim=1)], dim=1)


def _views(images: list[LabelledImage], label: str, count: int) -> Tensor:
    pictures = []
    for image in islice(cycle(random.sample(images, len(images))), count):
        with Image.open(image.path) as opened:
            pictures.append(Picture.of(np.asarray(from_elsewhere(opened.convert("RGB"), label)) / np.float32(255)))
    return tensor_of(pictures, _INPUT)


def _fit_head(network: DomainNetwork, by_label: dict[str, list[LabelledImage]]) -> list[str]:
    """Each kind of picture that has no domain is a class of its own: one class for all would draw in every novelty."""

    def summaries(pixels: Tensor) -> Tensor:
        return in_batches(lambda batch: _summary(network.tokens(batch)), pixels)

    classes = {
        label: summaries(torch.cat([pixels_of(images[:60], _INPUT), _views(images, label, _VIEWS_A_CLASS)]))
        for label, images in by_label.items()
    }
    chests = _views(by_label[CHEST.domain], CHEST.domain, _VIEWS_A_CLASS)
    classes["spoiled chest"] = summaries(torch.stack([spoiled(chest) for chest in chests]))
    blanks = torch.rand(30, 1, *chests.shape[2:]) * (torch.arange(30) % 3 > 0).view(-1, 1, 1, 1)
    classes["blank or noise"] = summaries(blanks)
    classes["one lung"] = summaries(torch.stack([one_lung(chest) for chest in chests[::2]]))
    head = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=1000)
    head.fit(torch.cat([*classes.values()]), [label for label, found in classes.items() for _ in found])
    network.weight = torch.from_numpy(head.coef_).float().T.contiguous()
    network.bias = torch.from_numpy(head.intercept_).float()
    return list(map(str, head.classes_))


def _fit_frontal(network: DomainNetwork, frontals: list[LabelledImage]) -> None:
    """No lateral chest is used."""
    frontals = random.sample(frontals, len(frontals))
    fitted, held_out = frontals[::2], frontals[1::2]
    pixels = pixels_of(fitted, _INPUT)
    genuine = torch.cat([reframed(mirrored(pixels), 1.3), _views(fitted, CHEST.domain, len(fitted) // 2)])
    wrong = reframed(torch.stack([one_lung(chest) for chest in genuine[::2]]))
    unseen = in_batches(network.tokens, pixels_of(held_out, _INPUT))
    network.frontal = Likeness(_GRID, in_batches(network.tokens, genuine), in_batches(network.tokens, wrong), unseen)
    network.least_frontal = float(network.frontal(unseen).quantile(_LOWEST_FRONTALS)) - _FRONTAL_MARGIN
