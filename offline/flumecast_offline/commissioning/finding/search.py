"""From a log to a belief about the rig."""

from collections.abc import Callable
from functools import partial

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast_offline.commissioning.finding.belief import MOUNTING, RigBelief, believe, best_belief, loose_belief
from flumecast_offline.commissioning.finding.close_comparison import (
    CLOSE_LAGS,
    MOST_CLOSE_INPUTS,
    CloseComparison,
    can_compare_closely,
)
from flumecast_offline.commissioning.finding.coarse_search import CoarseSearch
from flumecast_offline.commissioning.finding.comparison import LogComparison
from flumecast_offline.commissioning.finding.finding import RigFinding
from flumecast_offline.commissioning.finding.likelihood import RigLikelihood
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns
from flumecast_offline.commissioning.finding.windows import ChannelScaling, choose_lags
from flumecast_offline.probes.signals import Signals

# In flow periods, thinning out as a model's own do. Half a period lets an eddy pass from one probe to the next.
LAGS = (0, 0.02, 0.04, 0.06, 0.09, 0.13, 0.18, 0.25, 0.35, 0.5)
MOST_INPUTS = 200  # lags times channels: each step's work grows as the cube
# A variance that joins both sides' standardised windows. While it is large, only large eddies count.
FIRST_BLURS = (0.1, 0.02)
SETTLING_BLURS = (0.02, 0.01, 0.005)
LAST_BLUR = 0.002
LAST_STEPS = 4
SHARED_LAGS = (0, 0.03, 0.06, 0.1, 0.16, 0.25)  # flow periods, tried first, as their effect is far from linear
LEAST_FIRST_SPEED = 0.06  # in its logarithm
LONGEST_STEP = 1.0  # of any unknown, in its usual size or its rig's, if that is larger
SETTLED = 0.3  # in standard errors: a step that moves nothing further is the last
WIDE = 3.0  # the size of a speed or a shared lag while they are being looked for
DRAWS_A_STRETCH = 3.0  # windows that count as independent, when two valleys are compared


LikelihoodAt = Callable[[Floats], RigLikelihood]  # linearised at a vector


def find_rig(unknowns: Unknowns, log: Signals, scaling: ChannelScaling, speed: float, stretch: float) -> RigFinding:
    """`speed` is a first guess, and `stretch` a time in which the flow forgets itself. `log.noise` is that expected."""
    lags = choose_lags(unknowns, log.step, LAGS, MOST_INPUTS)
    comparison = LogComparison.of(unknowns, log, lags, scaling, stretch)
    overall = partial(comparison.likelihood, asked=np.ones(len(unknowns), bool), blur=LAST_BLUR)
    whole_rig = unknowns.of_quantity(Quantity.SPEED, Quantity.SHARED_LAG)
    loose = WIDE * whole_rig + unknowns.of_quantity(Quantity.LIVELINESS, *MOUNTING)

    first_guess = _first_guess(comparison, speed)
    roughly = _descend(comparison, first_guess, loose, FIRST_BLURS)
    as_described = roughly * (whole_rig | unknowns.of_quantity(Quantity.LIVELINESS))
    finding = _settle(unknowns, overall, as_described, until_loose=True)
    if not _is_loose(finding):
        return finding

    coarsely = CoarseSearch(unknowns, first_guess, log, scaling, comparison.noise, comparison.n_stretches).best()
    valleys = [_descend(comparison, start, loose, SETTLING_BLURS) for start in (roughly, coarsely)]
    deepest = min(valleys, key=lambda valley: _cost(comparison, valley, loose))
    finding = _with_hidden_moves_held(unknowns, overall, deepest)
    if not can_compare_closely(comparison):
        return finding
    lags = choose_lags(unknowns, log.step, CLOSE_LAGS, MOST_CLOSE_INPUTS)
    return _sharpened(finding, LogComparison.of(unknowns, log, lags, scaling, stretch))


def _cost(comparison: LogComparison, vector: Floats, sizes: Floats) -> float:
    """Minus the log of its posterior."""
    surprise = DRAWS_A_STRETCH * comparison.misfit(vector, SETTLING_BLURS[-1])
    return surprise + float(np.square(vector / np.maximum(sizes, 1)).sum()) / 2


def _with_hidden_moves_held(unknowns: Unknowns, likelihood_at: LikelihoodAt, vector: Floats) -> RigFinding:
    """A move of all the probes together that the log hardly shows is taken to be none, in the median.

    Along a flow that changes slowly, such a move fits about as well as none, and makes every field early or late.
    """
    hidden = tuple(filter(likelihood_at(vector).hardly_shows, unknowns.common_moves()))
    centred = vector - sum(move * np.median(vector[move]) for move in hidden)
    return _settle(unknowns, likelihood_at, centred, held=hidden)


def _sharpened(finding: RigFinding, comparison: LogComparison) -> RigFinding:
    """By the close comparison. That cannot tell of noise, so the earlier word on it stands."""
    start = finding.belief.mean
    is_noise = finding.unknowns.of_quantity(Quantity.NOISE)
    of_noise = finding.likelihood.given(is_noise, start)
    close = CloseComparison(comparison, start, asked=~is_noise)
    return _settle(finding.unknowns, lambda at: close.likelihood(at).plus(of_noise), start, held=finding.hidden_moves)


def _first_guess(comparison: LogComparison, speed: float) -> Floats:
    """With `speed` unless a loose mounting could as well have caused it, and the likeliest shared lag."""
    unknowns = comparison.supposed.unknowns
    guesses = np.zeros((len(SHARED_LAGS), len(unknowns)))
    for guess, periods in zip(guesses, SHARED_LAGS, strict=True):
        unknowns.put(guess, np.log(speed) * (abs(np.log(speed)) > LEAST_FIRST_SPEED), Quantity.SPEED)
        unknowns.put(guess, (periods * (unknowns.period or 0)) ** 2, Quantity.SHARED_LAG)
    return np.asarray(min(guesses, key=lambda guess: comparison.misfit(guess, FIRST_BLURS[-1])))


def _is_loose(finding: RigFinding) -> bool:
    return bool(finding.belief.sizes[finding.unknowns.of_quantity(Quantity.POSITION, Quantity.DELAY)].any())


def _descend(comparison: LogComparison, vector: Floats, sizes: Floats, blurs: tuple[float, ...]) -> Floats:
    for blur in blurs:
        vector = _towards(
            vector, believe(comparison.likelihood(vector, sizes > 0, blur), sizes), comparison.supposed.unknowns
        )
    return vector


def _settle(
    unknowns: Unknowns,
    likelihood_at: LikelihoodAt,
    vector: Floats,
    *,
    until_loose: bool = False,
    held: tuple[Bools, ...] = (),
) -> RigFinding:
    """The last steps, in which the log also chooses what is off at all."""
    choose = best_belief if until_loose else loose_belief
    for _ in range(LAST_STEPS):
        likelihood = likelihood_at(vector)
        for move in held:
            likelihood = likelihood.holding(move, vector)
        finding = RigFinding(unknowns, choose(likelihood, unknowns), likelihood, held)
        belief = finding.belief
        is_settled = (np.abs(belief.mean - vector) <= SETTLED * np.sqrt(belief.covariance.diagonal())).all()
        if is_settled or (until_loose and _is_loose(finding)):
            break
        vector = _towards(vector, belief, unknowns)
    return finding


def _towards(vector: Floats, belief: RigBelief, unknowns: Unknowns) -> Floats:
    """A step no longer than the linearisation holds for."""
    step = belief.mean - vector
    longest = np.abs(step / np.maximum(belief.sizes / 2, 1))[belief.sizes > 0].max() / LONGEST_STEP
    stepped = (vector + step / max(1, longest)) * (belief.sizes > 0)
    return np.where(unknowns.of_quantity(Quantity.SHARED_LAG), np.maximum(stepped, 0), stepped)
