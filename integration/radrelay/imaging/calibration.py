"""Fits an output's probabilities and its operating point to labelled images."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from radrelay.imaging.manifest import Calibration

SPECIFICITY = 0.9

_LEAST_SLOPE = 1e-3
_LEAST_THRESHOLD = 1e-6


def fit_calibration(log_odds: NDArray[np.float64], present: NDArray[np.bool_]) -> Calibration:
    """Platt scaling. The slope stays positive, so that calibrating never changes which image scores higher."""
    from sklearn.linear_model import LogisticRegression

    centre, spread = log_odds.mean(), log_odds.std() or 1
    line = LogisticRegression().fit(((log_odds - centre) / spread)[:, None], present)
    slope = max(line.coef_.item(), _LEAST_SLOPE) / spread
    return Calibration(slope=_rounded(slope), intercept=_rounded(line.intercept_.item() - slope * centre))


def operating_point(
    calibration: Calibration, negatives: NDArray[np.float64], specificity: float = SPECIFICITY
) -> float:
    """`negatives` are the log odds of images without the finding. Those that tie with the cut stay below it."""
    cut = expit(calibration.slope * np.quantile(negatives, specificity) + calibration.intercept)
    return _rounded(np.clip(cut * (1 + 1e-5), _LEAST_THRESHOLD, 1 - _LEAST_THRESHOLD))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
