"""NetCDF files of any number of fields, written block by block.

They are labelled as the Datasets of `Model.reconstruct` are. Which way y points is the global attribute
`y_direction`, never CF's `positive`: that declares a vertical axis, which VTK's reader then shifts.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flumecast.analysis.markers import Marker
from flumecast.analysis.netcdf_opening import LIBRARY, legal_name, open_netcdf
from flumecast.analysis.views import uncertainty_layers
from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Geometry, Model
from flumecast.model.samples.datasets import (
    Attributes,
    geometry_attributes,
    output_columns,
    time_attributes,
    trust_attributes,
    unit_attribute,
)
from flumecast.outputs.drafts import new_files
from flumecast.outputs.guard import OutputGuard

SUFFIXES = (".nc", ".nc4")
WRITTEN_BY = "written_by"  # the global attribute that names the command
BLOCK_BYTES = 2**24  # of fields in memory at once, so that memory does not grow with the recording
CHUNK_BYTES = 2**19  # of one variable, that HDF5 reads and writes as a whole
MOST_FRAMES_A_CHUNK = 1024  # a chunk takes its whole size on disk, even in a short file


def frames_per_block(grid: Geometry) -> int:
    """How many fields to hold in memory at once, on their way to or from a file."""
    return max(1, BLOCK_BYTES // (4 * grid.size))


@contextmanager
def field_writer(
    path: Path,
    grid: Geometry,
    time_unit: str | None,
    attrs: Mapping[str, Any] | None = None,
    extras: Mapping[str, Mapping[str, Any]] | None = None,
) -> Iterator[Callable[..., None]]:
    """Yields `write(t, fields, **more)`, which appends frames. The file appears only once it is whole.

    `fields` is `(frame, *grid.shape)`. Each of `more` is `(frame,)`, `(frame, channel)` or shaped as one component,
    and takes its attributes from `extras`. `attrs` are those of the whole file.
    """
    attributes = {**(extras or {}), **_component_attributes(grid), "time": time_attributes(time_unit)}
    try:
        with new_files([path]) as (draft,), closing(_GrowingFile(draft, grid, attributes)) as file:
            file.describe(attrs or {})
            yield file.append
    except RuntimeError as error:
        if not str(error).startswith("NetCDF"):
            raise
        raise FlumecastError(f"Could not write {path} ({error}). Is the disk full?") from error


def claim_netcdf(path: Path, command: str, guard: OutputGuard) -> Attributes:
    """Refuse a `path` that `command` may not write. Gives the attributes by which it will know the file again."""
    guard.require_file(path, SUFFIXES, lambda existing: was_written_by(existing, command))
    return {WRITTEN_BY: command}


def marker_attributes(markers: Sequence[Marker]) -> Attributes:
    """A run's markers, as JSON."""
    listed = [marker.model_dump(exclude={"id"}) for marker in markers]
    return {"markers": json.dumps(listed, ensure_ascii=False)} if listed else {}


def was_written_by(path: Path, command: str) -> bool:
    """Whether `path` is a NetCDF file with the attributes of `claim_netcdf`."""
    with suppress(OSError), LIBRARY, open_netcdf(path) as file:
        return str(getattr(file, WRITTEN_BY, "")) == command
    return False


def write_estimates(
    path: Path,
    model: Model,
    estimates: Iterable[Estimates],
    attrs: Mapping[str, Any] | None = None,
    spread: bool = False,
) -> int:
    """Decode and write frames, each with its outputs and how far it can be trusted. Returns their number.

    `spread` adds the standard deviation of the error at each point.
    """
    trust = trust_attributes(model.manifest)
    component_attributes = _component_attributes(model.grid)
    spread_attributes = {
        name: {"long_name": f"standard deviation of the error of {component}", **component_attributes[component]}
        for name, component in uncertainty_layers(model.grid).items()
    }
    attrs = {"model": model.name, "model_digest": model.digest, "lead": model.manifest.lead, **(attrs or {})}
    of_outputs = output_columns(model.manifest, model.estimate(np.empty((0, len(model.channels)))))
    extras = trust | spread_attributes | {name: attributes for name, (_, attributes) in of_outputs.items()}
    count = 0
    with field_writer(path, model.grid, model.time_unit, attrs, extras) as write:
        for block in _in_blocks(estimates, frames_per_block(model.grid)):
            more = {name: getattr(block, name) for name in trust}
            more |= {name: column for name, (column, _) in output_columns(model.manifest, block).items()}
            if spread:
                more.update(zip(spread_attributes, model.runtime.spread(block).swapaxes(0, 1), strict=True))
            write(block.t, model.decode(block), **more)
            count += len(block)
    return count


class _GrowingFile:
    """An open file whose variables lie along `time`. Each is made when its first values come."""

    def __init__(self, path: Path, geometry: Geometry, attributes: Mapping[str, Mapping[str, Any]]) -> None:
        self._geometry = geometry
        self._attributes = attributes  # by variable
        self._variables: dict[str, Any] = {}
        self._length = 0
        with LIBRARY:
            self._file = open_netcdf(path, "w")

    def describe(self, attributes: Mapping[str, Any]) -> None:
        with LIBRARY:
            self._file.createDimension("time", None)
            _describe(self._file, self._geometry, attributes)

    def append(self, t: Floats, fields: Floats, **more: Any) -> None:
        if not len(t):
            return
        components = dict(zip(self._geometry.components, fields.swapaxes(0, 1), strict=True))
        with LIBRARY:
            for name, values in {"time": np.asarray(t, float), **components, **more}.items():
                if name not in self._variables:
                    self._variables[name] = self._new_variable(name, values)
                self._variables[name][self._length : self._length + len(values)] = values
        self._length += len(t)

    def close(self) -> None:
        with LIBRARY:
            self._file.close()

    def _new_variable(self, name: str, values: NDArray[Any]) -> Any:
        frames_a_chunk = min(MOST_FRAMES_A_CHUNK, max(1, CHUNK_BYTES // values[0].nbytes))
        dimensions: tuple[str, ...] = ("time",)
        if values.shape[1:] == self._geometry.point_shape:
            dimensions += self._geometry.dimensions
            frames_a_chunk = min(frames_a_chunk, len(values))  # these may be all that there are
        elif values.ndim == 2:
            dimensions += ("channel",)
            if "channel" not in self._file.dimensions:
                self._file.createDimension("channel", values.shape[1])
        chunk = (frames_a_chunk, *values.shape[1:])
        variable = self._file.createVariable(
            legal_name(name), values.dtype, dimensions, chunksizes=chunk, fill_value=False
        )
        variable.set_var_chunk_cache(size=2 * CHUNK_BYTES)
        variable.set_auto_maskandscale(False)
        variable.setncatts(dict(self._attributes.get(name, {})))
        return variable


def _describe(file: Any, geometry: Geometry, attributes: Mapping[str, Any]) -> None:
    """Give a new file its global attributes, and the geometry's dimensions and coordinates."""
    file.setncatts({**geometry_attributes(geometry), **attributes})
    for dimension, size in zip(geometry.dimensions, geometry.point_shape, strict=True):
        file.createDimension(dimension, size)
    for name, (dimension, values) in geometry.coordinates().items():
        coordinate = file.createVariable(name, "f8", (dimension,))
        coordinate.setncatts(unit_attribute(geometry.coordinate_unit(name)))
        coordinate[:] = values


def _component_attributes(geometry: Geometry) -> dict[str, Attributes]:
    return {name: unit_attribute(unit) for name, unit in zip(geometry.components, geometry.units, strict=True)}


def _in_blocks(estimates: Iterable[Estimates], size: int) -> Iterator[Estimates]:
    for frames in estimates:
        for start in range(0, len(frames), size):
            yield frames[start : start + size]
