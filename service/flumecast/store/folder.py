"""The data folder: where each run's record lies, and the copy of the model that it began with."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.model import Model
from flumecast.store.errors import NotStored, StorageFailure

DATA = Path("flumecast-data")  # the default folder
RUN_NAME = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com[0-9]|lpt[0-9])(\..*)?", re.I)


def runs_folder(data: Path) -> Path:
    """Where the records lie."""
    return data / "runs"


def record_path(data: Path, run: str) -> Path:
    """The file of the run with this name, whether or not it exists."""
    if not re.fullmatch(RUN_NAME, run):
        rule = "up to 100 letters, digits, dots, dashes and underscores, starting with a letter or a digit"
        raise FlumecastError(f"{run[:120]!r} cannot name a run. Use {rule}.")
    if os.name == "nt":  # elsewhere an earlier release may have recorded one
        _refuse_device_name(run)
    return runs_folder(data) / f"{run}.sqlite"


def is_recorded(data: Path, run: str) -> bool:
    """Whether there is a run of just this name, even on a disk that ignores case."""
    path = record_path(data, run)
    if not path.exists():
        return False
    minds_case = not path.with_name(path.name.swapcase()).exists()  # spares listing a folder of many runs
    return minds_case or any(other.name == path.name for other in record_paths(data))


def require_new_name(run: str, taken: Iterable[str]) -> None:
    """Refuse a name that Windows or macOS could not keep, so that a data folder can be copied to any computer."""
    _refuse_device_name(run)
    for other in taken:
        if other.lower() == run.lower():
            raise FlumecastError(f"Some disks cannot tell {run!r} from the run {other!r}. Choose another name.")


def _refuse_device_name(run: str) -> None:
    if _DEVICE_NAME.fullmatch(run):
        raise FlumecastError(f"{run!r} cannot name a run, since Windows takes it for a device. Choose another.")


def record_paths(data: Path) -> list[Path]:
    """The file of every run, in no order. Its stem is the run's name."""
    return list(runs_folder(data).glob("*.sqlite"))


def is_digest(text: str) -> bool:
    """Whether `text` has the form of a model's digest."""
    return re.fullmatch("[0-9a-f]{64}", text) is not None


def pinned_path(data: Path, digest: str) -> Path:
    """The folder of the pinned model with this digest, whether or not it exists."""
    if not is_digest(digest):
        raise NotStored(f"There is no model {digest[:100]!r}.")
    return data / "bundles" / digest


def is_pinned(data: Path, digest: str) -> bool:
    """Whether the data folder has its own copy of this model."""
    return pinned_path(data, digest).is_dir()


def pin(data: Path, model: Model) -> None:
    """Keep a copy of `model`, byte for byte, so that its runs stay readable whatever becomes of the original."""
    if is_pinned(data, model.digest):
        return
    try:
        model.save(pinned_path(data, model.digest))
    except (FlumecastError, OSError) as error:
        raise StorageFailure(f"The model cannot be copied into the data folder: {error}") from error
