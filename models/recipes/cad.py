"""Trains one of the starter's CAD models: the mean of a frozen branch and a tuned one, calibrated."""

import random
from pathlib import Path
from typing import Any

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from radrelay.imaging.calibration import fit_calibration, operating_point
from radrelay.imaging.manifest import Gate, Output

from .counterexamples import misframed, spoiled
from .data import in_batches, pixels_of, preprocessing, training_images
from .dinov2 import PATCH, WIDTH
from .frozen import Frozen, fit_ridge
from .likeness import Likeness
from .tasks import KL_GRADES, KNEE, Task
from .tuned import Tuned, fine_tune

_GATE_IMAGES = 400


class Cad(nn.Module):
    def __init__(self, task: Task, frozen: Frozen, tuned: Tuned) -> None:
        super().__init__()
        self.task, self.frozen, self.tuned = task, frozen, tuned
        self.likeness: Likeness | None = None
        # From each branch's targets to the output's columns.
        self.from_frozen = self.from_tuned = self.bias = torch.empty(0)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """Logits, heat and, where there is a gate, likeness."""
        windowed = self.task.windowed(images)
        layers = self.frozen.backbone(windowed)
        tuned_layers = self.tuned.backbone(windowed)
        tuned_parts = self.from_tuned @ self.tuned.parts(tuned_layers)
        parts = self.from_frozen @ self.frozen(layers) + tuned_parts
        shown = self.tuned.traced(tuned_parts, tuned_layers) if self.task.traces_heat else parts
        (top, bottom, left, right), (rows, columns) = self.task.window, self.task.patches
        heat = functional.pad(shown.unflatten(2, self.task.grid), (left, columns - right, top, rows - bottom))
        gate = [self.likeness(_gate_tokens(layers))] if self.likeness else []
        return parts.sum(dim=2) + self.bias, heat, *gate


def train_cad(task: Task, data: Path, checkpoints: Path) -> tuple[Cad, dict[str, Any]]:
    """The network, and its fields of the manifest."""
    images = training_images(data / task.name)
    spec = preprocessing(PATCH * task.patches[0], PATCH * task.patches[1], channels=1)
    pixels = pixels_of(images, spec)
    targets = torch.tensor([task.targets(image) for image in images], dtype=torch.float32)
    val = torch.tensor([image.cells["split"] == "val" for image in images])
    tuned = _tuned(task, pixels[~val], targets[~val], checkpoints / f"{task.name}.pt")

    torch.manual_seed(1)
    random.seed(1)
    reported = targets if task is KNEE else targets[:, : len(task.labels)]
    frozen = Frozen(task.grid, task.cells, reported.shape[1])
    frozen.backbone.precision = torch.bfloat16

    def pooled(batch: Tensor) -> Tensor:
        return frozen.pooled(frozen.backbone(task.windowed(batch)))

    views = [in_batches(pooled, pixels)]
    views += [in_batches(lambda batch: pooled(task.vary(batch)), pixels) for _ in range(task.varied_views)]
    ridge = fit_ridge(frozen, torch.stack(views), reported, [image.patient for image in images])

    model = Cad(task, frozen, tuned).eval()
    tuned_on_val = in_batches(lambda batch: tuned(task.windowed(batch)), pixels[val])
    _blend(model, ridge[val], tuned_on_val)
    if task is KNEE:
        blended = ridge[val] @ model.from_frozen.T + tuned_on_val @ model.from_tuned.T + model.bias
        outputs = [_graded(model, blended, reported[val].sum(dim=1))]
    else:
        outputs = [_plain(task, column, ridge[:, column], reported[:, column]) for column in range(len(task.labels))]
    gate = _gate(model, task.gate_reason, pixels) if task.gate_reason else None
    frozen.backbone.precision = torch.float32
    fields = {"domain": task.domain, "min_age_years": 18, "input": spec, "aspect": task.aspect, "gate": gate}
    return model, fields | {"scores_are": "logits", "heat_tensor": "heat", "outputs": outputs}


def _tuned(task: Task, pixels: Tensor, targets: Tensor, checkpoint: Path) -> Tuned:
    if not checkpoint.exists():
        torch.manual_seed(0)
        tuned = Tuned(task.grid, targets.shape[1])
        weights = torch.tensor([task.emphasis.get(index, 1.0) for index in range(targets.shape[1])])
        fine_tune(tuned, pixels, targets, weights, lambda batch: task.windowed(task.vary(batch)), task.epochs)
        torch.save(tuned.state_dict(), checkpoint)
    loaded = Tuned(task.grid, targets.shape[1])
    loaded.load_state_dict(torch.load(checkpoint))
    loaded.eval()
    return loaded


def _blend(model: Cad, ridge: Tensor, tuned: Tensor) -> None:
    """Weighs the branches alike, and gives their sum the ridge's mean and spread on images that neither was fitted to.

    The ridge has a cross-validated prediction for every image, so its calibration can then serve the sum.
    """
    count = ridge.shape[1]
    ratio = ridge.std(dim=0) / tuned[:, :count].std(dim=0)
    total = ridge + ratio * tuned[:, :count]
    shrink = ridge.std(dim=0) / total.std(dim=0)
    model.from_frozen = shrink.diag()
    model.from_tuned = functional.pad((shrink * ratio).diag(), (0, tuned.shape[1] - count))
    model.bias = ridge.mean(dim=0) - shrink * total.mean(dim=0)


def _plain(task: Task, column: int, predictions: Tensor, truth: Tensor) -> Output:
    finding, label = list(task.labels.items())[column]
    known = ~truth.isnan()
    return _output(task, finding, label, predictions[known], truth[known] > 0, column=column)


def _graded(model: Cad, blended: Tensor, grades: Tensor) -> Output:
    """One line for each grade, over the sum of the predictions of "this grade or worse"."""
    lines = LogisticRegression(C=100).fit(blended.sum(dim=1, keepdim=True), grades)
    to_grades = torch.from_numpy(lines.coef_).float().expand(-1, blended.shape[1])
    intercepts = torch.from_numpy(lines.intercept_).float()
    model.from_frozen, model.from_tuned = to_grades @ model.from_frozen, to_grades @ model.from_tuned
    model.bias = to_grades @ model.bias + intercepts
    logits = blended @ to_grades.T + intercepts
    log_odds = logits[:, 2:].logsumexp(dim=1) - logits[:, :2].logsumexp(dim=1)
    ((finding, label),) = model.task.labels.items()
    names = [f"Kellgren-Lawrence grade {grade}" for grade in KL_GRADES]
    return _output(model.task, finding, label, log_odds, grades >= 2, column=0, grades=names, present_from_grade=2)


def _output(task: Task, finding: str, label: str, log_odds: Tensor, present: Tensor, **layout: Any) -> Output:
    calibration = fit_calibration(log_odds.double().numpy(), present.numpy())
    threshold = operating_point(calibration, log_odds[~present].double().numpy())
    concept = f"{task.concept_prefix}.{finding}"
    return Output(finding=finding, label=label, concept=concept, calibration=calibration, threshold=threshold, **layout)


def _gate(model: Cad, reason: str, pixels: Tensor) -> Gate:
    """It lets through every held-out picture, varied as in training."""
    task = model.task

    def tokens(images: Tensor) -> Tensor:
        return in_batches(lambda batch: _gate_tokens(model.frozen.backbone(task.windowed(task.vary(batch)))), images)

    genuine, held_out = pixels[torch.randperm(len(pixels))[: 2 * _GATE_IMAGES]].chunk(2)
    wrong = tokens(torch.stack([random.choice([misframed, misframed, spoiled])(each) for each in genuine]))
    unseen = tokens(held_out)
    model.likeness = Likeness(task.grid, tokens(genuine), wrong, unseen)
    minimum = round(float(model.likeness(unseen).min()), 2)
    return Gate(tensor="likeness", minimum=minimum, reason=reason)


def _gate_tokens(layers: list[Tensor]) -> Tensor:
    return functional.layer_norm(layers[-1], (WIDTH,))
