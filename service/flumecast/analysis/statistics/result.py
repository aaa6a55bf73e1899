"""Statistics as they are handed out: each with its confidence interval, as layers and single numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from flumecast.analysis.cropping import CroppedGrid
from flumecast.analysis.labelled import Fact, quantity
from flumecast.analysis.views import LayerStack
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Geometry

CI = "_ci"  # after a statistic's name, for half the width of its 95% confidence interval
SHARE = "resolved_share"


class Statistic(NamedTuple):
    """`(point,)` for a field, or one number. The two doubts are halves of 95% intervals."""

    unit: str
    values: Floats
    of_sampling: Floats  # since the interval is finite
    of_training: Floats  # since the unresolved part comes from a finite recording

    @property
    def half_width(self) -> Floats:
        """Of the whole confidence interval."""
        return np.asarray(np.hypot(self.of_sampling, self.of_training))

    def root(self, unit: str) -> Statistic:
        """The r.m.s. of a variance."""
        rms = np.sqrt(self.values)

        def narrowed(doubt: Floats) -> Floats:
            # The slope of the root, which stays finite where nothing moves.
            return np.asarray((np.sqrt(self.values + doubt) - np.sqrt(np.maximum(self.values - doubt, 0))) / 2)

        return Statistic(unit, rms, narrowed(self.of_sampling), narrowed(self.of_training))


class StatisticSet(NamedTuple):
    """By name: statistics, and the shares of their variance that were resolved."""

    statistics: Mapping[str, Statistic]
    shares: Mapping[str, Floats]

    def flat(self) -> dict[str, tuple[str, Floats]]:
        """Each one's unit and values: the statistics, then the shares, then the confidence intervals."""
        return (
            {name: (each.unit, each.values) for name, each in self.statistics.items()}
            | {name: ("", share) for name, share in self.shares.items()}
            | {name + CI: (each.unit, each.half_width) for name, each in self.statistics.items()}
        )


@dataclass(frozen=True)
class Statistics:
    """Of an interval, or the difference between two."""

    geometry: Geometry
    fields: StatisticSet
    outputs: StatisticSet
    facts: Mapping[str, Fact]

    def require_frames(self) -> Self:
        """Itself, unless it is all NaN for want of frames."""
        for side in ("", "other_"):
            if self.facts.get(f"{side}frames") == 0:
                untrusted = self.facts[f"{side}untrusted_frames"]
                where = f", and no other is {self.facts['where']}" if "where" in self.facts else ""
                cause = f"{untrusted:,} are out of range or have no data{where}"
                raise FlumecastError(f"No frame of {self.facts[f'{side}run']!r} in that interval can be used: {cause}.")
        return self

    def variances(self) -> tuple[Floats, Floats]:
        """`(point,)`, of all components together: the whole, and its resolved part."""
        whole = [self.fields.statistics[f"rms_{name}"].values ** 2 for name in self.geometry.components]
        shares = [self.fields.shares[f"{SHARE}_{name}"] for name in self.geometry.components]
        return np.sum(whole, 0), np.sum(whole * np.nan_to_num(shares), 0)

    def stack(self, cropped: CroppedGrid, layers: str | None = None) -> LayerStack:
        """The `layers`, which have commas between them; by default all."""
        offered = self.fields.flat()
        names = [name.strip() for name in layers.split(",")] if layers else list(offered)
        if unknown := set(names) - offered.keys():
            raise FlumecastError(f"There is no layer {min(unknown)!r}; there are {', '.join(offered)}.")
        chosen = {name: offered[name] for name in names}
        return LayerStack(
            grid=cropped.holding({name: unit for name, (unit, _) in chosen.items()}),
            values=cropped.stack([values.reshape(self.geometry.point_shape) for _, values in chosen.values()]),
            facts=self.facts,
            quantities={name: quantity(value, unit) for name, (unit, value) in self.outputs.flat().items()},
        )


def share_of(part: Floats, whole: Floats) -> Floats:
    """NaN where nothing moves."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))
