"""Which clock a log is given: the stated one unless the data contradicts it, else one that the data decides."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from flumecast.errors import FlumecastError
from flumecast_offline.probes.clock.evidence import Relation, beats, explains, explains_quadratically
from flumecast_offline.probes.clock.outcome import PLAUSIBLE_DRIFT, Alignment, Wording
from flumecast_offline.probes.clock.pairing import Clock, Pairing, standard_error
from flumecast_offline.probes.clock.search import Found, refined, sharpened

# How much later than stated a log may match, in periods of the flow.
USUAL_LATENESS = (-0.1, 0.2)  # as sluggish probes and pressure tubes do; early ones stand upstream of the frames
DOUBTFUL_LATENESS = 0.5  # either way: the instruments or the clocks may be the cause
MOST_LATENESS = 1  # either way, beside an offset that the user gave

MOST_OFFSET_ERROR = 0.1  # periods; a field that is so late is wrong by more than half its fluctuation
MOSTLY_EXPLAINED = 0.5  # of some signal's variance: more than the best of many offsets gives by chance
HINT = 2.5  # deviations above chance, which leave a doubt whether a log is unrelated
HINTING_SHARE = 0.15  # of one signal, which is a hint even where the others are noise
USEFUL_GAIN = 0.05  # nats a signal, or a tenth of its variance: a log is unrelated if it surely has less


class Claim(Enum):
    """Why an offset is believed."""

    GIVEN = auto()  # by the user
    STAMPED = auto()  # the two overlap as their times stand
    COUNTED = auto()  # they do so only because the log's rows were counted from zero


@dataclass(frozen=True)
class Decision:
    """`found` is the best clock on `pairing`, and `start` the time of the first frame.

    `period` is the flow's. `is_for_scoring` is as for `align`.
    """

    pairing: Pairing
    found: Found
    wording: Wording
    start: float
    period: float
    is_for_scoring: bool

    def estimated(self, preamble: str = "") -> Alignment:
        """From the data alone."""
        name = self.wording.name
        if not self.found.is_unique:
            may_belong = self._is_well_explained() or not self.found.is_ample
            raise FlumecastError(self._undecided() if may_belong else self._unrelated())
        clock, error = sharpened(self.pairing, self.found.clock)
        clock = clock.about(self.start)
        if error > MOST_OFFSET_ERROR * self.period and not self.is_for_scoring:
            raise FlumecastError(
                f"The data fixes the clock offset of {name} too loosely: at about {self.wording.offset(clock.offset)}, "
                f"where the flow's period is {self.wording.time(self.period)}. Give `clock_offset=` from a shared "
                "trigger, or record more frames or more channels."
            )
        grounds = (
            f"estimated to ± {self.wording.time(error)}{preamble}; the frames explain {self.found.match.share:.0%} of "
            f"the log. {self._drift(clock)} A delay that all instruments share is taken for part of the offset."
        )
        return Alignment(clock, self.wording, grounds, is_estimated=True)

    def checked(self, offset: float, claim: Claim) -> Alignment:
        """A stated `offset`, by which the log covers enough frames."""
        stated = self._with_drift(Clock(offset, pivot=self.start))
        if self.found.is_unique:
            return self._beside_best(stated, claim)
        nearby = refined(self.pairing, stated)
        is_elsewhere = abs(self._lateness(self.found.clock, stated)) > DOUBTFUL_LATENESS * self.period
        is_rival = is_elsewhere or self.found.clock.drift != stated.drift
        if is_rival and self._is_well_explained() and beats(self.pairing, self.found.clock, nearby):
            raise FlumecastError(self.contradicted(stated))

        relation = Relation.at(self.pairing, nearby)
        share = f"the frames explain {relation.match.share:.0%} of the log"
        if relation.stands_out or (not relation.is_real and explains_quadratically(self.pairing, nearby)):
            return self._kept(stated, claim, f"The data agrees, loosely: {share}.")
        needs_proof = claim is Claim.GIVEN or not self.pairing.is_ample
        if not relation.is_real and _is_unrelated(relation, needs_proof):
            raise FlumecastError(self._unrelated(claim))
        if claim is Claim.COUNTED:
            raise FlumecastError(self._undecided() if relation.is_real else self._unrelated(claim))
        if relation.is_real:
            why = f"{share} at other offsets too, as in a periodic flow or over few periods"
        else:
            why = "it shows no sure relation between the log and the frames"
        return self._kept(stated, claim, f"The data cannot check that: {why}. A wrong offset would shift every field.")

    def _beside_best(self, stated: Clock, claim: Claim) -> Alignment:
        """The data has one best clock."""
        best, error = sharpened(self.pairing, self.found.clock)
        lateness = self._lateness(best, stated)
        usual = float(np.clip(lateness, *(self.period * np.array(USUAL_LATENESS))))
        periods = abs(lateness) / self.period
        is_usual = abs(lateness - usual) <= error or (
            periods <= MOST_LATENESS and not beats(self.pairing, self.found.clock, stated.moved(usual))
        )
        if not is_usual and claim is Claim.GIVEN and periods > MOST_LATENESS:
            raise FlumecastError(self.contradicted(stated))
        if not is_usual and claim is not Claim.GIVEN and periods > DOUBTFUL_LATENESS:
            return self.estimated(" since the data contradicts the clocks as they stand")

        share = f"the frames explain {self.found.match.share:.0%} of the log"
        if abs(lateness) <= error:
            return self._kept(stated, claim, f"The data agrees to ± {self.wording.time(error)}: {share}.")
        direction = "late" if lateness > 0 else "early"
        late = f"{self.wording.number(abs(lateness))} ± {self.wording.time(error)} {direction}"
        remedy = f"If the clocks differ by that, give {self.wording.option(best.offset_at(self.start))}."
        if is_usual or claim is Claim.GIVEN or self.is_for_scoring:
            evidence = f"The log comes {late}, which is put down to the instruments; {share}. {remedy}"
            return self._kept(stated, claim, evidence)
        raise FlumecastError(
            f"{self.wording.name} comes {late} beside the frames, {periods:.2f} of the flow's period, and the data "
            f"cannot tell why. If the clock is shared and the instruments are the cause, give "
            f"{self.wording.option(stated.offset)}. {remedy}"
        )

    def _with_drift(self, stated: Clock) -> Clock:
        """The offset holds at the first frame, or else where the log began."""
        drift = self.found.clock.drift
        drifting = replace(stated, drift=drift)
        if self.found.is_unique:
            from_log_start = replace(drifting, pivot=min(self.start, self.pairing.trace.t[0] - stated.offset))
            clocks = [drifting, from_log_start.about(self.start)]
            return min(clocks, key=lambda clock: abs(self._lateness(self.found.clock, clock)))
        # In a periodic flow, a large drift may as well be another run at another speed.
        frames = self.pairing.covered(stated, drifting)
        is_plausible = self.found.is_ample and explains(self.found.match) and 0 < abs(drift) <= PLAUSIBLE_DRIFT
        if frames is None or not is_plausible:
            return stated
        return max([stated, drifting], key=lambda clock: frames.match(refined(frames, clock)).gain)

    def _lateness(self, clock: Clock, stated: Clock) -> float:
        middle = self.found.clock.pivot
        return clock.offset_at(middle) - stated.offset_at(middle)

    def _is_well_explained(self) -> bool:
        match = self.found.match
        return self.found.is_ample and explains(match) and float(match.shares.max()) > MOSTLY_EXPLAINED

    def _kept(self, stated: Clock, claim: Claim, evidence: str) -> Alignment:
        return Alignment(stated, self.wording, f"{source_of(claim)}. {evidence} {self._drift(stated)}")

    def _drift(self, clock: Clock) -> str:
        is_measured = self.found.is_unique or self._is_well_explained() or clock.drift
        if not is_measured or clock.drift != self.found.clock.drift:
            return ""
        return self.wording.drift(clock.drift, self.found.drift_error)

    def _undecided(self) -> str:
        return (
            f"The data cannot decide the clock offset of {self.wording.name}: the frames explain it "
            "about as well at several offsets, as in a periodic flow or a recording of few periods. "
            "Give `clock_offset=`, which is the log's time at the first frame less that frame's own time."
        )

    def _unrelated(self, claim: Claim | None = None) -> str:
        remedy = "" if claim is Claim.GIVEN else " If so, and you know the offset, give `clock_offset=`."
        return (
            f"At no clock offset do the frames explain {self.wording.name} clearly better than by chance. "
            f"Was it recorded with this PIV, and are both rates right?{remedy}"
        )

    def contradicted(self, stated: Clock) -> str:
        """The message for a `stated` clock that does worse than the best, beyond doubt."""
        best = self.found.clock
        problem = f"The data contradicts a clock offset of {self.wording.offset(stated.offset)} for {self.wording.name}"
        if self.found.is_unique:
            return (
                f"{problem}: the frames explain {self.found.match.share:.0%} of it at "
                f"{self.wording.offset(best.offset_at(self.start))}. The offset is log time less PIV time. "
                "Correct `clock_offset=`, or leave it out to have it estimated."
            )
        rates = f", if its clock runs {best.drift:+.2%} off the PIV's" if best.drift != stated.drift else ""
        return (
            f"{problem}, and cannot decide another: the frames explain it better at several{rates}. "
            "Was it recorded with this PIV, and are both rates right? If so, give the true `clock_offset=`."
        )


def source_of(claim: Claim) -> str:
    return "as given" if claim is Claim.GIVEN else "as the clocks stand"


def _is_unrelated(relation: Relation, needs_proof: bool) -> bool:
    """Of one that is not surely real. Proof is that the data would have shown any useful relation."""
    match = relation.match
    margin = HINT * relation.spread
    predicts = match.gain > standard_error(match.gains) or match.shares.max() > HINTING_SHARE
    if predicts and relation.excess > margin:
        return False
    return not needs_proof or relation.excess + margin < USEFUL_GAIN * len(match.shares)
