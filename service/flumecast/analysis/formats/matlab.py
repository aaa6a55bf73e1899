"""MATLAB's MAT-file, level 5."""

import io
import re
import threading

from flumecast.analysis.labelled import Labelled

LONGEST_NAME = 63  # MATLAB's `namelengthmax`
_LIBRARY = threading.Lock()  # scipy's writers share one tag, so two threads would write each other's sizes
_HEADING = b"MATLAB 5.0 MAT-file, flumecast".ljust(116)  # the free text with which a file starts


def as_mat(result: Labelled) -> bytes:
    """A matrix or a row for each variable, the facts, and the struct `units` with a field for each variable."""
    from scipy.io import savemat

    facts = {name: value if isinstance(value, str) else float(value) for name, value in result.facts.items()}
    arrays = {name: variable.values for name, variable in result.everything().items()}
    units = {_matlab_name(name): variable.unit for name, variable in result.everything().items()}
    variables = {_matlab_name(name): values for name, values in (facts | arrays).items()} | {"units": units}
    file = io.BytesIO()
    with _LIBRARY:
        savemat(file, variables, oned_as="row", long_field_names=True)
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
