"""Frames as a ParaView file series: a folder of VTK files, and a .vtk.series file that gives their times."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from flumecast.analysis.formats.vtk import as_vtk
from flumecast.analysis.views import Cut, FieldView, LayerStack
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model, Status


def write_series(folder: Path, name: str, model: Model, frames: Iterable[Estimates], spread: bool) -> tuple[int, Path]:
    """Gives the number of frames, and the file to open. The folder appears only once it is whole.

    `spread` adds the standard deviation of the error at each point.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FlumecastError(f"{folder} exists. A ParaView series needs a new or an empty folder.")
    layers = ",".join((*model.components, "uncertainty")) if spread else None
    view = FieldView(model, Cut(layers=layers))
    index_name = f"{name}.vtk.series"
    parent = folder.absolute().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=parent) as scratch:
        draft = Path(scratch, "series")
        draft.mkdir()
        files = []
        for number, stack in enumerate(_stacks(view, frames)):
            file_name = f"{name}_{number:06d}.vtk"
            (draft / file_name).write_bytes(as_vtk(stack))
            files.append({"name": file_name, "time": stack.facts["t"]})
        (draft / index_name).write_text(json.dumps({"file-series-version": "1.0", "files": files}, indent=1))
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
    return len(files), folder / index_name


def _stacks(view: FieldView, frames: Iterable[Estimates]) -> Iterator[LayerStack]:
    for estimates in frames:
        for values, t, status in zip(view.cuts(estimates), estimates.t, estimates.status, strict=True):
            yield LayerStack(view.grid, values, {"t": float(t), "status": Status(status).name.lower()})
