"""Opens a NetCDF file whatever letters its path has. On Windows the library takes only those of the code page."""

import sys
from pathlib import Path
from typing import Any, Literal


def open_netcdf(path: Path, mode: Literal["r", "w"] = "r") -> Any:
    """A `netCDF4.Dataset`."""
    import netCDF4

    if sys.platform == "win32":
        from flumecast.windows import in_code_page

        if mode == "w":
            path.touch()  # only a file that exists has a short name
        return netCDF4.Dataset(in_code_page(path), mode, encoding="mbcs")
    return netCDF4.Dataset(path, mode)
