"""One result as a file. Each format is one function that gives bytes, and loads its library on use."""

from collections.abc import Callable
from typing import Literal

from flumecast.analysis.formats.classic_netcdf import as_netcdf
from flumecast.analysis.formats.matlab import as_mat
from flumecast.analysis.formats.npy import as_npy, as_npz
from flumecast.analysis.formats.png import as_png
from flumecast.analysis.formats.tables import field_as_csv, table_as_csv
from flumecast.analysis.formats.text import field_as_json, table_as_json
from flumecast.analysis.formats.vtk import as_vtk
from flumecast.analysis.labelled import Labelled
from flumecast.analysis.views import LayerStack

FormatName = Literal["json", "npy", "npz", "csv", "nc", "mat", "vtk", "png"]
TableFormatName = Literal["json", "npz", "csv", "nc", "mat"]

# By the name of the format, which is its files' suffix.
WRITERS: dict[str, Callable[[LayerStack], bytes]] = {  # of one field
    "json": field_as_json,
    "npy": as_npy,
    "npz": lambda stack: as_npz(stack.labelled()),
    "csv": field_as_csv,
    "nc": lambda stack: as_netcdf(stack.labelled()),
    "mat": lambda stack: as_mat(stack.labelled()),
    "vtk": as_vtk,
    "png": as_png,
}
TABLE_WRITERS: dict[str, Callable[[Labelled], bytes]] = {  # of signals along time or frequency
    "json": table_as_json,
    "npz": as_npz,
    "csv": table_as_csv,
    "nc": as_netcdf,
    "mat": as_mat,
}
