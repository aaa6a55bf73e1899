"""Writes fields to NetCDF block by block, so that memory does not grow with the recording."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Grid, Status

if TYPE_CHECKING:
    from flumecast.model import Model

BLOCK_BYTES = 2**24
CHUNK_BYTES = 2**19


def frames_per_block(grid: Grid) -> int:
    return max(1, BLOCK_BYTES // (4 * grid.size))


@contextmanager
def field_writer(
    path: Path,
    grid: Grid,
    time_unit: str | None,
    attrs: Mapping[str, Any] | None = None,
    extras: Mapping[str, Mapping[str, Any]] | None = None,
) -> Iterator[Callable[..., None]]:
    """Yields `write(t, fields, **more)`. The file appears only once it is whole.

    `fields` is `(frame, component, y, x)`; each of `more` is `(frame,)`, `(frame, channel)` or `(frame, y, x)`, and
    takes its attributes from `extras`.
    """
    import netCDF4

    if path.is_dir():
        raise FlumecastError(f"{path} is a folder. Give the name of a file, such as {path / 'fields.nc'}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    described = {name: {"units": unit} if unit else {} for name, unit in zip(grid.components, grid.units, strict=True)}
    described["time"] = {"units": "frame"} if time_unit is None else {"units": time_unit} if time_unit else {}

    def append(name: str, values: Any, start: int) -> None:
        if name not in file.variables:
            dims = [("time",), ("time", "channel"), ("time", "y", "x")][values.ndim - 1]
            if "channel" in dims and "channel" not in file.dimensions:
                file.createDimension("channel", values.shape[1])
            chunk = (
                min(1024, max(1, CHUNK_BYTES // values[0].nbytes), max(len(values), 1024 * (values.ndim < 3))),
                *values.shape[1:],
            )
            variable = file.createVariable(name, values.dtype, dims, chunksizes=chunk, fill_value=False)
            variable.set_var_chunk_cache(size=2 * CHUNK_BYTES)
            variable.set_auto_maskandscale(False)
            variable.setncatts(dict(described.get(name) or (extras or {}).get(name, {})))
        file[name][start : start + len(values)] = values

    def write(t: Floats, fields: Floats, **more: Any) -> None:
        start = len(file.dimensions["time"])
        components = dict(zip(grid.components, fields.swapaxes(0, 1), strict=True))
        for name, values in {"time": np.asarray(t, float), **components, **more}.items() if len(t) else ():
            append(name, values, start)

    try:
        with netCDF4.Dataset(partial, "w") as file:
            file.setncatts({"y_direction": "down" if grid.y_down else "up", **(attrs or {})})
            file.createDimension("time", None)
            for name, line in (("y", grid.y), ("x", grid.x)):
                file.createDimension(name, len(line))
                file.createVariable(name, "f8", (name,))[:] = line
                file[name].setncatts({"units": grid.length_unit} if grid.length_unit else {})
            yield write
        partial.replace(path)
    except RuntimeError as error:
        if not str(error).startswith("NetCDF"):
            raise
        raise FlumecastError(f"Could not write {path} ({error}). Is the disk full?") from error
    finally:
        partial.unlink(missing_ok=True)


def write_estimates(
    path: Path,
    model: "Model",
    estimates: Iterable[Estimates],
    attrs: Mapping[str, Any] | None = None,
    spread: bool = False,
) -> int:
    """Decode and write frames, each with how far it can be trusted. Returns their number."""
    grid, count = model.grid, 0
    extras: dict[str, dict[str, Any]] = {
        "status": _flag_attributes([status.name.lower() for status in Status]),
        "condition": _flag_attributes(model.conditions),
        "misfit": {"long_name": "how unlike the training flow the samples are; over 1 is out of range"},
        "uncertainty": {"long_name": "expected r.m.s. error of the field", "units": grid.units[0]},
    }
    maps = {
        f"uncertainty_{name}": {"long_name": f"standard deviation of the error of {name}", "units": unit}
        for name, unit in zip(grid.components, grid.units, strict=True)
    }
    attrs = {"model": model.name, "model_digest": model.digest, "lead": model.manifest.lead, **(attrs or {})}
    step = frames_per_block(grid)
    with field_writer(path, grid, model.time_unit, attrs, extras | maps) as write:
        for part in (block[at : at + step] for block in estimates for at in range(0, len(block), step)):
            more = {name: getattr(part, name) for name in extras}
            if spread:
                more |= zip(maps, model.runtime.spread(part).swapaxes(0, 1), strict=True)
            write(part.t, model.decode(part), **more)
            count += len(part)
    return count


def _flag_attributes(names: Iterable[str]) -> dict[str, Any]:
    words = [name.replace(" ", "_") for name in names]
    return {"flag_values": np.arange(len(words), dtype=np.uint8), "flag_meanings": " ".join(words)}
