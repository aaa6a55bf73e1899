"""From a log to a belief about the rig."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast_offline.commissioning.finding.belief import MOUNTING, RigBelief, believe, best_belief
from flumecast_offline.commissioning.finding.coarse_search import CoarseSearch
from flumecast_offline.commissioning.finding.comparison import SLOW_WANDER, LogComparison, RigLikelihood
from flumecast_offline.commissioning.finding.unknowns import Quantity, Unknowns
from flumecast_offline.commissioning.finding.windows import ChannelScaling, SupposedWindows, choose_lags, log_windows
from flumecast_offline.probes.signals import Signals

# A variance that joins both sides' standardised windows. While it is large, only large eddies count.
FIRST_BLURS = (0.1, 0.02)
SETTLING_BLURS = (0.02, 0.01, 0.005)
LAST_BLUR = 0.002
LAST_STEPS = 4
SHARED_LAGS = (0, 0.03, 0.06, 0.1, 0.16, 0.25)  # flow periods, tried first, as their effect is far from linear
LEAST_FIRST_SPEED = 0.06  # in its logarithm
LONGEST_STEP = 1.0  # of any unknown, in its usual size or its rig's, if that is larger
SETTLED = 0.3  # in standard errors: a step that moves nothing further is the last
CHANCE_MOVE = 1.5  # standard deviations of the mean of independent misplacements
WIDE = 3.0  # the size of a speed or a shared lag while they are being looked for
DRAWS_A_STRETCH = 3.0  # windows that count as independent, when two valleys are compared


@dataclass(frozen=True)
class RigFinding:
    """What a log says of a rig."""

    unknowns: Unknowns
    belief: RigBelief
    evidence: RigLikelihood
    hidden_moves: tuple[Bools, ...] = ()  # of all the probes together, which the log cannot show and are held

    def hidden_covariance(self) -> Floats:
        """What those add to the belief's: each may be as large as the mean of independent misplacements."""
        covariance = np.zeros(self.belief.covariance.shape)
        for move in self.hidden_moves:
            covariance += np.square(self.belief.sizes[move]).sum() / move.sum() ** 2 * np.outer(move, move)
        return covariance


def find_rig(unknowns: Unknowns, log: Signals, scaling: ChannelScaling, speed: float, stretch: float) -> RigFinding:
    """`speed` is a first guess, and `stretch` a time in which the flow forgets itself. `log.noise` is that expected."""
    lags = choose_lags(unknowns.period, log.step, unknowns)
    noise = np.asarray(log.noise / scaling.deviation)
    supposed = SupposedWindows(unknowns, lags, unknowns.period, scaling)
    comparison = LogComparison.of(supposed, *log_windows(log, lags, scaling), noise, stretch)
    whole_rig = unknowns.of_quantity(Quantity.SPEED, Quantity.SHARED_LAG)
    loose = WIDE * whole_rig + unknowns.of_quantity(Quantity.LIVELINESS, *MOUNTING)

    first_guess = _first_guess(comparison, speed)
    roughly = _descend(comparison, first_guess, loose, FIRST_BLURS)
    finding = _settle(comparison, roughly * (whole_rig | unknowns.of_quantity(Quantity.LIVELINESS)), until_loose=True)
    if not _is_loose(finding):
        return finding

    scanned = CoarseSearch(unknowns, first_guess, log, scaling, noise, comparison.n_stretches).best()
    valleys = [_descend(comparison, start, loose, SETTLING_BLURS) for start in (roughly, scanned)]

    def cost(valley: Floats) -> float:
        surprise = DRAWS_A_STRETCH * comparison.misfits(valley, SETTLING_BLURS[-1]).sum()
        return float(surprise + _oddness(valley, loose))

    deepest = _recentred(comparison, min(valleys, key=cost), loose)
    finding = _settle(comparison.with_shapes(deepest), deepest, until_loose=False)
    hidden = tuple(move for move in unknowns.common_moves() if finding.evidence.hardly_shows(move))
    if not hidden:
        return finding
    centred = finding.belief.mean - sum(move * np.median(finding.belief.mean[move]) for move in hidden)
    return _settle(comparison.with_shapes(centred), centred, until_loose=False, held=hidden)


def _oddness(vector: Floats, sizes: Floats) -> float:
    """Minus the log of its prior."""
    return float(np.square(vector / np.maximum(sizes, 1)).sum()) / 2


def _recentred(comparison: LogComparison, vector: Floats, sizes: Floats) -> Floats:
    """Without a large move of all the probes together, unless the log insists on it.

    Along a flow that changes slowly, such a move fits about as well as none, and makes every field early or late.
    """
    centred = vector.copy()
    for moves in comparison.supposed.unknowns.common_moves():
        if abs(vector[moves].sum()) > CHANCE_MOVE * np.sqrt(moves.sum()):
            centred[moves] -= vector[moves].mean()
    if (centred == vector).all():
        return vector
    centred = _descend(comparison, centred, sizes, SETTLING_BLURS)
    losses = comparison.misfits(centred, SETTLING_BLURS[-1]) - comparison.misfits(vector, SETTLING_BLURS[-1])
    variance = losses.var(ddof=1) * SLOW_WANDER * (1 / comparison.n_stretches + 1 / comparison.n_training_stretches)
    insistence = losses.mean() * abs(losses.mean()) / variance / 2
    return vector if insistence > _oddness(vector, sizes) - _oddness(centred, sizes) else centred


def _first_guess(comparison: LogComparison, speed: float) -> Floats:
    """With `speed` unless a loose mounting could as well have caused it, and the likeliest shared lag."""
    unknowns = comparison.supposed.unknowns
    guesses = np.zeros((len(SHARED_LAGS), len(unknowns)))
    for guess, periods in zip(guesses, SHARED_LAGS, strict=True):
        unknowns.put(guess, np.log(speed) * (abs(np.log(speed)) > LEAST_FIRST_SPEED), Quantity.SPEED)
        unknowns.put(guess, (periods * (unknowns.period or 0)) ** 2, Quantity.SHARED_LAG)
    return np.asarray(min(guesses, key=lambda guess: comparison.misfits(guess, FIRST_BLURS[-1]).sum()))


def _is_loose(finding: RigFinding) -> bool:
    return bool(finding.belief.sizes[finding.unknowns.of_quantity(Quantity.POSITION, Quantity.DELAY)].any())


def _descend(comparison: LogComparison, vector: Floats, sizes: Floats, blurs: tuple[float, ...]) -> Floats:
    for blur in blurs:
        vector = _towards(
            vector, believe(comparison.evidence(vector, sizes > 0, blur), sizes), comparison.supposed.unknowns
        )
    return vector


def _settle(comparison: LogComparison, vector: Floats, until_loose: bool, held: tuple[Bools, ...] = ()) -> RigFinding:
    """The last steps, in which the log also chooses what is off at all."""
    unknowns = comparison.supposed.unknowns
    for _ in range(LAST_STEPS):
        evidence = comparison.evidence(vector, np.ones(len(vector), bool), LAST_BLUR)
        for move in held:
            evidence = evidence.holding(move, vector)
        finding = RigFinding(unknowns, best_belief(evidence, unknowns), evidence, held)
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
