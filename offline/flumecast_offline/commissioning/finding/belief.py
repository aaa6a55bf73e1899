"""Which quantities a log shows to be off beyond chance, and by how much in this rig (empirical Bayes)."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats
from flumecast_offline.commissioning.finding.comparison import RigLikelihood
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


def believe(evidence: RigLikelihood, sizes: Floats) -> RigBelief:
    """After the `evidence`."""
    free = np.flatnonzero(sizes)
    products = np.outer(sizes[free], sizes[free])
    precision = products * evidence.information[np.ix_(free, free)] + np.eye(len(free))
    covariance = np.zeros(evidence.information.shape)
    covariance[np.ix_(free, free)] = products * np.linalg.inv(precision)
    mean = covariance @ evidence.pull
    return RigBelief(sizes, mean, covariance, float(mean @ evidence.pull - np.linalg.slogdet(precision)[1]) / 2)


def best_belief(evidence: RigLikelihood, unknowns: Unknowns) -> RigBelief:
    """With the sizes that explain the most for their price."""
    quantities: list[Quantity] = [
        quantity
        for quantity in Quantity
        if quantity is not Quantity.LIVELINESS and unknowns.of_quantity(quantity).any()
    ]
    search = _SizeSearch(evidence, unknowns)
    # A position and a delay can each hide the other, so the climb starts from both ends.
    starts = [dict.fromkeys(quantities, 0.0), {quantity: float(quantity in MOUNTING) for quantity in quantities}]
    return max((search.climb(start) for start in starts), key=lambda found: found[0])[1]


class _SizeSearch:
    def __init__(self, evidence: RigLikelihood, unknowns: Unknowns) -> None:
        self._evidence = evidence
        self._unknowns = unknowns
        self._of_quantity = {quantity: unknowns.of_quantity(quantity) for quantity in Quantity}
        self._probes = np.array([-1 if entry.probe is None else entry.probe for entry in unknowns.entries])

    def climb(self, by_quantity: dict[Quantity, float]) -> tuple[float, RigBelief]:
        """One change at a time, for as long as any gains."""
        exceptions: frozenset[int] = frozenset()
        worth, belief = self._worth(by_quantity, exceptions)
        while True:
            moves = [(by_quantity | {quantity: size}, exceptions) for quantity in by_quantity for size in SIZES]
            moves += [(by_quantity, exceptions ^ {entry}) for entry in (*exceptions, *self._strained(belief))]
            tried = [self._worth(*move) for move in moves]
            best = int(np.argmax([each for each, _ in tried]))
            if tried[best][0] <= worth:
                return worth, belief
            worth, belief = tried[best]
            by_quantity, exceptions = moves[best]

    def _strained(self, belief: RigBelief) -> list[int]:
        """The probes' entries that the evidence would move furthest, in standard errors."""
        information = self._evidence.information
        left = information.diagonal() - np.vecdot(information @ belief.covariance, information)
        strain = np.square(self._evidence.pull - information @ belief.mean) / (np.abs(left) + 1e-9)
        return [int(entry) for entry in np.argsort(-strain * (self._probes >= 0))[:EXCEPTIONS_TRIED]]

    def _worth(self, by_quantity: dict[Quantity, float], exceptions: frozenset[int]) -> tuple[float, RigBelief]:
        sizes = self._of_quantity[Quantity.LIVELINESS].astype(float)
        price = EXCEPTION_PRICE * len(exceptions)
        is_loose = any(by_quantity.get(quantity) for quantity in MOUNTING)
        for quantity, size in by_quantity.items():
            sizes[self._of_quantity[quantity]] = size
            if size:
                price += PRICES.get(quantity, 0) + (np.log(size) / SIZE_DOUBT) ** 2 / 2
            elif is_loose and quantity in MOUNTING:
                price += PERFECT_QUANTITY_PRICE
        for index in exceptions:
            sizes[self._of_quantity[self._unknowns.entries[index].quantity] & (self._probes == self._probes[index])] = (
                EXCEPTION_SIZE
            )
        belief = believe(self._evidence, sizes)
        # Signals that are sharper than in training are no lag, and neither is a lag of one probe that is negative.
        if self._unknowns.value(belief.mean, Quantity.SHARED_LAG) < 0:
            return -np.inf, belief
        return belief.gain - price - MOUNTING_PRICE * is_loose, belief
