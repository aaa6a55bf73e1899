"""Frames as a ParaView file series: a folder of VTK files, and a .vtk.series file that gives their times."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from flumecast.analysis.formats.vtk import as_vtk
from flumecast.analysis.views import Cut, FieldView, LayerStack
from flumecast.model import Estimates, Model
from flumecast.outputs.drafts import new_folder

WRITTEN_BY = {"written_by": "flumecast export"}  # in the index; ParaView reads only the keys that it knows


def holds_only_a_series(folder: Path) -> bool:
    """Whether `folder` has an index that `write_series` wrote, and no file but those that it lists."""
    index = next(folder.glob("*.vtk.series"), None)
    if index is None:
        return False
    try:
        content = json.loads(index.read_bytes())
        listed = {index.name, *(file["name"] for file in content["files"])}
    except OSError, ValueError, KeyError, TypeError:
        return False
    return WRITTEN_BY.items() <= content.items() and all(path.name in listed for path in folder.iterdir())


def write_series(folder: Path, name: str, model: Model, frames: Iterable[Estimates], spread: bool) -> tuple[int, Path]:
    """Gives the number of frames, and the file to open. The folder appears only once it is whole.

    `spread` adds the standard deviation of the error at each point.
    """
    layers = ",".join((*model.components, "uncertainty")) if spread else None
    view = FieldView(model, Cut(layers=layers))
    index_name = f"{name}.vtk.series"
    with new_folder(folder, holds_only_a_series) as draft:
        files = []
        for number, stack in enumerate(_stacks(view, frames)):
            file_name = f"{name}_{number:06d}.vtk"
            (draft / file_name).write_bytes(as_vtk(stack))
            files.append({"name": file_name, "time": stack.headline()["t"]})
        index = {"file-series-version": "1.0", **WRITTEN_BY, "files": files}
        (draft / index_name).write_text(json.dumps(index, indent=1), "utf-8")
    return len(files), folder / index_name


def _stacks(view: FieldView, frames: Iterable[Estimates]) -> Iterator[LayerStack]:
    for estimates in frames:
        for row, values in enumerate(view.cuts(estimates)):
            yield view.stack(values, estimates[row : row + 1])
