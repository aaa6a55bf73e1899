"""A report on disk: one HTML page that needs no other file, and its tables as CSV beside it."""

import base64
import os
import re
import uuid
from collections.abc import Mapping
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from flumecast.errors import FlumecastError
from flumecast_offline.report.contents import Report

PAGE_IN_A_FOLDER = "report.html"


def short_name(path: Path) -> str:
    """A name for what is made of the data at `path`."""
    return re.sub(r"[^\w.-]", "_", path.resolve().stem) or "flow"


def destinations(output: Path) -> tuple[Path, Path]:
    """The page and its tables' folder: NAME.html and NAME.tables, or both within a folder. Checked before any work."""
    if output.suffix.lower() in (".html", ".htm"):
        page = output
        tables = output.with_suffix(".tables")
    else:
        page = output / PAGE_IN_A_FOLDER
        tables = output
    nearest = next(folder for folder in (tables, *tables.absolute().parents) if folder.exists())
    if page.is_dir() or not nearest.is_dir():
        obstacle = f"{page} is a folder" if page.is_dir() else f"{nearest} is a file"
        raise FlumecastError(f"The report cannot be written: {obstacle}. Give NAME.html or a folder as `output=`.")
    if not os.access(nearest, os.W_OK):
        raise FlumecastError(f"The report cannot be written: {nearest} is read-only. Give another place as `output=`.")
    return page, tables


def write_report(report: Report, output: Path) -> None:
    """To the `destinations` of `output`."""
    page, tables = destinations(output)
    contents = {tables / f"{table.name}.csv": table.csv for table in report.tables}
    contents[page] = _html(report).encode()
    tables.mkdir(parents=True, exist_ok=True)
    _replace_together(contents)


def _html(report: Report) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["cell"] = _cell
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(report=report, version=version("flumecast"))


def _replace_together(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all are written, so a full disk leaves an earlier report whole."""
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _cell(value: object, rounded: bool) -> object:
    """As the page shows it: errors and shares line up at three decimals, and large numbers are whole."""
    if value is None:
        return ""
    if not isinstance(value, float):
        return value
    if not rounded:
        return f"{value:.6g}"
    if value == 0 or 0.01 <= abs(value) < 10:
        return f"{value:.3f}"
    if 100 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value:.3g}"
