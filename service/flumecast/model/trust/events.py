"""Turns a stream's frames into the few messages that a person should read."""

from collections import deque
from collections.abc import Sequence
from itertools import compress

import numpy as np

from flumecast.arrays import Bools, Floats
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.channels import Channel, Role
from flumecast.model.estimates import Doubt, Estimates, Event, Health, Status
from flumecast.model.inference.condition import Condition
from flumecast.model.trust.causes.inquiry import Inquiry
from flumecast.model.trust.causes.wording import FOLLOWED, rates_in_words

KEPT_EVENTS = 1000  # for a caller who never asks for them
SLOW_INTERVALS = 3  # in a row; fewer are only a gap
OTHER_UNIT = 30  # times the model's step: a bundle that has no `Doubt.RATE` asks about the time unit from here
OTHER_RATE = 2.0  # a rate that has been stated is stated again once it has changed by this factor


class Reporter:
    """Reports a turn for the worse at once, and other changes at most twice a settling time."""

    def __init__(self, manifest: Manifest, conditions: Sequence[Condition]) -> None:
        self._manifest = manifest
        self._conditions = conditions
        self._inquiry = Inquiry(manifest, conditions)
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)

        self._latest = Event(
            t=0, status="ok", condition=manifest.conditions[0], channels={}, uses_memory=True, cause=""
        )
        self._all_is_well = True
        self._slow_intervals = 0
        self._severity = Status.OK
        self._next_look = -np.inf
        self._follows_speed = manifest.freestream is None and all(condition.rig_signs for condition in conditions)
        self._stated_speed = 1.0
        self._stated_interval = np.inf

    def carry_on(self, latest: Event) -> None:
        """Report changes from `latest`, which an earlier stream of the same run gave."""
        self._latest = latest
        self._all_is_well = not latest.cause
        self._slow_intervals = 0 if latest.uses_memory else SLOW_INTERVALS

    def drain(self) -> list[Event]:
        """The events since the last call."""
        return [self._events.popleft() for _ in range(len(self._events))]

    def observe(self, frames: Estimates, values: Floats, intervals: Floats, strays: Bools | None) -> None:
        """`values` are the frames' sensing channels before screening; `intervals` are the times between them.

        `strays` `(frame, input)` are the known inputs, and last any parameter, that are outside their range.
        """
        self._inquiry.remember(frames.t, values)
        memory = self._manifest.memory
        slow = (intervals > memory.bridge) & memory.has_history
        is_at_other_speed = self._follows_speed and np.abs(frames.scale - 1).max() > FOLLOWED
        is_uneventful = not (frames.status.any() or slow.any() or is_at_other_speed) and len(self._conditions) == 1
        if self._all_is_well and is_uneventful:
            self._slow_intervals = 0
            return
        rows = zip(frames.t.tolist(), frames.status.tolist(), slow.tolist(), strict=True)
        for row, (t, status, is_slow) in enumerate(rows):
            self._slow_intervals = self._slow_intervals + 1 if is_slow else 0
            if t >= self._next_look or status > self._severity:
                of_inputs = [] if strays is None else self._of_inputs(strays[row])
                self._look(t, Status(status), frames[row], float(intervals[row]), of_inputs)

    def _look(self, t: float, status: Status, frame: Estimates, interval: float, of_inputs: list[str]) -> None:
        channels = self._manifest.channels
        faults = {channels[column].name: Health(frame.health[column]) for column in frame.health.nonzero()[0]}
        uses_memory = self._slow_intervals < SLOW_INTERVALS
        causes = of_inputs or self._inquiry.causes(frame, faults)
        causes += self._of_speed(frame) + self._of_rate(frame, interval)
        event = Event(
            t=self._latest.t,
            status=status.name.lower(),
            condition=self._manifest.conditions[int(frame.condition)],
            channels={name: health.name.lower() for name, health in faults.items()},
            uses_memory=uses_memory,
            cause="; ".join(causes),
        )
        self._all_is_well = not causes
        if event != self._latest:
            self._latest = event.model_copy(update={"t": t})
            self._events.append(self._latest)
        elif self._all_is_well:
            return
        self._next_look = t + self._manifest.memory.settle / 2
        self._severity = status

    def _of_inputs(self, strays: Bools) -> list[str]:
        inputs = [channel for channel in self._manifest.channels if channel.role is Role.INPUT]
        verbs = ["is"] * len(inputs)
        if self._manifest.parameter:
            inputs.append(Channel.of_parameter(self._manifest.parameter))
            verbs.append("is" if self._manifest.columns(Role.PARAMETER) else "seems to be")
        return [
            f"{channel.name} {verb} outside its training range, {channel.describe_range()}"
            for channel, verb in compress(zip(inputs, verbs, strict=True), strays)
        ]

    def _of_speed(self, frame: Estimates) -> list[str]:
        """The stated speed moves in steps, so that one which wavers makes no events."""
        speed = float(frame.scale) if self._follows_speed else 1.0
        if abs(speed - 1) < FOLLOWED / 2:
            self._stated_speed = 1.0
        elif abs(speed - self._stated_speed) > FOLLOWED:
            self._stated_speed = speed
        # A fault can pass for a speed, and its frames are flagged already.
        if self._stated_speed == 1 or not self._inquiry.is_calm(float(frame.t)):
            return []
        return [f"a speed of {self._stated_speed:.2f} times the training flow's is being followed"]

    def _of_rate(self, frame: Estimates, interval: float) -> list[str]:
        manifest = self._manifest
        is_slow = self._slow_intervals >= SLOW_INTERVALS
        is_doubted = frame.doubt == Doubt.RATE
        if is_doubted and not is_slow and interval > manifest.memory.bridge:
            return ["a gap in the samples has emptied the model's memory"]
        causes = [f"samples over {manifest.memory.bridge:.3g} apart are too slow for the model's memory"] * is_slow
        if is_doubted or (is_slow and interval * manifest.rate > OTHER_UNIT):
            if not 1 / OTHER_RATE < interval / self._stated_interval < OTHER_RATE:
                self._stated_interval = interval
            causes.append(f"the feed has {rates_in_words(manifest, self._stated_interval)}: is the time unit right?")
        return causes
