"""What is beyond doubt about a clock, and how well it is known."""

from dataclasses import dataclass

import numpy as np

from flumecast_offline.probes.clock.pairing import MOST_CLOSELY_FITTED, Clock, Match, Pairing, standard_error

BEYOND_DOUBT = 4  # standard errors; with a dozen blocks, chance gives as many once in a thousand
CLEAR_LEAD = 0.1  # nats a frame; in a periodic flow, an offset can be steadily but trivially better than another
CLEAR_SHARE = 0.25  # of the whole gain, which is a clear lead too where the relation is weak
DRIFT_LEAD = 0.03  # nats a frame, as a fit's faults give when they change along the recording
DRIFT_LUCK = 25  # nats over all frames, as a free drift can gain by chance
NUDGE = 0.003  # periods by which a clock is moved to find how sharp its peak is; more would leave the top
FAR_OFFSETS = 16  # at which the log is taken to be unrelated to the frames
FAR_RANGE = (0.1, 0.4)  # of the frames' span, to either side


def beats(pairing: Pairing, clock: Clock, rival: Clock, n_modes: int | None = None) -> bool:
    """Whether the frames explain the log better by `clock` than by `rival`, beyond doubt."""
    frames = pairing.covered(clock, rival)
    if frames is None:
        return beats_apart(pairing, clock, rival)
    match = frames.match(clock, n_modes)
    leads = match.gains - frames.match(rival, match.n_modes).gains
    return _is_clear(match.gain, float(leads.mean()), standard_error(leads))


def beats_apart(pairing: Pairing, clock: Clock, rival: Clock) -> bool:
    """The same with each on all the frames that it covers, for clocks that have few in common."""
    own_frames = pairing.covered(clock)
    rival_frames = pairing.covered(rival)
    if own_frames is None or rival_frames is None:
        return own_frames is not None
    own = own_frames.match(clock)
    other = rival_frames.match(rival)
    error = float(np.hypot(standard_error(own.gains), standard_error(other.gains)))
    return _is_clear(own.gain, own.gain - other.gain, error)


def _is_clear(gain: float, lead: float, error: float) -> bool:
    return gain > 0 and lead > max(BEYOND_DOUBT * error, _clear_lead(gain))


def _clear_lead(gain: float) -> float:
    return min(CLEAR_LEAD, CLEAR_SHARE * gain)


def shows_drift(pairing: Pairing, drifting: Clock, steady: Clock) -> bool:
    """Whether the best clock with a drift is right, beyond doubt, and not the best without one.

    `beats` would miss it, since the two clocks agree in the middle blocks.
    """
    frames = pairing.covered(drifting)
    if frames is None:
        return False
    if both := pairing.covered(drifting, steady):
        lead = both.match(drifting).gain - both.match(steady).gain
        if lead < DRIFT_LEAD + DRIFT_LUCK / len(both):
            return False
    return abs(drifting.drift) > BEYOND_DOUBT * drift_deviation(frames, drifting)


def drift_deviation(frames: Pairing, clock: Clock) -> float:
    """The standard error of the drift of `clock`, which is the best on these covered `frames`."""
    centred = clock.about(frames.middle)
    nudge = 2 * NUDGE * frames.trace.period / frames.span
    error, _ = _peak(frames, frames.match(clock), centred.moved(0, -nudge), centred.moved(0, nudge))
    return nudge * error


def offset_error(frames: Pairing, clock: Clock, top: Match) -> float:
    """How far the offset of `clock` may be off, whose match `top` is the best on these covered `frames`."""
    nudge = NUDGE * frames.trace.period
    error, width = _peak(frames, top, clock.moved(-nudge), clock.moved(nudge))
    return nudge * float(np.hypot(2 * error, width))


def _peak(frames: Pairing, top: Match, before: Clock, after: Clock) -> tuple[float, float]:
    """The standard error of a peak's place, and the half-width in which it has no clear lead; both in nudges."""
    left = frames.match_by(top.fit, before).gains
    right = frames.match_by(top.fit, after).gains
    curvature = float(2 * top.gain - left.mean() - right.mean())
    if curvature <= 0 or top.gain <= 0:
        return np.inf, np.inf
    return standard_error((right - left) / 2) / curvature, float(np.sqrt(2 * _clear_lead(top.gain) / curvature))


@dataclass(frozen=True)
class Relation:
    """Between frames and a log by one clock, beside what chance gives at offsets far from it."""

    match: Match
    excess: float  # the gain over the usual one at those offsets
    spread: float  # of that, by chance

    @classmethod
    def at(cls, pairing: Pairing, clock: Clock) -> Relation:
        """`clock` covers enough frames."""
        frames = pairing.covered(clock) or pairing
        match = frames.match(clock)
        distances = frames.span * np.linspace(*FAR_RANGE, FAR_OFFSETS // 2)
        far = [clock.moved(float(distance)) for distance in (*distances, *-distances)]
        gains = [part.match(other, match.n_modes).gain for other in far if (part := frames.covered(other))]
        if not gains:  # as for a few short bursts in a log with holes between them
            return cls(match, match.gain, standard_error(match.gains))
        return cls(match, match.gain - float(np.median(gains)), max(standard_error(match.gains), float(np.std(gains))))

    @property
    def stands_out(self) -> bool:
        """From the other offsets, as it does not in a periodic flow."""
        return self.excess > BEYOND_DOUBT * self.spread

    @property
    def is_real(self) -> bool:
        return self.stands_out or explains(self.match)


def explains(match: Match) -> bool:
    """Whether the frames tell something of the log, beyond doubt."""
    return match.gain > BEYOND_DOUBT * standard_error(match.gains)


def explains_quadratically(pairing: Pairing, clock: Clock) -> bool:
    """As for a probe that reads only the size of a fluctuation. `clock` covers enough frames."""
    return explains((pairing.covered(clock) or pairing).thinned(MOST_CLOSELY_FITTED).closest_match(clock))
