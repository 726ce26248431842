"""Measures a model or an identifier on labelled images, and refits a model to them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from scipy.stats import rankdata

from radrelay.core.readings import Reading
from radrelay.imaging.calibration import fit_calibration, operating_point
from radrelay.imaging.labels import LabelledImage
from radrelay.imaging.manifest import MIN_TEST_POSITIVES, Evidence, ModelSpec, Output

MIN_CALIBRATION_NEGATIVES = 30

_RESAMPLES = 1000
_LEAST_PROBABILITY = 1e-15

Read = Sequence[tuple[LabelledImage, Reading]]


@dataclass(frozen=True, slots=True)
class Accuracy:
    positives: int
    negatives: int
    auroc: float | None = None
    """This and what follows are None without an image of each kind."""
    interval: tuple[float, float] | None = None
    sensitivity: float | None = None
    specificity: float | None = None


@dataclass(frozen=True, slots=True)
class _Sample:
    """One output on the images that have both a score and a label."""

    probabilities: NDArray[np.float64]
    present: NDArray[np.bool_]
    patients: list[str]

    @property
    def counts(self) -> tuple[int, int]:
        return int(self.present.sum()), int((~self.present).sum())


@dataclass(frozen=True, slots=True)
class DomainAccuracy:
    images: int
    right: int
    wrong_model: int
    """Scored by the model of another domain than their own."""
    errors: Counter[tuple[str, str | None]]
    """By label and by what it was taken for."""


def accuracy(outputs: Sequence[Output], read: Read) -> Accuracy:
    """Of one output, or the mean AUROC of several. A patient's images are alike, so patients are resampled."""
    samples = [_sample(output, read) for output in outputs]
    positives, negatives = (sum(counts) for counts in zip(*(sample.counts for sample in samples), strict=True))
    if not all(min(sample.counts) for sample in samples):
        return Accuracy(positives, negatives)
    patients = {name: index for index, name in enumerate(sorted({image.patient for image, _ in read}))}
    owners = [np.array([patients[name] for name in sample.patients]) for sample in samples]
    random = np.random.default_rng(0)

    def mean_auroc(draws: NDArray[np.int64]) -> float:
        return float(np.mean([_auroc(sample, draws[owner]) for sample, owner in zip(samples, owners, strict=True)]))

    draws = (
        np.bincount(random.choice(len(patients), len(patients)), minlength=len(patients)) for _ in range(_RESAMPLES)
    )
    low, high = np.nanpercentile(list(map(mean_auroc, draws)), [2.5, 97.5])
    present = np.concatenate([sample.present for sample in samples])
    flags = np.concatenate(
        [each.probabilities >= output.threshold for each, output in zip(samples, outputs, strict=True)]
    )
    rates = float(flags[present].mean()), float(1 - flags[~present].mean())
    return Accuracy(positives, negatives, mean_auroc(np.ones(len(patients), int)), (float(low), float(high)), *rates)


def with_evidence(spec: ModelSpec, read: Read) -> ModelSpec:
    """Each output's test figure becomes the one measured here. Too few images never displace an earlier figure."""
    outputs = []
    for output in spec.outputs:
        sample = _sample(output, read)
        if min(sample.counts) >= (MIN_TEST_POSITIVES if output.test else 1):
            measured = round(_auroc(sample, np.ones(len(sample.present), int)), 4)
            output = output.model_copy(update={"test": Evidence(auroc=measured, positives=sample.counts[0])})
        outputs.append(output)
    return spec.model_copy(update={"outputs": outputs})


def recalibrated(output: Output, read: Read, specificity: float) -> Output | None:
    """None where there are too few labelled images."""
    sample = _sample(output, read)
    positives, negatives = sample.counts
    if positives < MIN_TEST_POSITIVES or negatives < MIN_CALIBRATION_NEGATIVES:
        return None
    calibrated = logit(sample.probabilities.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    log_odds = (calibrated - output.calibration.intercept) / output.calibration.slope
    calibration = fit_calibration(log_odds, sample.present)
    threshold = operating_point(calibration, log_odds[~sample.present], specificity)
    return output.model_copy(update={"calibration": calibration, "threshold": threshold})


def domain_accuracy(labelled: Iterable[tuple[str, Reading]], domains: Iterable[str]) -> DomainAccuracy:
    """A label that is none of the domains is rightly declined."""
    known, outcomes = set(domains), list(labelled)
    wrong = [(label, found) for label, found in outcomes if found.domain != (label if label in known else None)]
    errors = Counter((label, found.domain) for label, found in wrong)
    return DomainAccuracy(
        len(outcomes), len(outcomes) - len(wrong), sum(bool(found.scores) for _, found in wrong), errors
    )


def _sample(output: Output, read: Read) -> _Sample:
    rows = [
        (score.probability, present, image.patient)
        for image, reading in read
        for score in reading.scores
        if score.concept == output.concept and (present := image.has(output.finding)) is not None
    ]
    return _Sample(
        np.array([row[0] for row in rows]), np.array([row[1] for row in rows], bool), [row[2] for row in rows]
    )


def _auroc(sample: _Sample, repeats: NDArray[np.int64]) -> float:
    """The Mann-Whitney statistic. NaN where a resample lacks one kind of image."""
    present = sample.present.repeat(repeats)
    positives, negatives = present.sum(), (~present).sum()
    if not (positives and negatives):
        return np.nan
    ranks = rankdata(sample.probabilities.repeat(repeats))
    return float((ranks[present].sum() - positives * (positives + 1) / 2) / (positives * negatives))
