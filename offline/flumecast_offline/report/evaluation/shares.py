"""Shares of an evaluation's frames and values, which its sentences, tables and figures all quote."""

import numpy as np
from scipy.special import erfinv

from flumecast.arrays import Floats
from flumecast.model import Status
from flumecast_offline.evaluation.evaluation import Evaluation

NOMINAL_COVERAGE = np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.683, 0.8, 0.9, 0.95, 0.99])  # 0.683 is one deviation


def status_share(evaluation: Evaluation, *statuses: Status) -> float:
    """Of the frames that have one of `statuses`."""
    return float(np.isin(evaluation.playback.estimates.status, statuses).mean())


def band_share(evaluation: Evaluation) -> float:
    """Of the values inside the stated 95% band."""
    return float(np.mean([score.coverage for score in evaluation.scores.by_component.values()]))


def coverage(evaluation: Evaluation) -> Floats:
    """The share of values inside the Gaussian band that should hold each of `NOMINAL_COVERAGE`."""
    ratios = np.concatenate(evaluation.breakdown.ratios)
    ratios = np.sort(ratios[~np.isnan(ratios)])
    half_widths = np.sqrt(2) * erfinv(NOMINAL_COVERAGE)
    return np.asarray(ratios.searchsorted(half_widths, "right") / len(ratios))
