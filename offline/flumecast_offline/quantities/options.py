"""What a user can say about an output."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from flumecast.frozen import Frozen
from flumecast_offline.data.regions import Region

MOST_OUTPUTS = 64  # a balance gives six, and a row of regions a few dozen

Quantity = Literal["column", "mean", "flux", "circulation", "energy", "reverse_area", "function"]
Line = Annotated[tuple[tuple[float, float], ...], Field(min_length=2)]
# The keys that each quantity needs, and those that it may have besides.
_NEEDED: dict[Quantity, set[str]] = {"flux": {"line"}, "circulation": {"region"}, "function": {"function"}}
_OPTIONAL: dict[Quantity, set[str]] = {
    "column": {"column", "unit", "speed_power"},
    "mean": {"region", "component"},
    "energy": {"region"},
    "reverse_area": {"region", "component"},
    "function": {"file", "unit", "speed_power"},
}


class OutputDefinition(Frozen):
    """One `[[outputs]]` table of a recipe. docs/control.md describes each quantity."""

    name: str
    quantity: Quantity
    region: Region | None = None  # by default, the whole field
    line: Line | None = None
    component: str | None = None  # by default, the first
    column: str | None = None  # of the probe log; by default, the one of this name
    function: Callable[[Any], float] | str | None = None  # or its name in `file`
    file: Path | None = None
    unit: str | None = None
    speed_power: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_implied_quantity(cls, given: Any) -> Any:
        if isinstance(given, dict) and "quantity" not in given:
            for implied in given.keys() & {"function", "column"}:
                return given | {"quantity": implied}
        return given

    @model_validator(mode="after")
    def _has_its_keys(self) -> Self:
        given = {key for key, value in self if value is not None} - {"name", "quantity"}
        needed = _NEEDED.get(self.quantity, set())
        if lacking := needed - given:
            raise ValueError(f"the {self.quantity} {self.name} needs a {min(lacking)}")
        if spare := given - needed - _OPTIONAL.get(self.quantity, set()):
            raise ValueError(f"the {self.quantity} {self.name} takes no {min(spare)}")
        if isinstance(self.function, str) != (self.file is not None):
            raise ValueError(f"{self.name} needs a function, or a function's name together with its file")
        if self.quantity == "circulation" and isinstance(self.region, Path):
            raise ValueError(f"the circulation {self.name} goes round a box or a polygon, not a mask")
        return self

    @property
    def is_logged(self) -> bool:
        """Whether its true values come from the probe log, and not from the frames."""
        return self.quantity == "column"
