"""Which quantities a log shows to be off beyond chance, and by how much in this rig (empirical Bayes)."""

from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
from scipy.special import softmax

from flumecast.arrays import Floats
from flumecast_offline.commissioning.finding.likelihood import RigLikelihood
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns

MOUNTING = (Quantity.POSITION, Quantity.ANGLE, Quantity.GAIN, Quantity.OFFSET, Quantity.DELAY)
SIZES = (0, 0.35, 0.6, 1, 1.6, 2.8, 5)  # of a quantity's departures, over the usual
SIZE_DOUBT = 0.6  # the standard deviation of that size's logarithm, before the log is seen
# What it costs to suppose each, in log-likelihood. A perfect rig must be left alone.
MOUNTING_PRICE = 5.0
PERFECT_QUANTITY_PRICE = 1.0  # of a quantity that is exact in a rig whose others are off
PRICES = {Quantity.LAG: 4.0, Quantity.NOISE: 4.0, Quantity.SPEED: 3.0, Quantity.SHARED_LAG: 6.0}
EXCEPTION_PRICE = 7.0  # of one probe that is off by far more than the others
EXCEPTION_SIZE = 5.0
EXCEPTIONS_TRIED = 4  # in each round: the likeliest


@dataclass(frozen=True)
class RigBelief:
    """A Gaussian over the vector of unknowns. An entry whose `sizes` is 0 is held at 0."""

    sizes: Floats  # (entry,), the standard deviation before the log is seen
    mean: Floats
    covariance: Floats
    gain: float  # in log-likelihood, over a perfect rig


def believe(likelihood: RigLikelihood, sizes: Floats) -> RigBelief:
    """After the `likelihood`."""
    free = np.flatnonzero(sizes)
    products = np.outer(sizes[free], sizes[free])
    precision = products * likelihood.information[np.ix_(free, free)] + np.eye(len(free))
    covariance = np.zeros(likelihood.information.shape)
    covariance[np.ix_(free, free)] = products * np.linalg.inv(precision)
    mean = covariance @ likelihood.pull
    return RigBelief(sizes, mean, covariance, float(mean @ likelihood.pull - np.linalg.slogdet(precision)[1]) / 2)


def best_belief(likelihood: RigLikelihood, unknowns: Unknowns) -> RigBelief:
    """With the sizes that explain the most for their price."""
    search = _SizeSearch(likelihood, unknowns)
    # A position and a delay can each hide the other, so the climb starts from both ends.
    perfect = dict.fromkeys(search.quantities, 0.0)
    loose = {quantity: float(quantity in MOUNTING) for quantity in search.quantities}
    return max((search.worth(search.climb(start)) for start in (perfect, loose)), key=itemgetter(0))[1]


def loose_belief(likelihood: RigLikelihood, unknowns: Unknowns) -> RigBelief:
    """For a rig that is known to be loose. A short log is no proof that its angles, say, are exact."""
    search = _SizeSearch(likelihood, unknowns)
    return search.averaged(search.climb({quantity: float(quantity in MOUNTING) for quantity in search.quantities}))


@dataclass(frozen=True)
class _Sizes:
    by_quantity: dict[Quantity, float]
    exceptions: frozenset[int] = frozenset()  # entries that are off by far more

    def having(self, quantity: Quantity, size: float) -> _Sizes:
        return _Sizes(self.by_quantity | {quantity: size}, self.exceptions)


class _SizeSearch:
    def __init__(self, likelihood: RigLikelihood, unknowns: Unknowns) -> None:
        self._likelihood = likelihood
        self._unknowns = unknowns
        self._of_quantity = {quantity: unknowns.of_quantity(quantity) for quantity in Quantity}
        self._probes = np.array([-1 if entry.probe is None else entry.probe for entry in unknowns.entries])
        self.quantities: list[Quantity] = [
            each for each in Quantity if each is not Quantity.LIVELINESS and self._of_quantity[each].any()
        ]

    def climb(self, start: dict[Quantity, float]) -> _Sizes:
        """One change at a time, for as long as any gains."""
        sizes = _Sizes(start)
        worth, belief = self.worth(sizes)
        while True:
            moves = [sizes.having(quantity, size) for quantity in self.quantities for size in SIZES]
            toggled = (*sizes.exceptions, *self._strained(belief))
            moves += [replace(sizes, exceptions=sizes.exceptions ^ {entry}) for entry in toggled]
            tried = [self.worth(move) for move in moves]
            best = int(np.argmax([each for each, _ in tried]))
            if tried[best][0] <= worth:
                return sizes
            worth, belief = tried[best]
            sizes = moves[best]

    def averaged(self, best: _Sizes) -> RigBelief:
        """With each size of the mounting the r.m.s. of those that the log allows beside the `best` of the others."""
        averaged = best
        for quantity in set(MOUNTING) & set(self.quantities):
            chances = softmax([self.worth(best.having(quantity, size))[0] for size in SIZES])
            averaged = averaged.having(quantity, float(np.sqrt(chances @ np.square(SIZES))))
        return self.worth(averaged)[1]

    def _strained(self, belief: RigBelief) -> list[int]:
        """The probes' entries that the likelihood would move furthest, in standard errors."""
        information = self._likelihood.information
        left = information.diagonal() - np.vecdot(information @ belief.covariance, information)
        strain = np.square(self._likelihood.pull - information @ belief.mean) / (np.abs(left) + 1e-9)
        return [int(entry) for entry in np.argsort(-strain * (self._probes >= 0))[:EXCEPTIONS_TRIED]]

    def worth(self, tried: _Sizes) -> tuple[float, RigBelief]:
        """What they explain less their price, and the belief that they lead to."""
        by_quantity = tried.by_quantity
        sizes = self._of_quantity[Quantity.LIVELINESS].astype(float)
        price = EXCEPTION_PRICE * len(tried.exceptions)
        is_loose = any(by_quantity.get(quantity) for quantity in MOUNTING)
        for quantity, size in by_quantity.items():
            sizes[self._of_quantity[quantity]] = size
            if size:
                price += PRICES.get(quantity, 0) + (np.log(size) / SIZE_DOUBT) ** 2 / 2
            elif is_loose and quantity in MOUNTING:
                price += PERFECT_QUANTITY_PRICE
        for index in tried.exceptions:
            sizes[self._of_quantity[self._unknowns.entries[index].quantity] & (self._probes == self._probes[index])] = (
                EXCEPTION_SIZE
            )
        belief = believe(self._likelihood, sizes)
        # Signals that are sharper than in training are no lag, and neither is a lag of one probe that is negative.
        if self._unknowns.value(belief.mean, Quantity.SHARED_LAG) < 0:
            return -np.inf, belief
        return belief.gain - price - MOUNTING_PRICE * is_loose, belief
