"""Which of a model's conditions the flow is in, and working on each frame under its own."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from flumecast.arrays import Bools, Floats, Ints
from flumecast.model.bundle.manifest import Manifest
from flumecast.model.inference.condition import Condition
from flumecast.model.inference.trail import RunningSum
from flumecast.model.streaming.parameter import UNSETTLED

TIED_DIGITS = 6  # without data all conditions are alike, and rounding in the sums must not pick one


class Recogniser:
    """Names the recorded condition that was likeliest of late, unless a parameter has settled on another."""

    def __init__(self, manifest: Manifest, conditions: Sequence[Condition]) -> None:
        self._conditions = conditions
        self._recorded = conditions[: manifest.parameter.n_recorded] if manifest.parameter else conditions
        span = manifest.rules.recognition * manifest.memory.settle
        self._surprise = RunningSum((len(self._recorded),), span, 1 / manifest.rate)

    def recognise(
        self, t: Floats, readings: Floats, absent: Bools, settled: Ints | None
    ) -> tuple[Ints, Floats, Floats]:
        """Each frame's condition, and what `Condition.standardise` gives under it."""
        if len(self._conditions) == 1:
            return np.zeros(len(t), np.uint8), *self._conditions[0].standardise(readings, absent)
        inputs, added_variance = zip(*(each.standardise(readings, absent) for each in self._recorded), strict=True)
        surprise = [each.surprise(inputs[index], absent) for index, each in enumerate(self._recorded)]
        likeliest = self._surprise.add(t, np.column_stack(surprise)).round(TIED_DIGITS).argmin(1)
        if settled is not None and (settled != UNSETTLED).any():
            condition = np.where(settled == UNSETTLED, likeliest, settled).astype(np.uint8)
            return condition, *under_each_condition(
                self._conditions, condition, Condition.standardise, readings, absent
            )
        chosen = likeliest, np.arange(len(t))
        return likeliest.astype(np.uint8), np.stack(inputs)[chosen], np.stack(added_variance)[chosen]


def under_each_condition[Arrays: tuple[NDArray[Any], ...]](
    conditions: Sequence[Condition],
    recognised: Ints,
    work: Callable[..., Arrays],
    *columns: Floats | Bools,
) -> Arrays:
    """`work(condition, *rows)` on each frame's row of each column, under the condition `recognised` for it."""
    if len(conditions) == 1:
        return work(conditions[0], *columns)
    results = [
        work(conditions[index], *(column[recognised == index] for column in columns)) for index in np.unique(recognised)
    ]
    original_order = recognised.argsort(kind="stable").argsort()
    return cast(Arrays, tuple(np.concatenate(parts)[original_order] for parts in zip(*results, strict=True)))
