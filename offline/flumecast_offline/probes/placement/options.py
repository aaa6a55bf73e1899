"""What a user can say about how many probes there are, and where they may go."""

from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from flumecast.errors import listing
from flumecast.frozen import Frozen
from flumecast_offline.data.regions import Region
from flumecast_offline.probes.kinds.options import Kind
from flumecast_offline.probes.options import MOST_CHANNELS, SignalOptions

PlacementName = Literal["auto", "qdeim", "deim", "qr", "random"]


class Installed(Frozen):
    """A probe that is already in the rig. `(x, y)` or `(x, y, angle)` will do for one."""

    x: float
    y: float
    components: tuple[str, ...] = ()  # by default, those that `measure` names
    angle: float | None = None
    name: str | None = None
    kind: str | None = None  # which of the recipe's instruments it is, if there are several

    @model_validator(mode="before")
    @classmethod
    def _from_numbers(cls, given: Any) -> Any:
        if isinstance(given, list | tuple) and len(given) in (2, 3):
            return dict(zip(("x", "y", "angle"), given, strict=False))
        return given


class Rig(Frozen):
    """Hard constraints on where probes go."""

    allow: tuple[Region, ...] = ()
    forbid: tuple[Region, ...] = ()
    spacing: NonNegativeFloat = 0
    installed: tuple[Installed, ...] = ()
    cost: Path | None = None
    budget: PositiveFloat | None = None
    focus: tuple[Region, ...] = ()
    measure: tuple[str, ...] = ()

    @field_validator("allow", "forbid", "focus", "installed", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        """Bare numbers are one box or one probe."""
        is_one = isinstance(given, list | tuple) and given and all(isinstance(item, Real) for item in given)
        return [given] if is_one else given


class PlacementOptions(SignalOptions):
    channels: int | None = Field(None, ge=0, le=MOST_CHANNELS)  # single numbers to place
    probes: int | None = Field(None, ge=0, le=MOST_CHANNELS)  # or points that each measure every component
    placement: PlacementName = "auto"
    aim: tuple[str, ...] = ()  # the outputs that the probes are placed for, instead of the field
    rig: Rig = Rig()

    @model_validator(mode="after")
    def _can_be_placed(self) -> Self:
        if self.channels is not None and self.probes is not None:
            raise ValueError("give `channels=` or `probes=`, not both")
        if self.rig.budget and not self.rig.cost:
            raise ValueError("`budget=` needs a `cost=` map")
        if self.rig.focus and self.places_probes and self.placement != "auto":
            raise ValueError(f'{self.placement} cannot weigh a `focus=` region: use `placement="auto"`')
        if self.aim and (self.placement != "auto" or self.rig.focus):
            raise ValueError('`aim=` needs `placement="auto"`, and no `focus=`')
        return self

    @model_validator(mode="after")
    def _kinds_are_known(self) -> Self:
        labels = [kind.label for kind in self.kinds]
        for probe in self.rig.installed:
            if probe.kind not in labels and (probe.kind or len(labels) > 1):
                raise ValueError(
                    f"the installed probe at ({probe.x:g}, {probe.y:g}) needs a kind out of {listing(labels)}"
                    + (f", not {probe.kind}" if probe.kind else "")
                )
        if self.probe_rate is None:
            # It does not count as given, so a recipe that is made from this one works it out afresh.
            rates = [kind.own_rate for kind, _ in self.kinds_in_use if kind.own_rate]
            object.__setattr__(self, "probe_rate", max(rates, default=None))
        return self

    @property
    def counts(self) -> list[int]:
        """How many of each kind are placed. `probes` or `channels` is shared among them as their own counts are."""
        stated = [kind.probes or 0 for kind in self.instruments] or [0]
        total = self.probes if self.channels is None else self.channels
        if total is None:
            return stated
        shares = stated if any(stated) else [1] * len(stated)
        counts = [0] * len(shares)
        for _ in range(total):  # Sainte-Laguë's rule, by which no kind loses a probe as the total grows
            counts[max(range(len(shares)), key=lambda kind: shares[kind] / (2 * counts[kind] + 1))] += 1
        return counts

    @property
    def kinds_in_use(self) -> list[tuple[Kind, int]]:
        """Those that are placed or installed, each with how many are placed."""
        kinds = self.kinds
        installed = {probe.kind or kinds[0].label for probe in self.rig.installed}
        return [(kind, n) for kind, n in zip(kinds, self.counts, strict=True) if n or kind.label in installed]

    @property
    def places_probes(self) -> bool:
        """Whether any new ones are asked for."""
        return any(self.counts)

    @property
    def has_logged_instruments(self) -> bool:
        """Beside placed or installed probes, a log gives only inputs and outputs."""
        return bool(self.probe_logs) and not (self.places_probes or self.rig.installed)

    @property
    def placement_needs_one_basis(self) -> bool:
        """Whether it reads one set of modes, and so cannot serve several conditions."""
        return self.placement not in ("auto", "random")
