"""`auto`'s linear stage: the conditional mean of every mode given a window of samples, regularised by validation."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.probes.signals import Examples

FOLDS = 5
WEIGHTS = (1e-5, 1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0)
AGEINGS = (0.0, 10.0, 100.0)


@dataclass(frozen=True)
class Penalty:
    """Extra variance for every input: `weight` on the present, and `1 + ageing` times that on the oldest lag."""

    weight: float = WEIGHTS[0]
    ageing: float = 0

    def variance(self, examples: Examples, columns: Ints | slice = slice(None)) -> Floats:
        """With the probes' noise: what joins the diagonal of the inputs' covariance."""
        age = np.repeat(examples.lags, len(examples.centre))[columns]
        return np.asarray(examples.noise[columns] ** 2 + self.weight * (1 + self.ageing * age / (age[-1] or 1)))


def covariance(inputs: Floats, extra: Floats) -> Floats:
    return inputs.T @ inputs / len(inputs) + np.diag(extra)


def solve(inputs: Floats, targets: Floats, extra: Floats) -> Floats:
    """The gain `(input, mode)`."""
    return np.linalg.solve(covariance(inputs, extra), inputs.T @ targets / len(inputs))


def folds(count: int) -> list[Ints]:
    """Blocks in time, as neighbouring frames are too alike to check each other."""
    return np.array_split(np.arange(count), FOLDS)


def out_of_fold(examples: Examples, targets: Floats, penalty: Penalty, noisy: Floats) -> Floats:
    """Each example's estimate from its `noisy` inputs, by a gain that has not seen its block."""
    extra, inputs = penalty.variance(examples), examples.inputs
    gains = [solve(np.delete(inputs, fold, 0), np.delete(targets, fold, 0), extra) for fold in folds(len(inputs))]
    return np.vstack([noisy[fold] @ gain for fold, gain in zip(folds(len(inputs)), gains, strict=True)])


class Validation:
    """The blocked cross-validation error of any subset of the inputs, from sums taken once."""

    def __init__(self, examples: Examples, targets: Floats) -> None:
        self._examples, self._energy = examples, float(np.square(targets).sum())
        blocks = [(examples.inputs[fold], targets[fold]) for fold in folds(len(examples))]
        self._sums = [(len(inputs), inputs.T @ inputs, inputs.T @ own) for inputs, own in blocks]
        self._gram = np.sum([gram for _, gram, _ in self._sums], 0)
        self._cross = np.sum([cross for _, _, cross in self._sums], 0)

    def error(self, columns: Ints, penalty: Penalty) -> float:
        """The square error over the targets' energy, probe noise included."""
        square, noise, error = np.ix_(columns, columns), self._examples.noise[columns] ** 2, self._energy
        for count, gram, cross in self._sums:
            extra = (len(self._examples) - count) * penalty.variance(self._examples, columns)
            gain = np.linalg.solve((self._gram - gram)[square] + np.diag(extra), (self._cross - cross)[columns])
            error += float(np.vdot(gain, (gram[square] + np.diag(count * noise)) @ gain - 2 * cross[columns]))
        return error / self._energy

    def best(self, columns: Ints, start: Penalty) -> tuple[float, Penalty]:
        """The least error and its penalty, downhill from `start`."""
        ageings = AGEINGS if len(columns) > len(self._examples.centre) else AGEINGS[:1]
        errors: dict[tuple[int, int], float] = {}
        here, last = (WEIGHTS.index(start.weight), min(AGEINGS.index(start.ageing), len(ageings) - 1)), None
        while here != last:
            for across, up in ((0, 0), (1, 0), (-1, 0), (-1, 1), (1, -1), (0, 1), (0, -1)):
                weight, ageing = here[0] + across, here[1] + up
                if 0 <= weight < len(WEIGHTS) and 0 <= ageing < len(ageings) and (weight, ageing) not in errors:
                    errors[weight, ageing] = self.error(columns, Penalty(WEIGHTS[weight], ageings[ageing]))
            here, last = min(errors, key=errors.__getitem__), here
        return errors[here], Penalty(WEIGHTS[here[0]], ageings[here[1]])
