"""What a log says of a rig, and the rigs that it allows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from flumecast.arrays import Bools, Floats
from flumecast_offline.commissioning.finding.belief import RigBelief, believe
from flumecast_offline.commissioning.finding.likelihood import RigLikelihood
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns

DRAWS = 3000  # of rigs, of which weighing leaves some hundreds
KEPT = 500  # enough for their spread


@dataclass(frozen=True)
class RigFinding:
    """The vector of `belief` holds delays from any zero. The others count from the earliest probe."""

    unknowns: Unknowns
    belief: RigBelief
    likelihood: RigLikelihood
    hidden_moves: tuple[Bools, ...] = ()  # of all the probes together, which the log cannot show and are held

    def hidden_covariance(self) -> Floats:
        """What those add to the belief's: each may be as large as the mean of independent misplacements."""
        covariance = np.zeros(self.belief.covariance.shape)
        for move in self.hidden_moves:
            covariance += np.square(self.belief.sizes[move]).sum() / move.sum() ** 2 * np.outer(move, move)
        return covariance

    @cached_property
    def expected(self) -> Floats:
        """The mean of the rigs that the log allows."""
        draws, chances = self._weighed_draws(longer=1)
        return np.asarray(chances @ draws)

    def allowed(self, longer: float = 1) -> Floats:
        """`(draw, entry)`: equally likely rigs, after a log so many times as long."""
        draws, chances = self._weighed_draws(longer)
        return np.random.default_rng(0).choice(draws, KEPT, p=chances)

    def _weighed_draws(self, longer: float) -> tuple[Floats, Floats]:
        """In each the earliest probe is prompt. So a doubt in its delay or lag is a doubt in all the others'."""
        unknowns = self.unknowns
        covariance = believe(self.likelihood.longer(longer), self.belief.sizes).covariance
        random = np.random.default_rng(0)
        steps = random.multivariate_normal(np.zeros(len(covariance)), covariance, DRAWS // 2, method="eigh")
        draws = self.belief.mean + np.vstack((steps, -steps)) * (self.belief.sizes > 0)
        is_delay = unknowns.of_quantity(Quantity.DELAY)
        draws -= np.outer(unknowns.earliest_delays(draws), is_delay / unknowns.usual)
        return draws, _chances(draws[:, is_delay], self.belief.sizes[is_delay])


def _chances(delays: Floats, sizes: Floats) -> Floats:
    """Of rigs with these `delays` `(draw, probe)`, which were drawn as if they scattered about their mean.

    In truth an instrument is late and never early, so delays crowd at the earliest and thin out from there. A probe
    that the log says little of is then seldom taken for the earliest, which would make all the others late.
    """
    if not len(sizes) or not sizes.all():
        return np.full(len(delays), 1 / len(delays))
    means = np.average(delays, 1, sizes**-2.0, keepdims=True)
    chances = softmax((np.square((delays - means) / sizes) / 2 - delays / sizes).sum(1))
    capped = np.minimum(chances, len(chances) ** -0.5)  # or one far draw could rule
    return np.asarray(capped / capped.sum())
