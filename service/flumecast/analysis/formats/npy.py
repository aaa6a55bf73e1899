"""NumPy's own formats."""

import io
import zipfile

import numpy as np

from flumecast.analysis.labelled import Labelled
from flumecast.analysis.netcdf_opening import legal_name
from flumecast.analysis.views import LayerStack
from flumecast.arrays import Floats


def as_npy(stack: LayerStack) -> bytes:
    """`(layer, y, x)`, as float32."""
    return npy_array(stack.values)


def npy_array(values: Floats) -> bytes:
    """Any array, as float32. Its values are copied only once, since a controller may poll for snapshots."""
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": values.shape})
    return b"".join((header.getvalue(), np.ascontiguousarray(values, "<f4").data))


def as_npz(result: Labelled) -> bytes:
    """An array for each variable and fact, and `units`, whose rows are a name and its unit. Nothing is pickled."""
    arrays = {**result.facts, **{name: variable.values for name, variable in result.everything().items()}}
    units = np.array([(legal_name(name), unit) for name, unit in result.units().items()], str).reshape(-1, 2)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:  # `np.savez` would take a layer named "file" for its own argument
        for name, values in (arrays | {"units": units}).items():
            with archive.open(zipfile.ZipInfo(f"{legal_name(name)}.npy"), "w") as member:
                np.save(member, values, allow_pickle=False)
    return file.getvalue()
