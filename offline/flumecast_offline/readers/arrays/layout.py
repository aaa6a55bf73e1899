"""Which axis of an array is which: a letter for each, t, c, y, x, or - for an axis of length one."""

from itertools import permutations

from flumecast.errors import FlumecastError
from flumecast_offline.readers import roles
from flumecast_offline.readers.arrays.coordinates import MeshLine, mesh_line
from flumecast_offline.readers.containers.store import ArrayStore, Variable
from flumecast_offline.readers.errors import NotAField

_COMPONENT_DIMENSIONS = ("c", "comp", "component", "components")


def given_axes(field: Variable, axes: str) -> str:
    """The user's `axes`, which may leave out those of length one."""
    if len(axes) == len(field.shape):
        return axes
    if len(axes) != len(field.extent):
        raise FlumecastError(f"`axes={axes!r}` does not fit an array of shape {field.shape}.")
    return _with_short_axes(axes, field)


def possible_axes(field: Variable, coordinates: dict[str, Variable], store: ArrayStore, packed: bool) -> list[str]:
    """The orders that fit the names and lengths of the axes, the likeliest first. There is at least one.

    `packed` says that the components may lie along one axis.
    """
    lines = {role: mesh_line(coordinates[role]) for role in "xy" if role in coordinates}
    dims = field.dims or ("",) * len(field.shape)
    stated = [_stated_letter(dim, coordinates) for dim, length in zip(dims, field.shape, strict=True) if length != 1]
    orders = [
        order
        for order in _usual_orders(store, packed)
        if _fits_names(order, stated) and _fits_lengths(order, field.extent, lines)
    ]
    if "t" in coordinates:
        frames = coordinates["t"].size
        orders = [order for order in orders if "t" in order and field.extent[order.index("t")] == frames] or orders
    if not orders:
        grid = " and ".join(f"{len(line.values)} values of {role}" for role, line in lines.items())
        raise NotAField(
            f"An array of shape {field.shape} is no series of plane fields{f' on {grid}' if grid else ''}. "
            "Name the field with `variables=`, its coordinates with `coordinates=`, or its axes with `axes=`."
        )
    return [_with_short_axes(order, field) for order in orders]


def component_axes(component: Variable, field: Variable, axes: str) -> str:
    """The axes of another component of `field`, whose named dimensions may be in another order."""
    if all(field.dims) and component.dims != field.dims and sorted(component.dims) == sorted(field.dims):
        return "".join(axes[field.dims.index(dim)] for dim in component.dims)
    return axes


def flag_axes(flag: Variable, field: Variable, axes: str) -> str | None:
    """The axes of a flag that goes with `field`, for each frame or for all; None if it has another shape."""
    for letters in ("tyx", "yx"):
        lengths = {
            letter: length
            for letter, length in zip(axes, field.shape, strict=True)
            if letter in letters and length != 1
        }
        if flag.extent == tuple(lengths.values()):
            return _with_short_axes("".join(lengths), flag)
    return None


def _with_short_axes(order: str, variable: Variable) -> str:
    letters = iter(order)
    return "".join("-" if length == 1 else next(letters) for length in variable.shape)


def _usual_orders(store: ArrayStore, packed: bool) -> list[str]:
    """Every order, the more customary first."""
    orders = []
    if store.attrs.get("x_first"):
        orders += ["xy", "txy"]
    if packed:
        orders += ["yxc", "cyx", "xyc", "cxy"]
    if store.matlab:
        orders += ["yxt", "xyt"]
    orders += ["yx", "xy", "tyx", "txy", "yxt", "xyt", "ytx", "xty"]
    if packed and store.matlab:
        orders += ["yxtc", "yxct"]
    if packed:
        orders += ["tcyx", "tyxc", "ctyx", *map("".join, permutations("tcyx"))]
    return list(dict.fromkeys(orders))


def _stated_letter(dim: str, coordinates: dict[str, Variable]) -> str | None:
    """What a dimension's name says that it is: by a coordinate along it, or else by its spelling."""
    if dim.lower() in _COMPONENT_DIMENSIONS:
        return "c"
    for role in "txy":
        if dim and role in coordinates and coordinates[role].dims == (dim,):
            return role
    return next((role for role in "txy" if roles.fits(dim, role)), None)


def _fits_names(order: str, stated: list[str | None]) -> bool:
    return len(order) == len(stated) and all(name in (None, letter) for letter, name in zip(order, stated, strict=True))


def _fits_lengths(order: str, extent: tuple[int, ...], lines: dict[str, MeshLine]) -> bool:
    lengths = dict(zip(order, extent, strict=True))
    plane = [letter for letter in order if letter in "xy"]
    for role, line in lines.items():
        if len(line.values) != lengths[role]:
            return False
        if len(line.mesh_shape) == 2 and plane[line.along] != role:
            return False
        if len(line.mesh_shape) == len(order) and order[line.along] != role:
            return False
    return "c" not in lengths or lengths["c"] in (2, 3)
