"""One field as a file. Each format is one function, from a `LayerStack` to bytes, that loads its library on use."""

from collections.abc import Callable
from typing import Literal

from flumecast.analysis.formats.matlab import as_mat
from flumecast.analysis.formats.npy import as_npy
from flumecast.analysis.formats.png import as_png
from flumecast.analysis.formats.text import as_csv, as_json
from flumecast.analysis.formats.vtk import as_vtk
from flumecast.analysis.netcdf import as_netcdf
from flumecast.analysis.views import LayerStack

FormatName = Literal["json", "npy", "csv", "nc", "mat", "vtk", "png"]

WRITERS: dict[str, Callable[[LayerStack], bytes]] = {  # by the name of the format, which is its files' suffix
    "json": as_json,
    "npy": as_npy,
    "csv": as_csv,
    "nc": as_netcdf,
    "mat": as_mat,
    "vtk": as_vtk,
    "png": as_png,
}
