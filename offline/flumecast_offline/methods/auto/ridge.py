"""`auto`'s linear stage: the conditional mean of every mode given a window of samples, regularised by validation."""

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.methods.fit import LEAST_PENALTY, Penalty, covariance, folds
from flumecast_offline.probes.examples import Examples

# The penalties that are tried. The error is flat near its least, so coarse steps lose little.
WEIGHTS = (LEAST_PENALTY, 1e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.2, 0.4, 0.8, 1.6, 4.0)
AGEINGS = (0.0, 10.0, 100.0)
# Steps in weight and ageing. The valley runs diagonally, since more of one needs less of the other.
MOVES = ((0, 0), (1, 0), (-1, 0), (-1, 1), (1, -1), (0, 1), (0, -1))


def solve(inputs: Floats, targets: Floats, noise_variance: Floats) -> Floats:
    """The gain `(input, mode)`."""
    return np.linalg.solve(covariance(inputs, noise_variance), inputs.T @ targets / len(inputs))


def out_of_fold(inputs: Floats, targets: Floats, noise_variance: Floats, noisy: Floats) -> Floats:
    """Each example's estimate from its `noisy` inputs, by a gain that has not seen its block."""
    estimates = []
    for fold in folds(len(inputs)):
        gain = solve(np.delete(inputs, fold, 0), np.delete(targets, fold, 0), noise_variance)
        estimates.append(noisy[fold] @ gain)
    return np.vstack(estimates)


class CrossValidation:
    """The blocked cross-validation error of any subset of the inputs, from sums taken once."""

    def __init__(self, examples: Examples, targets: Floats) -> None:
        self._examples = examples
        self._energy = float(np.square(targets).sum())
        blocks = [(examples.inputs[fold], targets[fold]) for fold in folds(len(examples))]
        self._block_sums = [(len(inputs), inputs.T @ inputs, inputs.T @ wanted) for inputs, wanted in blocks]
        self._gram = np.sum([gram for _, gram, _ in self._block_sums], 0)
        self._cross = np.sum([cross for _, _, cross in self._block_sums], 0)

    def error(self, columns: Ints, penalty: Penalty) -> float:
        """The square error over the targets' energy, probe noise included."""
        square = np.ix_(columns, columns)
        noise = self._examples.noise[columns] ** 2
        error = self._energy
        for count, gram, cross in self._block_sums:
            diagonal = (len(self._examples) - count) * penalty.variance(self._examples, columns)
            gain = np.linalg.solve((self._gram - gram)[square] + np.diag(diagonal), (self._cross - cross)[columns])
            error += float(np.vdot(gain, (gram[square] + np.diag(count * noise)) @ gain - 2 * cross[columns]))
        return error / self._energy

    def best(self, columns: Ints, start: Penalty) -> tuple[float, Penalty]:
        """The least error and its penalty, downhill from `start`."""
        has_history = len(columns) > self._examples.n_channels
        ageings = AGEINGS if has_history else AGEINGS[:1]
        errors: dict[tuple[int, int], float] = {}
        here = WEIGHTS.index(start.weight), min(AGEINGS.index(start.ageing), len(ageings) - 1)
        while True:
            for weight, ageing in ((here[0] + across, here[1] + up) for across, up in MOVES):
                if 0 <= weight < len(WEIGHTS) and 0 <= ageing < len(ageings) and (weight, ageing) not in errors:
                    errors[weight, ageing] = self.error(columns, Penalty(WEIGHTS[weight], ageings[ageing]))
            lowest = min(errors, key=errors.__getitem__)
            if lowest == here:
                return errors[here], Penalty(WEIGHTS[here[0]], ageings[here[1]])
            here = lowest
