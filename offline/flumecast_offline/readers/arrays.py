"""Finds the field among a file's arrays, and reads it on demand."""

import threading

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.labels import SECONDS_IN
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import flags, roles
from flumecast_offline.readers.layout import find_axes, follow_axes, mesh_axis
from flumecast_offline.readers.variable import Frames, Store, Variable

_PACKED = ("velocity", "vel", "uv", "uvw", "u")
_RATES = ("rate", "fps", "fs", "frame_rate", "framerate", "sample_rate", "sampling_rate", "sampling_frequency")


def read_store(name: str, store: Store, options: ReadOptions) -> Recording:
    variables = store.variables
    labels = _field_labels(variables, options)
    first = variables[next(iter(labels.values()))]
    if len({variables[label].shape for label in labels.values()}) > 1:
        shapes = ", ".join(f"{label} {variables[label].shape}" for label in labels.values())
        raise FlumecastError(f"The components differ in shape: {shapes}. Name those that belong with --variables.")
    coordinates = _coordinates(variables, labels, options)
    axes, assumed = find_axes(first, coordinates, len(labels) == 1, store, options)
    readers = [Frames(variables[label], _own_order(variables[label], first, axes)) for label in labels.values()]
    names = tuple("uvw"[: readers[0].components]) if "c" in axes else tuple(labels)
    if len(names) != sum(reader.components for reader in readers):
        raise FlumecastError(f"The component axis of {first.shape} must have 1 to 3 entries, in a single variable.")
    if len(names) == 1 and "t" not in axes and not options.variables and "time" not in first.dims:
        raise roles.NotAField(f"It holds one array of shape {first.shape}, which is no vector field.")

    if "c" in axes and first.data.dtype.kind in "ub" and not options.axes:
        raise roles.NotAField("It holds an image, not vectors.")
    if "t" in axes and not options.axes and _is_depth(first, axes.index("t"), variables, coordinates):
        raise roles.NotAField("It holds a volume. Export one plane, or give --axes if z is really time.")

    (y, y_flip), (x, x_flip) = (_ascending(a, coordinates.get(a), first.shape[axes.index(a)]) for a in "yx")
    y_down = store.attrs.get("y_direction", "")
    grid = Grid(
        components=names,
        x=tuple(x),
        y=tuple(y),
        units=tuple(reader.variable.unit for reader in readers for _ in range(reader.components)),
        length_unit=coordinates["x"].unit if "x" in coordinates else "",
        y_down=y_down == "down" or (y_down == "as rows" and y_flip.step is None),
    )
    masks: list[tuple[Frames, flags.Rule]] = []
    lock = threading.Lock()

    def block(frames: list[Frames], start: int, stop: int) -> Floats:
        out = np.empty((stop - start, sum(f.components for f in frames), len(y), len(x)), np.float32)
        for index, reader in enumerate(frames):
            reader.read_into(out[:, index : index + reader.components], start, (y_flip, x_flip))
        return out

    def read(start: int, stop: int) -> Floats:
        start, stop, _ = slice(start, stop).indices(readers[0].count)
        stop = max(start, stop)
        with lock:
            try:
                out = block(readers, start, stop)
                for reader, invalid in masks:
                    np.copyto(out, np.nan, where=invalid(block([reader], start, stop)))
            except (OSError, RuntimeError) as error:
                raise FlumecastError(f"{name} is damaged within frames {start} to {stop - 1}: {error}") from error
        return out

    notes = [f"Axes taken as {axes.replace('-', '')} for shape {first.extent}; --axes sets another order."] * assumed
    if not {"x", "y"} <= set(coordinates):
        notes.append("No coordinates: x and y count grid points. --length-scale and --length-unit set a spacing.")
    for label, variable in variables.items():
        if flags.is_flag(label) and label not in labels.values() and (own := follow_axes(variable, first, axes)):
            reader = Frames(variable, own)
            sample = block([reader], 0, 1)[0, 0]
            masks.append((reader, flags.rule(label, sample, block(readers, 0, 1)[0], options.flags)))
    times, unit = _times(coordinates.get("t"), store, readers[0].count)
    return Recording(name, grid, times, unit, read, tuple(notes))


def _field_labels(variables: dict[str, Variable], options: ReadOptions) -> dict[str, str]:
    planes = {label: v for label, v in variables.items() if len(v.extent) >= 2}
    # A series is the field; a single plane of a like name is its mean.
    series = [label for label, v in planes.items() if len(v.extent) > 2]
    if options.variables:
        return roles.components(planes, options)
    if found := roles.components(series, options) or roles.components(planes, options):
        return found
    others = [
        label
        for label in planes
        if not flags.is_flag(label)
        and label not in options.coordinates
        and not any(roles.find(a, [label]) for a in "xyz")
    ]
    others = [label for label in others if label in series] or others
    for choice in ([label for label in others if roles.leaf(label).lower() in _PACKED], others):
        if len(choice) == 1:
            return {roles.leaf(choice[0]): choice[0]}
    held = roles.listing([f"{label} {v.extent}" for label, v in (planes or variables).items()])
    raise roles.NotAField(f"It has no arrays known as u and v. Name them with --variables; its arrays: {held}.")


def _coordinates(variables: dict[str, Variable], labels: dict[str, str], options: ReadOptions) -> dict[str, Variable]:
    label = next(iter(labels.values()))
    others = {name: v for name, v in variables.items() if name not in labels.values()}
    beside = [name for name in others if name.rpartition("/")[0] == label.rpartition("/")[0]]
    near = beside if roles.find("x", beside) and not options.coordinates else others
    x, y = roles.plane(near, options, lambda name: bool(others[name].extent))
    t = roles.coordinate("t", near, options) or roles.find("t", others)
    found = {role: name for role, name in zip("xyt", (x, y, t), strict=True) if name}
    # Dimensions with names of their own, such as (step, r, s), have coordinates under those names.
    for role, dim in zip("xyt", variables[label].dims[::-1], strict=False):
        if role not in found and dim in others and dim not in found.values() and others[dim].shape[0] > 3:
            found[role] = dim
    usable = {"x": (1, 2, 3), "y": (1, 2, 3), "t": (0, 1)}  # numbers of axes
    return {role: others[name] for role, name in found.items() if len(others[name].extent) in usable[role]}


def _is_depth(field: Variable, axis: int, variables: dict[str, Variable], coordinates: dict[str, Variable]) -> bool:
    if any(field.dims):
        return field.dims[axis].lower() in ("z", "nz", "depth")
    z = variables.get(roles.find("z", variables) or "")
    is_spare = z is not None and "t" not in coordinates and all(z is not used for used in coordinates.values())
    return bool(z and is_spare and z.extent in ((field.shape[axis],), field.extent) and np.ptp(z.values()) > 0)


def _own_order(variable: Variable, first: Variable, axes: str) -> str:
    if all(first.dims) and variable.dims != first.dims and sorted(variable.dims) == sorted(first.dims):
        return "".join(axes[first.dims.index(dim)] for dim in variable.dims)
    return axes


def _ascending(role: str, coordinate: Variable | None, length: int) -> tuple[Floats, slice]:
    if coordinate is None:
        return np.arange(float(length)), slice(None)
    line = mesh_axis(coordinate)[0]
    if len(line) != length:
        raise FlumecastError(f"{role} has {len(line)} values, but the field has {length} along it. Check --axes.")
    flip = slice(None, None, -1) if line[0] > line[-1] else slice(None)
    if not (np.diff(line[flip]) > 0).all():
        raise FlumecastError(f"The values of {role} neither rise nor fall steadily. Name others with --coordinates.")
    return line[flip], flip


def _times(coordinate: Variable | None, store: Store, count: int) -> tuple[Floats, str | None]:
    if coordinate is not None and np.prod(coordinate.shape) == count:
        times = coordinate.values().ravel()
        unit = coordinate.unit.partition(" since ")[0]
        if SECONDS_IN.get(unit.lower(), 2) <= 1:
            return times * SECONDS_IN[unit.lower()], "s"
        counted = unit in ("frame", "frames") or (not unit and coordinate.data.dtype.kind in "iu")
        return times, None if counted else unit
    for name, rate in store.attrs.items():
        if name.lower() in _RATES and isinstance(rate, float | int | np.number) and rate > 0 and count > 1:
            return np.arange(count) / float(rate), "s"
    return np.arange(float(count)), None
