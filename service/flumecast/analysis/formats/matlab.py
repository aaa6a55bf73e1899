"""MATLAB's MAT-file, level 5."""

import io
import re

import numpy as np

from flumecast.analysis.views import LayerStack

LONGEST_NAME = 63  # MATLAB's `namelengthmax`
_HEADING = b"MATLAB 5.0 MAT-file, flumecast".ljust(116)  # the free text with which a file starts


def as_mat(stack: LayerStack) -> bytes:
    """The numbers among the facts, the rows `x` and `y`, and a `(y, x)` matrix for each layer."""
    from scipy.io import savemat

    variables = {**stack.numeric_facts(), "x": np.array(stack.grid.x), "y": np.array(stack.grid.y), **stack.layers()}
    file = io.BytesIO()
    savemat(file, {_matlab_name(name): values for name, values in variables.items()}, oned_as="row")
    # scipy's heading has the time of writing, and one frame should always give the same bytes.
    file.seek(0)
    file.write(_HEADING)
    return file.getvalue()


def _matlab_name(name: str) -> str:
    """A letter, then letters, digits and underscores."""
    word = re.sub(r"\W", "_", name, flags=re.ASCII)
    if not word[:1].isalpha():
        word = f"x{word}"
    return word[:LONGEST_NAME]
