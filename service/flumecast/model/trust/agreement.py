"""Faults that show over a flow period: a channel that disagrees or has gone quiet, or an unfamiliar flow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.estimates import Health
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.gaussian import Gaussian
from flumecast.model.inference.trail import RunningSum

LARGEST_TERM = 1000.0  # keeps sums finite, whatever arrives
LARGEST_RESIDUAL = 6.0  # a fault lasts; a burst in the flow, however violent, must not count as one
FEWEST_SAMPLES, SAMPLES_A_WINDOW = 6, 16  # a slower feed than the second counts for less
CHANNELS_A_SUSPECT, MOST_SUSPECTS = 4, 3
SIGNATURE_CHANNELS, VARIANCE_FLOOR = 32, 0.01
TERMS = 6
_COUNT, _TIME, _RESIDUAL, _BLAME, _VALUE, _SQUARE = range(TERMS)


@dataclass(frozen=True, slots=True)
class Averages:
    """Over the settling time, `(frame, channel)`. A window that is not yet full errs towards finding no fault."""

    residual: Floats
    mean: Floats
    variance: Floats
    overall: Floats  # (frame,) the mean residual of the channels in use

    @classmethod
    def of(cls, sums: Floats) -> "Averages":
        count = np.maximum(sums[:, _COUNT], FEWEST_SAMPLES)
        means, filled = sums / count[:, None], np.minimum(sums[:, _TIME], 1)
        residual = means[:, _RESIDUAL] * filled
        variance = means[:, _SQUARE] - means[:, _VALUE] ** 2
        variance[(filled < 0.9) | (sums[:, _COUNT] < FEWEST_SAMPLES)] = np.inf
        return cls(
            residual, means[:, _VALUE], variance, residual.sum(1) / np.maximum((sums[:, _COUNT] > 0.5).sum(1), 1)
        )

    def signature(self) -> Floats:
        """The first channels' means and log r.m.s.: another condition shifts them together. inf where unknown."""
        variance = self.variance[:, :SIGNATURE_CHANNELS]
        mean = np.where(variance < np.inf, self.mean[:, :SIGNATURE_CHANNELS], np.inf)
        return np.concatenate((mean, 0.5 * np.log(variance + VARIANCE_FLOOR)), 1)


def strangeness(signatures: Floats, centre: Floats, usual: Gaussian) -> Floats:
    """The r.m.s. Mahalanobis distance of what is known of each signature."""
    offsets = signatures - centre
    usual.fill(offsets, offsets == np.inf)
    return np.asarray(np.sqrt(np.abs(np.vecdot(offsets @ usual.precision, offsets)) / len(centre)))


def terms(values: Floats, residuals: tuple[Floats, Floats], present: Bools, weight: Floats) -> Floats:
    """Each frame's share `(frame, term, channel)` of the sums; `weight` is its share of the settling time."""
    out = np.empty((len(values), TERMS, values.shape[1]))
    out[:, _COUNT], out[:, _TIME], out[:, _VALUE] = 1, weight[:, None], values
    out[:, _RESIDUAL], out[:, _BLAME] = np.minimum(residuals[0], LARGEST_RESIDUAL), residuals[1]
    np.minimum(out, LARGEST_TERM, out=out)
    np.maximum(out, -LARGEST_TERM, out=out)
    np.square(out[:, _VALUE], out=out[:, _SQUARE])
    out *= present[:, None]
    return out


class Agreement:
    """Sets the worst channel aside and looks again. If a few rounds do not settle it, the flow is at fault."""

    def __init__(self, conditions: Sequence[Condition], settle: float) -> None:
        statistics = [condition.statistics for condition in conditions]
        channels = len(statistics[0].centre)
        self._disagreement = np.stack([s.disagreement for s in statistics])
        self._quiet = np.stack([s.quiet for s in statistics])
        self._overall = np.stack([s.misfit for s in statistics])
        self._conditions = conditions
        self.calm = True
        self._sums = RunningSum((TERMS, channels), settle)
        # Each round keeps only its difference from the round before, so a healthy feed pays for none of them.
        rounds = min(channels // CHANNELS_A_SUSPECT, MOST_SUSPECTS)
        self._corrections = [RunningSum((TERMS, channels), settle) for _ in range(rounds)]

    def judge(
        self, t: Floats, condition: Ints, found: Floats, without: Callable[[Ints, Bools], Floats]
    ) -> tuple[Floats, Ints | None]:
        """Each frame's misfit, and the `Health` of the channels to set aside, if any.

        `found` are the frames' `terms`; `without(rows, channels)` works those rows' terms again without some channels.
        """
        sums = self._sums.add(t, found)
        misfit, scores, quiet = self._score(sums, condition)
        if misfit.max() <= 1:
            return misfit, None
        verdict, rows = np.zeros(scores.shape, np.uint8), np.arange(len(t))
        remaining, self.calm = misfit.copy(), False
        for correction in self._corrections:
            blamed = scores.max(1) > 1
            if not blamed.any():
                break
            rows, sums, found, quiet = rows[blamed], sums[blamed], found[blamed], quiet[blamed]
            worst = np.where(quiet.any(1), quiet.argmax(1), (sums[:, _BLAME] * (verdict[rows] == 0)).argmax(1))
            verdict[rows, worst] = np.where(quiet.any(1), Health.STUCK, Health.DISAGREES)
            before, found = found, without(rows, verdict[rows] > 0)
            sums = sums + correction.add(t[rows], found - before)
            remaining[rows], scores, quiet = self._score(sums * (verdict[rows] == 0)[:, None], condition[rows])
        verdict[remaining > 1] = Health.OK
        return np.where(remaining > 1, misfit, remaining), verdict

    def _score(self, sums: Floats, condition: Ints) -> tuple[Floats, Floats, Bools]:
        averages = Averages.of(sums)
        disagreement = averages.residual / self._disagreement.take(condition, 0)
        stillness = np.sqrt(self._quiet.take(condition, 0) / np.maximum(averages.variance, 1e-6))
        scores = np.maximum(disagreement, stillness)
        misfit, signatures = (
            np.maximum(scores.max(1), averages.overall / self._overall.take(condition)),
            averages.signature(),
        )
        for index, own in enumerate(self._conditions):
            strange = strangeness(signatures, own.statistics.signature, own.signatures) / own.statistics.strangeness
            np.maximum(misfit, strange, out=misfit, where=condition == index)
        return misfit, scores, stillness > 1
