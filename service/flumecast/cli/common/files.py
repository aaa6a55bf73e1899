"""The files that several commands name."""

from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from flumecast.errors import FlumecastError, explain
from flumecast.instruments.tables.table import ENCODING
from flumecast.model import Calibration, Model

Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace a file that is no earlier output of this command. Never an input.")
]


def read_calibration(path: Path | None) -> Calibration | None:
    """The file given as --calibration, if one was."""
    if path is None:
        return None
    try:
        return Calibration.model_validate_json(path.read_text(ENCODING, "replace"))
    except ValidationError as error:
        raise FlumecastError(f"{path} is no calibration from `flumecast check --calibrate`: {explain(error)}") from None


def input_files(model: Model, *others: Path | None) -> list[Path]:
    """Those that `model` was loaded from, and those of `others` that were given."""
    bundle = [model.path / name for name in model.runtime.bundle.files] if model.path else []
    return [*bundle, *filter(None, others)]
