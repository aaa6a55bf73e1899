"""Follows a live fault: says what is seen at once, and its cause when enough samples have come."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.estimates import Doubt, Estimates, Health, Status
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import Trail
from flumecast.model.trust.causes.diagnosis import (
    BY_ELIMINATION,
    ELSEWHERE,
    FOR_ELSEWHERE,
    FOR_SUBTLE,
    OTHER_PACE,
    UNFAMILIAR,
    Diagnosis,
    diagnose,
)
from flumecast.model.trust.causes.excerpt import Excerpt
from flumecast.model.trust.causes.pace import PaceMoments, is_pace_of
from flumecast.model.trust.causes.wording import DOUBTS, FOLLOWED

# In settling times.
SPAN = 4  # of the samples that are diagnosed
PAUSE = 2  # a fault that has not shown for this long is over; a slight one comes and goes
UNSEEN = 0.5  # a fault that began without a jump has lasted about this long when it shows
DOUBT_UNSEEN = 1.0  # and one that only the watch on the rig shows, at least this long
FOR_PACE = 3.5  # of samples, to tell a slight change of pace from a calm or lively spell
SPIKY_FOR = 4  # in which jumps must have proved brief, for the next to be called a spike

SPIKY_PROBES = 4  # that must have jumped so, or all: one or two at fault in another way jump now and then too
BESIDE = 2  # samples on each side of a spike that are looked at, since one may be a spike too
BACK = 0.5  # of a jump: after a spike, a sample is nearer than this to one before it
EARLY_LOOKS = 10  # at a fault, each with a diagnosis, until its own samples fill the span
LOOKS_A_DIAGNOSIS = 8  # after those, as it costs milliseconds
MOST_SAMPLES = 1000  # of a diagnosis; a faster feed is thinned
NAMED_CHANNELS = 4  # a cause is one sentence; the event lists the rest
FAR_LOOKS = 3  # that were out of range, before another condition is named: the training flow has odd spells too
DULLED = 0.1  # the logarithm by which sluggish probes must have slowed the signals
UNLIKE = "the probes do not agree as they did in training"
RESIZED = "the readings are larger or smaller than in training"
RESIZED_AND_FOLLOWED = f"{RESIZED}, by a speed or a gain: it is being followed as a speed"
_SYMPTOMS = {
    Health.MISSING: "is missing",
    Health.SPIKE: "jumped",
    Health.STUCK: "hardly fluctuates",
    Health.DISAGREES: "disagrees with the others",
}


class Inquiry:
    """For one run."""

    def __init__(self, manifest: Manifest, conditions: Sequence[Condition]) -> None:
        self._manifest = manifest
        self._conditions = conditions
        self._settle = manifest.memory.settle
        self._unscreened = Trail((len(conditions[0].inputs.centre),), SPAN * self._settle, 1 / manifest.rate)

        self._jumped: set[str] = set()  # at the last look
        self._last_look = -np.inf
        self._last_spikes: dict[str, float] = {}  # by probe
        self._last_seen = -np.inf
        self._has_shown_pace = False  # of the speed that is being followed
        self._is_only_resized = False
        self._begin(-np.inf)

    def remember(self, t: Floats, values: Floats) -> None:
        """`values` `(sample, sensing channel)` are from before screening."""
        self._unscreened.extend(t, values)

    def causes(self, frame: Estimates, faults: dict[str, Health]) -> list[str]:
        """Phrases for what is wrong with one `frame`, whose channels not in use are `faults`."""
        t = float(frame.t)
        jumped = {name for name, health in faults.items() if health is Health.SPIKE}
        rejected = {name for name, health in faults.items() if health > Health.SPIKE} | (jumped & self._jumped)
        if self._jumped and self._jumped.isdisjoint(faults) and self.is_calm(t):
            self._last_spikes |= dict.fromkeys(self._spiked_probes(), t)
        self._jumped = jumped
        self._last_look = t
        self._weigh_speed(frame)
        is_out_of_range = frame.status == Status.OUT_OF_RANGE
        doubt = Doubt(int(frame.doubt))
        is_faulty = rejected or is_out_of_range or doubt
        cause = self._cause(frame, rejected) if is_faulty and doubt is not Doubt.RATE else ""
        if is_out_of_range:
            # Sluggish probes alone can put a quick flow out of range. Most other faults that do so raise a doubt too.
            is_sluggish = doubt is Doubt.SLUGGISH and self._is_borne_out(doubt, t)
            return [cause or (_doubt_in_words(doubt) if is_sluggish else UNFAMILIAR)]

        named = list(faults.items())[:NAMED_CHANNELS]
        phrases = [f"{name} {self._symptom(name, health, t, name in rejected)}" for name, health in named]
        if len(faults) > NAMED_CHANNELS:
            phrases.append(f"{len(faults) - NAMED_CHANNELS} more channels are not in use")
        # While setting a few channels aside mends the rest, the fault may well be theirs.
        if cause not in ("", ELSEWHERE):
            return [*phrases, cause]
        if doubt is Doubt.SPEED:
            return [*phrases, RESIZED]
        if doubt not in DOUBTS:
            return [*phrases, RESIZED_AND_FOLLOWED] if self._is_only_resized else phrases
        is_of_one_probe = len({each.probe for each in self._manifest.channels if each.name in rejected}) == 1
        if is_of_one_probe or not self._is_borne_out(doubt, t):
            return phrases or [UNLIKE]
        return [*phrases, _doubt_in_words(doubt)]

    def _is_borne_out(self, doubt: Doubt, t: float) -> bool:
        """Most faults raise a doubt too, so it is named only once the diagnosis has had its chance."""
        wait = FOR_ELSEWHERE if self._rejected or self._far_looks else FOR_SUBTLE
        if t - self._onset < wait * self._settle or self._was_named or self._latest.is_open:
            return False
        pace = self._latest.pace
        return pace is None or bool(pace < -DULLED if doubt is Doubt.SLUGGISH else abs(pace) < OTHER_PACE)

    def _symptom(self, name: str, health: Health, t: float, is_lasting: bool) -> str:
        """A first jump may be the start of any fault, and a quiet channel may only be in too large a unit."""
        if health is Health.SPIKE and not is_lasting and self._is_spiky(t):
            return "spiked"
        if health is Health.STUCK:
            column = [channel.name for channel in self._manifest.sensing_channels].index(name)
            _, values = self._between(t - self._manifest.memory.stuck, t)
            if (values[:, column] == values[-1, column]).all():
                return "is stuck"
        return _SYMPTOMS[health]

    def _spiked_probes(self) -> list[str]:
        """Those that jumped at the last look and came straight back, as a quick flow's own surges do not."""
        row = int(self._unscreened.times.searchsorted(self._last_look))
        rows = self._unscreened.rows
        before = rows[max(0, row - BESIDE) : row]
        change = np.fmin.reduce(np.abs(rows[row + 1 : row + 1 + BESIDE, None] - before), (0, 1), initial=np.inf)
        is_back = change < BACK * np.fmax.reduce(np.abs(rows[row] - before), initial=0)
        return [each.probe for each in compress(self._manifest.sensing_channels, is_back) if each.name in self._jumped]

    def _is_spiky(self, t: float) -> bool:
        spiky = sum(t - last < SPIKY_FOR * self._settle for last in self._last_spikes.values())
        return spiky >= min(SPIKY_PROBES, len({channel.probe for channel in self._manifest.sensing_channels}))

    def _weigh_speed(self, frame: Estimates) -> None:
        """A gain common to all channels is followed as a speed too, but it leaves the signals' pace as it was."""
        speed = 1.0 if self._manifest.freestream else float(frame.scale)
        if abs(speed - 1) < FOLLOWED / 2:
            self._has_shown_pace = False
        elif not self._has_shown_pace:
            self._has_shown_pace = self._shows_pace(frame, speed)
        self._is_only_resized = abs(speed - 1) >= FOLLOWED / 2 and not self._has_shown_pace

    def _shows_pace(self, frame: Estimates, speed: float) -> bool:
        t = float(frame.t)
        excerpt = Excerpt(self._manifest, *self._recent(t - SPAN * self._settle, t))
        if excerpt.duration < FOR_PACE * self._settle or not len(excerpt.columns):
            return False
        moments = PaceMoments.of(self._manifest, self._conditions[int(frame.condition)].inputs, excerpt)
        return moments is not None and is_pace_of(float(moments.pace(moments.moments.mean(0)).mean()), speed)

    def is_calm(self, t: float) -> bool:
        """Whether no lasting fault has shown for a settling time, and any speed that is followed seems a true one."""
        return t - self._last_seen > self._settle and not self._is_only_resized

    def _cause(self, frame: Estimates, rejected: set[str]) -> str:
        t = float(frame.t)
        is_far = bool(frame.status == Status.OUT_OF_RANGE)
        was_only_doubted = not (self._rejected or self._far_looks)
        if t - self._last_seen > PAUSE * self._settle or (was_only_doubted and self._jumped):
            unseen = 0 if self._jumped else UNSEEN if rejected or is_far else DOUBT_UNSEEN
            self._begin(t - unseen * self._settle)
        self._last_seen = t
        self._looks += 1
        self._far_looks += is_far
        has_spread = not rejected <= self._rejected
        self._rejected |= rejected
        if has_spread or self._looks <= EARLY_LOOKS or self._looks % LOOKS_A_DIAGNOSIS == 0:
            self._latest = self._diagnose(frame)
            self._was_named |= self._latest.cause not in ("", *BY_ELIMINATION)
        cause = self._latest.cause
        # What is said when nothing mends the samples must not replace a cause that did, over one odd spell.
        is_step_back = cause in BY_ELIMINATION and self._was_named
        return "" if is_step_back or (cause == ELSEWHERE and self._far_looks < FAR_LOOKS) else cause

    def _begin(self, onset: float) -> None:
        self._onset = onset
        self._rejected: set[str] = set()  # since the onset
        self._looks = 0
        self._far_looks = 0
        self._latest = Diagnosis()
        self._was_named = False

    def _diagnose(self, frame: Estimates) -> Diagnosis:
        t = float(frame.t)
        times, values = self._recent(max(self._onset, t - SPAN * self._settle), t)
        condition = self._conditions[int(frame.condition)]
        pace = float(frame.scale) if self._manifest.freestream else 1  # the values are at the training speed
        return diagnose(self._manifest, condition, pace * times, values)

    def _recent(self, start: float, end: float) -> tuple[Floats, Floats]:
        """Thinned, but not so far that they could not be interpolated: they would show no delay and no pace."""
        times, values = self._between(start, end)
        bridge = self._manifest.memory.bridge
        most_stride = int(bridge * len(times) / max(end - times[0], bridge))
        stride = max(1, min(1 + len(times) // MOST_SAMPLES, most_stride))
        return times[::stride], values[::stride]

    def _between(self, start: float, end: float) -> tuple[Floats, Floats]:
        times = self._unscreened.times
        rows = slice(times.searchsorted(start), times.searchsorted(end, "right"))
        return times[rows], self._unscreened.rows[rows]


def _doubt_in_words(doubt: Doubt) -> str:
    return f"{DOUBTS[doubt]}: see flumecast commission"
