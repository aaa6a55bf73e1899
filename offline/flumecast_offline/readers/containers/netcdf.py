"""NetCDF files, classic or version 4."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flumecast.analysis.netcdf_opening import open_netcdf
from flumecast_offline.readers.containers.store import ArrayStore, Variable, is_numeric, stack_numbered


def load_netcdf(path: Path) -> ArrayStore:
    """The file stays open for as long as its variables are in use."""
    file = open_netcdf(path)
    file.set_auto_maskandscale(False)
    variables = dict(_variables(file))
    if file.data_model.startswith("NETCDF3"):
        promised_bytes = sum(variable.size * variable.data.dtype.itemsize for variable in variables.values())
        if path.stat().st_size < promised_bytes:
            raise OSError("it is cut short")  # the library would read the rest as zeros
    return ArrayStore(stack_numbered(variables), file.__dict__)


def _variables(group: Any) -> Iterator[tuple[str, Variable]]:
    for name, array in group.variables.items():
        if is_numeric(array):
            chunks = tuple(array.chunking()) if isinstance(array.chunking(), list) else None
            if chunks:
                array.set_var_chunk_cache(size=0)  # `FrameReader` holds whole chunks itself
            yield f"{group.path}/{name}".lstrip("/"), Variable(array, array.dimensions, array.__dict__, chunks)
    for child in group.groups.values():
        yield from _variables(child)
