"""From a network's columns to calibrated scores, for plain, graded and regional outputs."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp, softmax

from radrelay.core.readings import Part, Score
from radrelay.imaging.manifest import Output

Logits = NDArray[np.float64]


def log_odds(output: Output, columns: Logits) -> float:
    """Of the finding being there at all, before calibration."""
    own = columns[output.columns]
    if output.grades:
        return float(logsumexp(own[output.present_from_grade :]) - logsumexp(own[: output.present_from_grade]))
    return float(own.max())


def score(output: Output, columns: Logits) -> Score:
    def calibrated(value: float) -> float:
        return float(expit(output.calibration.slope * value + output.calibration.intercept))

    own, probability = columns[output.columns], calibrated(log_odds(output, columns))
    grade = None
    regions: tuple[Part, ...] = ()
    # A grade or a list of regions beside a score that is not flagged would read as a normal result.
    if output.assessed and probability >= output.threshold:
        if output.grades:
            shares = softmax(own[output.present_from_grade :])
            grade = Part(output.grades[output.present_from_grade + shares.argmax()], probability * float(shares.max()))
        parts = map(Part, output.regions, map(calibrated, own))
        regions = tuple(part for part in parts if part.probability >= output.threshold)
    return Score(
        output.finding, output.label, output.concept, probability, output.threshold, output.assessed, grade, regions
    )
