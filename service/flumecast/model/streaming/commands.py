"""A model's known inputs, here called *commands*: the plans for them, and the range in which they were learnt."""

import numpy as np

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.channels import Role
from flumecast.model.inference.trail import Trail, read_at


class Commands:
    """Holds nothing of a run, so that streams share it.

    Attributes:
        columns: where they are among the sensing channels.
        channels: theirs, in that order.
    """

    def __init__(self, manifest: Manifest) -> None:
        sensing = manifest.sensing_channels
        self.columns: Ints = np.flatnonzero([channel.role is Role.INPUT for channel in sensing])
        self.channels = [sensing[column] for column in self.columns]
        self._rules = manifest.rules
        self._bridge = manifest.memory.bridge
        self._low, self._high = np.array([channel.range for channel in self.channels], float).T
        self._span = self._high - self._low

        # With a plan, a command's window ends at the time of the field, and not at that of the sample.
        plan = [manifest.channels[column] for column in manifest.columns(Role.PLAN)]
        self._plan_start = len(manifest.channels) - len(plan)
        self._plan_times = np.unique([0, *(channel.ahead for channel in plan)])
        self._window_times = manifest.lead - np.array(manifest.memory.lags)

    def split(self, samples: Floats) -> tuple[Floats, Floats | None]:
        """The samples without their plan, and the plan `(sample, planned channel)` if the model takes one."""
        if self._plan_start == samples.shape[1]:
            return samples, None
        return samples[:, : self._plan_start], samples[:, self._plan_start :]

    def follow_plan(self, windows: Floats, t: Floats, trail: Trail, plan: Floats) -> None:
        """Rewrite the commands in `windows` `(frame, lag, channel)`.

        What has happened comes from the `trail`, so a plan that was not carried out is forgotten.
        """
        past = self._window_times[self._window_times <= 0]
        happened, _ = read_at(trail.times, trail.rows, t[:, None] + np.append(0, past), self._bridge, self._rules)
        happened = happened[..., self.columns]
        knots = np.concatenate((happened[:, :1], plan.reshape(len(t), len(self.columns), -1).mT), 1)
        position = np.interp(self._window_times[self._window_times > 0], self._plan_times, range(knots.shape[1]))
        before = knots[:, np.floor(position).astype(int)]
        after = knots[:, np.ceil(position).astype(int)]
        planned = before + (position % 1)[:, None] * (after - before)
        windows[..., self.columns] = np.concatenate((planned, happened[:, 1:]), 1)

    def strays(self, windows: Floats) -> Bools:
        """`(frame, command)`: those outside their range anywhere in the window, which then holds them near it."""
        values = windows[..., self.columns]
        margin = self._rules.input_margin * self._span
        is_outside: Bools = ((values < self._low - margin) | (values > self._high + margin)).any(1)
        if is_outside.any():
            windows[..., self.columns] = values.clip(self._low - self._span, self._high + self._span)
        return is_outside
