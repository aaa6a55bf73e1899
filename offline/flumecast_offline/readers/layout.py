"""Which axis of an array is which."""

from itertools import permutations

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast_offline.readers import roles
from flumecast_offline.readers.variable import Store, Variable


def mesh_axis(variable: Variable) -> tuple[Floats, tuple[int, ...], int | None]:
    """A coordinate's values, the shape of its mesh and the axis along which it runs (None if it is a plain list)."""
    values = variable.values().squeeze()
    if values.ndim < 2:
        return np.atleast_1d(values), (), None
    if variable.dims[:1] == ("time",) and variable.shape[0] > 1:  # repeated for each frame
        if changed := [n for n, frame in enumerate(values) if not np.allclose(frame, values[0], equal_nan=True)]:
            raise FlumecastError(f"The grid changes at frame {changed[0]}. A recording needs one grid.")
        return mesh_axis(Variable(values[0]))
    spans = [np.nan_to_num(np.fmax.reduce(values, a) - np.fmin.reduce(values, a)).max() for a in range(values.ndim)]
    along = int(np.argmax(spans))
    line = np.fmax.reduce(np.moveaxis(values, along, 0).reshape(values.shape[along], -1), 1)
    if sorted(spans)[-2] > 0.25 * spans[along] / (len(line) - 1):
        raise FlumecastError("The mesh is rotated or curved. Export the field on a rectangular grid.")
    return line, values.shape, along


def find_axes(
    field: Variable, coordinates: dict[str, Variable], packed: bool, store: Store, options: ReadOptions
) -> tuple[str, bool]:
    """A letter for each axis of `field` (- for length one), and whether convention alone settled the order.

    `packed` says that the components may lie along one axis.
    """
    long = [axis for axis, length in enumerate(field.shape) if length != 1]

    def spread(letters: str) -> str:
        return "".join(letters[long.index(axis)] if axis in long else "-" for axis in range(len(field.shape)))

    if options.axes:
        if len(options.axes) not in (len(long), len(field.shape)):
            raise FlumecastError(f"--axes {options.axes} does not fit an array of shape {field.shape}.")
        return (options.axes if len(options.axes) == len(field.shape) else spread(options.axes)), False
    lengths = [field.shape[axis] for axis in long]
    dims = [field.dims[axis] if field.dims else "" for axis in long]
    meshes = {role: mesh_axis(coordinates[role]) for role in "xy" if role in coordinates}

    def fits(letters: str) -> bool:
        size = dict(zip(letters, lengths, strict=True))
        plane = [letter for letter in letters if letter in "xy"]
        for letter, dim in zip(letters, dims, strict=True):
            stated = [r for r in "txy" if dim and r in coordinates and coordinates[r].dims == (dim,)]
            stated = stated or [r for r in "txy" if roles.find(r, [dim])]
            stated = ["c"] if dim.lower() in ("c", "comp", "component", "components") else stated
            if stated and letter != stated[0]:
                return False
        for role, (line, shape, along) in meshes.items():
            if len(line) != size[role] or (len(shape) == 2 and plane[along or 0] != role):
                return False
            if len(shape) == len(letters) and letters[along or 0] != role:
                return False
        return size.get("c", 2) in (2, 3)

    matlab = store.matlab
    usual = ["xy", "txy"] if store.attrs.get("x_first") else []
    usual += ["yxc", "cyx", "xyc", "cxy"] if packed else []
    usual += ["yx", "xy", *(["yxt", "xyt", "tyx", "txy"] if matlab else ["tyx", "txy", "yxt", "xyt"]), "ytx", "xty"]
    if packed:
        usual += ["yxtc", "yxct"] if matlab else []
        usual += ["tcyx", "tyxc", "ctyx", *map("".join, permutations("tcyx"))]
    fitting = list(dict.fromkeys(letters for letters in usual if len(letters) == len(long) and fits(letters)))
    if "t" in coordinates:
        count = int(np.prod(coordinates["t"].shape))
        fitting = [a for a in fitting if "t" in a and lengths[a.index("t")] == count] or fitting
    if not fitting:
        grid = " and ".join(f"{len(line)} values of {role}" for role, (line, _, _) in meshes.items())
        raise roles.NotAField(
            f"An array of shape {field.shape} is no series of plane fields{f' on {grid}' if grid else ''}. "
            "Name the field with --variables, its coordinates with --coordinates, or its axes with --axes."
        )
    return spread(fitting[0]), len(fitting) > 1


def follow_axes(variable: Variable, field: Variable, axes: str) -> str | None:
    """The axes of a flag that goes with `field`, for each frame or for all; None if it has another shape."""
    for without in ("-c", "-ct"):
        kept = [(a, n) for a, n in zip(axes, field.shape, strict=True) if a not in without and n != 1]
        if variable.extent == tuple(n for _, n in kept):
            letters = iter(a for a, _ in kept)
            return "".join("-" if length == 1 else next(letters) for length in variable.shape)
    return None
