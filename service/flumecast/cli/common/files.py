"""The files that several commands name: a calibration to read, and an output to write."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from flumecast.errors import FlumecastError, explain
from flumecast.instruments.tables.table import ENCODING
from flumecast.labels import family
from flumecast.model import Calibration


def read_calibration(path: Path | None) -> Calibration | None:
    """The file given as --calibration, if one was."""
    if path is None:
        return None
    try:
        return Calibration.model_validate_json(path.read_text(ENCODING, "replace"))
    except ValidationError as error:
        raise FlumecastError(f"{path} is no calibration from `flumecast check --calibrate`: {explain(error)}") from None


def require_new(output: Path, inputs: Sequence[Path]) -> None:
    """Refuse an output that would overwrite an input, or a frame in a folder that is one."""
    if not output.exists():
        return
    is_a_frame = sum(family(path) == family(output) for path in output.parent.iterdir()) > 1
    endangered = [output, output.parent] if is_a_frame else [output]
    if any(path.exists() and place.samefile(path) for path in inputs for place in endangered):
        raise FlumecastError(f"{output} is one of the inputs. Give another name after -o.")
