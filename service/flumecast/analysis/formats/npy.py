"""NumPy's own format."""

import io

import numpy as np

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
