"""A model's outputs beside their true values."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast.model import Estimates, Model
from flumecast.model.output import OutputScore
from flumecast_offline.evaluation.scoring import BAND


@dataclass(frozen=True)
class OutputTrial:
    """Some frames of one condition, `(frame, output)`. `truth` is NaN where it is not known."""

    truth: Floats
    estimates: Estimates

    @property
    def misses(self) -> Floats:
        """Each over the widening of its frame."""
        return (self.estimates.outputs[:, : self.truth.shape[1]] - self.truth) / self.estimates.widening[:, None]

    def scores(self, model: Model, condition: int) -> dict[str, OutputScore]:
        """Of the outputs that have true values. Fluctuations are about the training mean, at the frames' speed."""
        statistics = model.runtime.conditions[condition].output_statistics
        assert statistics
        scores = {}
        for index, output in enumerate(model.manifest.fitted_outputs):
            rows = np.flatnonzero(np.isfinite(self.truth[:, index]))
            if len(rows) > 1:
                estimates = self.estimates[rows]
                mean = statistics.output_mean[index] * np.median(estimates.scale) ** (output.speed_power or 0)
                estimated = estimates.outputs[:, index] - mean
                scores[output.name] = _score(
                    self.truth[rows, index] - mean, estimated, estimates.output_uncertainty[:, index]
                )
        return scores


def _score(truth: Floats, estimated: Floats, uncertainty: Floats) -> OutputScore:
    rms_error = float(np.sqrt(np.square(estimated - truth).mean()))
    covariance = np.cov(truth, estimated)
    return OutputScore(
        error=rms_error / (float(np.sqrt(np.square(truth).mean())) or 1),
        rms_error=rms_error,
        correlation=float(covariance[0, 1] / (np.sqrt(covariance.diagonal().prod()) or 1)),
        coverage=float((np.abs(estimated - truth) <= BAND * uncertainty).mean()),
    )
