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

KEPT_EVENTS = 1000
SLOW_INTERVALS = 3  # in a row; fewer are only a gap
LOOKS = 3  # at a fault's cause: at its onset, then as its own samples fill the window
_PHRASES = {"missing": "is missing", "spike": "spiked", "stuck": "is stuck", "disagrees": "disagrees with the others"}


class Reporter:
    """Reports a turn for the worse at once, and other changes at most once a settling time."""

    def __init__(self, manifest: Manifest, conditions: Sequence[Condition]) -> None:
        self._manifest, self._conditions, self._settle = manifest, conditions, manifest.memory.settle
        self._span = self._settle + manifest.memory.lags[-1]
        self._raw = Trail((manifest.n_probing,), self._span)
        self._events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        self._said = Event(t=0, status="ok", condition=manifest.conditions[0], channels={}, uses_memory=True, cause="")
        self._calm, self._slow, self._severity = True, 0, 0
        self._next_look, self._onset, self._looks, self._cause = -np.inf, np.inf, 0, ""

    def drain(self) -> list[Event]:
        return [self._events.popleft() for _ in range(len(self._events))]

    def observe(self, frames: Estimates, values: Floats, intervals: Floats) -> None:
        self._raw.extend(frames.t, values)
        memory = self._manifest.memory
        slow = (intervals > memory.bridge) & (len(memory.lags) > 1)
        if self._calm and not (frames.status.any() or slow.any()) and len(self._conditions) == 1:
            self._slow = 0
            return
        for row, (t, status, late) in enumerate(
            zip(frames.t.tolist(), frames.status.tolist(), slow.tolist(), strict=True)
        ):
            self._slow = self._slow + 1 if late else 0
            if t >= self._next_look or status > self._severity:
                self._look(t, Status(status), frames[row : row + 1])

    def _look(self, t: float, status: Status, frame: Estimates) -> None:
        health, condition, names = frame.health[0], int(frame.condition[0]), self._manifest.channels
        channels = {names[c].name: Health(health[c]).name.lower() for c in np.flatnonzero(health)}
        causes = [f"{name} {_PHRASES[fault]}" for name, fault in list(channels.items())[:4]]
        if len(channels) > len(causes):
            causes.append(f"{len(channels) - len(causes)} more channels are not in use")
        if status == Status.OUT_OF_RANGE:
            causes = [self._diagnosis(t, condition) or UNFAMILIAR]
        elif (health == Health.DISAGREES).any():
            causes += {self._diagnosis(t, condition)} - {"", UNFAMILIAR}
        else:
            self._onset, self._looks = np.inf, 0
        uses_memory = self._slow < SLOW_INTERVALS
        if not uses_memory:
            causes.append(f"samples over {self._manifest.memory.bridge:.3g} apart are too slow for the model's memory")
        event = Event(
            t=self._said.t,
            status=status.name.lower(),
            condition=self._manifest.conditions[condition],
            channels=channels,
            uses_memory=uses_memory,
            cause="; ".join(causes),
        )
        self._calm = not causes
        if event != self._said:
            self._said = event.model_copy(update={"t": t})
            self._events.append(self._said)
        elif self._calm:
            return
        self._next_look, self._severity = t + self._settle / 2, status

    def _diagnosis(self, t: float, condition: int) -> str:
        self._onset, self._looks = min(self._onset, t), self._looks + 1
        if self._looks <= LOOKS or self._looks.bit_count() == 1:  # ever more rarely, as it costs milliseconds
            recent = (self._raw.times >= max(self._onset, t - self._span)) & (self._raw.times <= t)
            own = self._conditions[condition]
            self._cause = diagnose(self._manifest, own, self._raw.times[recent], self._raw.rows[recent])
        return self._cause
