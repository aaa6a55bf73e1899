"""A report: one HTML page that needs no other file, and its tables as CSV beside it."""

import base64
import csv
import io
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from flumecast.errors import FlumecastError
from flumecast_offline.report.probe_layout import as_cell

PAGE_IN_A_FOLDER = "report.html"
RASTER_DPI = 130


@dataclass(frozen=True)
class Table:
    name: str  # of its CSV file
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    shown: bool = True  # else the page only offers the file
    rounded: bool = True  # on the page

    @property
    def csv(self) -> bytes:
        text = io.StringIO()
        csv.writer(text).writerows(map(as_cell, row) for row in (self.columns, *self.rows))
        return text.getvalue().encode()


@dataclass(frozen=True)
class Picture:
    caption: str
    svg: bytes

    @classmethod
    def of(cls, figure: Figure, caption: str) -> "Picture":
        drawing = io.BytesIO()
        figure.savefig(drawing, format="svg", dpi=RASTER_DPI, bbox_inches="tight", metadata={"Date": None})
        return cls(caption, drawing.getvalue())


@dataclass(frozen=True)
class Command:
    line: str


Item = str | Command | Table | Picture


@dataclass(frozen=True)
class Report:
    title: str
    headline: str
    good: bool  # whether the headline is good news
    summary: Sequence[str]
    opening: Sequence[Item]
    sections: Mapping[str, Sequence[Item]]  # by title

    @property
    def tables(self) -> list[Table]:
        items = (item for section in (self.opening, *self.sections.values()) for item in section)
        return [item for item in items if isinstance(item, Table)]


def short_name(path: Path) -> str:
    """A name for what is made of the data at `path`."""
    return re.sub(r"[^\w.-]", "_", path.resolve().stem) or "flow"


def destinations(output: Path) -> tuple[Path, Path]:
    """The page and its tables' folder: NAME.html and NAME.tables, or both within a folder. Checked before any work."""
    is_page = output.suffix.lower() in (".html", ".htm")
    page, tables = (output, output.with_suffix(".tables")) if is_page else (output / PAGE_IN_A_FOLDER, output)
    nearest = next(folder for folder in (tables, *tables.absolute().parents) if folder.exists())
    if page.is_dir() or not nearest.is_dir():
        obstacle = f"{page} is a folder" if page.is_dir() else f"{nearest} is a file"
        raise FlumecastError(f"The report cannot be written: {obstacle}. Give NAME.html or a folder after -o.")
    if not os.access(nearest, os.W_OK):
        raise FlumecastError(f"The report cannot be written: {nearest} is read-only. Give another place after -o.")
    return page, tables


def write_report(report: Report, output: Path) -> None:
    page, tables = destinations(output)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"base64": lambda data: base64.b64encode(data).decode(), "cell": _cell}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    contents = {tables / f"{table.name}.csv": table.csv for table in report.tables}
    contents[page] = template.render(report=report, version=version("flumecast")).encode()
    tables.mkdir(parents=True, exist_ok=True)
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
    if not isinstance(value, float):
        return "" if value is None else value
    if not rounded:
        return f"{value:.6g}"
    size = abs(value)
    return format(value, ".3f" if 0.01 <= size < 10 or not size else ",.0f" if 100 <= size < 1e6 else ".3g")
