"""All that the numerics may know of where a field's values lie."""

from abc import abstractmethod
from math import prod
from operator import not_

from pydantic import Field

from flumecast.arrays import Bools, Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.frozen import Frozen


class Geometry(Frozen):
    """A field is `(component, *point_shape)`. A unit is "" where it is unknown.

    Flattened, a field has `size` *values*: every point of the first component, then every point of the next.
    """

    components: tuple[str, ...]
    units: tuple[str, ...]  # one a component
    length_unit: str = ""
    y_unit: str = Field("", exclude_if=not_)  # only where it is not `length_unit`
    y_down: bool = False  # y and v grow towards the bottom of the picture

    @property
    @abstractmethod
    def dimensions(self) -> tuple[str, ...]:
        """The names of the axes of `point_shape`."""

    @property
    @abstractmethod
    def point_shape(self) -> tuple[int, ...]:
        """The shape of one component."""

    @abstractmethod
    def coordinates(self) -> dict[str, tuple[str, Floats]]:
        """For labelled arrays and files: each coordinate's dimension and values, by its name."""

    @abstractmethod
    def positions(self) -> Floats:
        """Where each point is, `(point, axis)`: x, then y."""

    @abstractmethod
    def weights(self) -> Floats:
        """The area that each point stands for, `(point,)`."""

    @abstractmethod
    def stencil(self, places: Floats, fluid: Bools) -> tuple[Ints, Floats]:
        """Interpolation at `places` `(place, axis)`: points and their weights, both `(place, neighbour)`.

        Points outside `fluid` `(point,)` are left out, and a place with none left has NaN weights.
        A place outside the geometry is refused.
        """

    @abstractmethod
    def derivative(self, values: Floats, axis: str) -> Floats:
        """Of `values` `(..., *point_shape)` along the coordinate named `axis`. NaN marks solids."""

    @abstractmethod
    def describe_points(self) -> str:
        """A phrase such as "15 by 24 points"."""

    @abstractmethod
    def displacement(self, other: Geometry) -> str:
        """How the points of `other`, which has the same shape, lie elsewhere beyond rounding; "" if they do not."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one field."""
        return (len(self.components), *self.point_shape)

    @property
    def n_points(self) -> int:
        """The number of points, solids included."""
        return prod(self.point_shape)

    @property
    def size(self) -> int:
        """The number of values in one field."""
        return len(self.components) * self.n_points

    @property
    def axes(self) -> tuple[str, ...]:
        """The names of the coordinates, in the order of `positions`."""
        return tuple(sorted(self.coordinates()))

    def coordinate_unit(self, axis: str) -> str:
        """Of the coordinate of this name. Models from before `y_unit` know only that of x."""
        if axis != "y":
            return self.length_unit
        return self.y_unit or self.length_unit.replace("degrees_east", "degrees_north")

    def component_index(self, name: str) -> int:
        """The place of a component in a field."""
        if name not in self.components:
            raise FlumecastError(f"There is no component {name!r}; the field has {', '.join(self.components)}.")
        return self.components.index(name)

    def describe(self) -> str:
        """A phrase such as "u, v on 15 by 24 points"."""
        return f"{', '.join(self.components)} on {self.describe_points()}"

    def difference(self, other: Geometry) -> str:
        """Why fields of the two cannot be compared; "" if they can."""
        if self.components != other.components or self.shape != other.shape:
            return f"one has {self.describe()}, the other {other.describe()}"
        if displacement := self.displacement(other):
            return displacement
        for unit, other_unit in zip(self.units, other.units, strict=True):
            if unit and other_unit and unit != other_unit:
                return f"one is in {unit}, the other in {other_unit}"
        return "y points down in only one" if self.y_down != other.y_down else ""
