"""Turns a stream's frames into the few messages that a person should read."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from flumecast.arrays import Floats
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.estimates import Estimates, Event, Health, Status
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import Trail
from flumecast.model.trust.causes import UNFAMILIAR, diagnose

KEPT_EVENTS = 1000  # for a caller who never asks for them
SLOW_INTERVALS = 3  # in a row; fewer are only a gap
EARLY_LOOKS = 3  # at a fault's cause: at its onset, then as its own samples fill the window
NAMED_CHANNELS = 4  # a cause is one sentence; the event lists the rest
_PHRASES = {"missing": "is missing", "spike": "spiked", "stuck": "is stuck", "disagrees": "disagrees with the others"}


class Reporter:
    """Reports a turn for the worse at once, and other changes at most twice a settling time."""

    def __init__(self, manifest: Manifest, conditions: Sequence[Condition]) -> None:
        self._manifest = manifest
        self._conditions = conditions
        self._span = manifest.memory.settle + manifest.memory.lags[-1]
        self._unscreened = Trail((len(conditions[0].inputs.centre),), self._span, 1 / manifest.rate)
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)

        self._latest = Event(
            t=0, status="ok", condition=manifest.conditions[0], channels={}, uses_memory=True, cause=""
        )
        self._all_is_well = True
        self._slow_intervals = 0
        self._severity = Status.OK
        self._next_look = -np.inf

        self._fault_onset = np.inf
        self._looks_at_fault = 0
        self._cause = ""

    def carry_on(self, latest: Event) -> None:
        """Report changes from `latest`, which an earlier stream of the same run gave."""
        self._latest = latest
        self._all_is_well = not latest.cause
        self._slow_intervals = 0 if latest.uses_memory else SLOW_INTERVALS

    def drain(self) -> list[Event]:
        """The events since the last call."""
        return [self._events.popleft() for _ in range(len(self._events))]

    def observe(self, frames: Estimates, values: Floats, intervals: Floats) -> None:
        """`values` are the frames' sensing channels before screening; `intervals` are the times between them."""
        self._unscreened.extend(frames.t, values)
        memory = self._manifest.memory
        slow = (intervals > memory.bridge) & memory.has_history
        if self._all_is_well and not (frames.status.any() or slow.any()) and len(self._conditions) == 1:
            self._slow_intervals = 0
            return
        rows = zip(frames.t.tolist(), frames.status.tolist(), slow.tolist(), strict=True)
        for row, (t, status, is_slow) in enumerate(rows):
            self._slow_intervals = self._slow_intervals + 1 if is_slow else 0
            if t >= self._next_look or status > self._severity:
                self._look(t, Status(status), frames[row])

    def _look(self, t: float, status: Status, frame: Estimates) -> None:
        channels = self._manifest.channels
        faults = {
            channels[column].name: Health(frame.health[column]).name.lower() for column in frame.health.nonzero()[0]
        }
        uses_memory = self._slow_intervals < SLOW_INTERVALS
        causes = self._causes(t, status, int(frame.condition), faults)
        if not uses_memory:
            causes.append(f"samples over {self._manifest.memory.bridge:.3g} apart are too slow for the model's memory")
        event = Event(
            t=self._latest.t,
            status=status.name.lower(),
            condition=self._manifest.conditions[int(frame.condition)],
            channels=faults,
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

    def _causes(self, t: float, status: Status, condition: int, faults: dict[str, str]) -> list[str]:
        if status == Status.OUT_OF_RANGE:
            return [self._diagnosis(t, condition) or UNFAMILIAR]
        causes = [f"{name} {_PHRASES[fault]}" for name, fault in list(faults.items())[:NAMED_CHANNELS]]
        if len(faults) > NAMED_CHANNELS:
            causes.append(f"{len(faults) - NAMED_CHANNELS} more channels are not in use")
        if "disagrees" not in faults.values():
            self._fault_onset = np.inf
            self._looks_at_fault = 0
        elif (diagnosis := self._diagnosis(t, condition)) not in ("", UNFAMILIAR):
            causes.append(diagnosis)
        return causes

    def _diagnosis(self, t: float, condition: int) -> str:
        self._fault_onset = min(self._fault_onset, t)
        self._looks_at_fault += 1
        # After the early looks, only at each power of two, as it costs milliseconds.
        if self._looks_at_fault <= EARLY_LOOKS or self._looks_at_fault.bit_count() == 1:
            times = self._unscreened.times
            recent = (times >= max(self._fault_onset, t - self._span)) & (times <= t)
            values = self._unscreened.rows[recent]
            self._cause = diagnose(self._manifest, self._conditions[condition], times[recent], values)
        return self._cause
