"""What the NetCDF library asks of its callers: one thread at a time, legal names, and on Windows its code page."""

import re
import sys
import threading
from pathlib import Path
from typing import Any, Literal

LIBRARY = threading.Lock()  # held for every call: netCDF-C and HDF5 are not thread-safe, even on different files


def open_netcdf(path: Path, mode: Literal["r", "w"] = "r") -> Any:
    """A `netCDF4.Dataset`, whatever letters its path has."""
    import netCDF4

    if sys.platform == "win32":
        from flumecast.windows import in_code_page

        if mode == "w":
            path.touch()  # only a file that exists has a short name
        return netCDF4.Dataset(in_code_page(path), mode, encoding="mbcs")
    return netCDF4.Dataset(path, mode)


def legal_name(name: str) -> str:
    """NetCDF allows no slash or control character in a name, no punctuation first, and no space last."""
    return re.sub(r"^\W|[/\x00-\x1f\x7f]| $", "_", name)
