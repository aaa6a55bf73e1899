"""Frames as a ParaView file series: a folder of VTK files, and a .vtk.series file that gives their times."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path

from flumecast.analysis.formats import vtk_of
from flumecast.analysis.views import Cut, FieldView
from flumecast.errors import FlumecastError
from flumecast.model import Estimates, Model, Status


def write_series(folder: Path, name: str, model: Model, frames: Iterable[Estimates], spread: bool) -> tuple[int, Path]:
    """Gives the number of frames, and the file to open. The folder appears only once it is whole."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FlumecastError(f"{folder} exists. A ParaView series needs a new or an empty folder.")
    view = FieldView(model, Cut(layers=",".join((*model.components, "uncertainty")) if spread else None))
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    files: list[dict[str, str | float]] = []
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.absolute().parent) as scratch:
        (draft := Path(scratch, "series")).mkdir()
        for estimates in frames:
            for frame, picture in view.pictures(estimates):
                file, t = f"{name}_{len(files):06d}.vtk", float(frame.t[0])
                (draft / file).write_bytes(vtk_of(picture, {"t": t, "status": Status(frame.status[0]).name.lower()}))
                files.append({"name": file, "time": t})
        (draft / f"{name}.vtk.series").write_text(json.dumps({"file-series-version": "1.0", "files": files}, indent=1))
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
    return len(files), folder / f"{name}.vtk.series"
