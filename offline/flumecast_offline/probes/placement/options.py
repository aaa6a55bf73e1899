"""What a user can say about how many probes there are, and where they may go."""

from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from flumecast.frozen import Frozen
from flumecast_offline.probes.options import MOST_CHANNELS, SignalOptions

PlacementName = Literal["auto", "qdeim", "deim", "qr", "random"]
Box = tuple[float, float, float, float]  # x0, x1, y0, y1
Polygon = Annotated[tuple[tuple[float, float], ...], Field(min_length=3)]
Region = Box | Polygon | Path  # a path names a mask, with one number a point


class Installed(Frozen):
    """A probe that is already in the rig. `(x, y)` or `(x, y, angle)` will do for one."""

    x: float
    y: float
    components: tuple[str, ...] = ()  # by default, those that `measure` names
    angle: float | None = None
    name: str | None = None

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
    rig: Rig = Rig()

    @model_validator(mode="after")
    def _can_be_placed(self) -> Self:
        if self.channels is not None and self.probes is not None:
            raise ValueError("give `channels=` or `probes=`, not both")
        if self.rig.budget and not self.rig.cost:
            raise ValueError("`budget=` needs a `cost=` map")
        if self.rig.focus and self.places_probes and self.placement != "auto":
            raise ValueError(f'{self.placement} cannot weigh a `focus=` region: use `placement="auto"`')
        return self

    @property
    def places_probes(self) -> bool:
        """Whether any new ones are asked for."""
        return bool(self.channels or self.probes)

    @property
    def placement_needs_one_basis(self) -> bool:
        """Whether it reads one set of modes, and so cannot serve several conditions."""
        return self.placement not in ("auto", "random")
