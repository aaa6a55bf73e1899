"""From a store of arrays to a recording."""

from dataclasses import dataclass

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.model import Grid
from flumecast_offline.data.recording import Recording
from flumecast_offline.readers import flags, roles
from flumecast_offline.readers.arrays import layout
from flumecast_offline.readers.arrays.conventions import normalise
from flumecast_offline.readers.arrays.coordinates import ascending, stored_epoch, stored_times
from flumecast_offline.readers.arrays.frames import FieldReader, Flips, FrameReader, read_frames
from flumecast_offline.readers.arrays.point_lists import as_columns
from flumecast_offline.readers.arrays.selection import MOST_COMPONENTS, field_labels, find_coordinates
from flumecast_offline.readers.columns.reading import HeaderFacts, read_columns
from flumecast_offline.readers.containers.store import ArrayStore, Variable
from flumecast_offline.readers.errors import NotAField

_DEPTH_DIMENSIONS = ("z", "nz", "depth")


@dataclass(frozen=True)
class _StoredField:
    """Where in a store the field is, and how it is laid out."""

    labels: dict[str, str]  # of its arrays, by component
    first: Variable  # the first of those arrays
    coordinates: dict[str, Variable]  # by "x", "y" and "t"
    axes: str  # of `first`
    axes_are_assumed: bool  # other orders fit too, and custom alone chose

    def length(self, letter: str) -> int:
        return self.first.shape[self.axes.index(letter)]


def read_store(name: str, store: ArrayStore, options: ReadOptions) -> Recording:
    """The field among the arrays of `store`. If it lies on a grid, its frames are read only on demand."""
    store = normalise(store)
    if columns := as_columns(store, options):
        return read_columns(name, columns, HeaderFacts(), options)
    field = _locate(store, options)
    components = _component_names(field)
    if not options.variables:
        _require_more_than_a_plane(field, components)
    if not options.axes:
        _refuse_images_and_volumes(field, store)

    y, y_flip = ascending("y", field.coordinates.get("y"), field.length("y"))
    x, x_flip = ascending("x", field.coordinates.get("x"), field.length("x"))
    flips = (y_flip, x_flip)
    arrays = [store.variables[label] for label in field.labels.values()]
    readers = [FrameReader(array, layout.component_axes(array, field.first, field.axes), flips) for array in arrays]
    y_direction = store.attrs.get("y_direction", "")
    x_unit, y_unit = (field.coordinates[axis].unit if axis in field.coordinates else "" for axis in "xy")
    grid = Grid(
        components=components,
        x=tuple(x),
        y=tuple(y),
        units=tuple(reader.variable.unit for reader in readers for _ in range(reader.components)),
        length_unit=x_unit,
        y_unit="" if y_unit == x_unit else y_unit,
        y_down=y_direction == "down" or (y_direction == "as rows" and y_flip == slice(None)),
    )
    reader = FieldReader(name, readers, _flag_readers(store, field, readers, flips, options))
    times, time_unit = stored_times(field.coordinates.get("t"), store.attrs, readers[0].frames)
    return Recording(
        name, grid, times, time_unit, reader.read, _notes(field), epoch=stored_epoch(field.coordinates.get("t"))
    )


def _locate(store: ArrayStore, options: ReadOptions) -> _StoredField:
    labels = field_labels(store.variables, options)
    arrays = {label: store.variables[label] for label in labels.values()}
    if len({array.shape for array in arrays.values()}) > 1:
        shapes = ", ".join(f"{label} {array.shape}" for label, array in arrays.items())
        raise FlumecastError(f"The components differ in shape: {shapes}. Name those that belong with `variables=`.")
    first = next(iter(arrays.values()))
    coordinates = find_coordinates(store.variables, list(arrays), options)
    if options.axes:
        orders = [layout.given_axes(first, options.axes)]
    else:
        orders = layout.possible_axes(first, coordinates, store, packed=len(labels) == 1)
    return _StoredField(labels, first, coordinates, axes=orders[0], axes_are_assumed=len(orders) > 1)


def _component_names(field: _StoredField) -> tuple[str, ...]:
    if "c" not in field.axes:
        return tuple(field.labels)
    if len(field.labels) > 1 or field.length("c") > MOST_COMPONENTS:
        raise FlumecastError(
            f"The component axis of {field.first.shape} must have 1 to {MOST_COMPONENTS} entries, in a single variable."
        )
    return tuple("uvw"[: field.length("c")])


def _require_more_than_a_plane(field: _StoredField, components: tuple[str, ...]) -> None:
    if len(components) == 1 and "t" not in field.axes and "time" not in field.first.dims:
        raise NotAField(f"It holds one array of shape {field.first.shape}, which is no vector field.")


def _refuse_images_and_volumes(field: _StoredField, store: ArrayStore) -> None:
    if "c" in field.axes and field.first.data.dtype.kind in "ub":
        raise NotAField("It holds an image, not vectors.")
    if "t" in field.axes and _time_is_really_depth(field, store):
        raise NotAField("It holds a volume. Export one plane, or give `axes=` if z is really time.")


def _time_is_really_depth(field: _StoredField, store: ArrayStore) -> bool:
    if any(field.first.dims):
        return field.first.dims[field.axes.index("t")].lower() in _DEPTH_DIMENSIONS
    z = store.variables.get(roles.find("z", store.variables) or "")
    if z is None or "t" in field.coordinates or any(z is used for used in field.coordinates.values()):
        return False
    return z.extent in ((field.length("t"),), field.first.extent) and bool(np.ptp(z.values()) > 0)


def _flag_readers(
    store: ArrayStore, field: _StoredField, components: list[FrameReader], flips: Flips, options: ReadOptions
) -> list[tuple[FrameReader, flags.FlagRule]]:
    """Each flag that goes with the field, with the rule that its first frame suggests."""
    readers = []
    for label, variable in store.variables.items():
        if not flags.is_flag(label) or label in field.labels.values():
            continue
        if axes := layout.flag_axes(variable, field.first, field.axes):
            reader = FrameReader(variable, axes, flips)
            first_flags = read_frames([reader], 0, 1)[0, 0]
            first_field = read_frames(components, 0, 1)[0]
            readers.append((reader, flags.rule(label, first_flags, first_field, options.flags)))
    return readers


def _notes(field: _StoredField) -> tuple[str, ...]:
    notes = []
    if field.axes_are_assumed:
        order = field.axes.replace("-", "")
        notes.append(f"Axes taken as {order} for shape {field.first.extent}; `axes=` sets another order.")
    if not {"x", "y"} <= set(field.coordinates):
        notes.append("No coordinates: x and y count grid points. `length_scale=` and `length_unit=` set a spacing.")
    return tuple(notes)
