"""What a report is made of: sentences, commands, tables and figures."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from matplotlib.figure import Figure

from flumecast.analysis.spreadsheets import as_cell
from flumecast.errors import as_flags

RASTER_DPI = 130  # of the fields inside a figure: a little finer than the page shows them


@dataclass(frozen=True)
class ReportTable:
    """A table on the page, and a CSV file."""

    name: str  # of its file
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    shown: bool = True  # else the page only offers the file
    rounded: bool = True  # on the page

    @property
    def csv(self) -> bytes:
        """The file's content."""
        text = io.StringIO()
        csv.writer(text).writerows(map(as_cell, row) for row in (self.columns, *self.rows))
        return text.getvalue().encode()


@dataclass(frozen=True)
class ReportFigure:
    """A figure that has been drawn."""

    caption: str
    svg: bytes

    @classmethod
    def of(cls, figure: Figure, caption: str) -> Self:
        """The same `figure` always gives the same bytes."""
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", dpi=RASTER_DPI, bbox_inches="tight", metadata={"Date": None})
        return cls(caption, svg.getvalue())


@dataclass(frozen=True)
class ShellCommand:
    """A line for the reader to copy."""

    line: str


ReportItem = str | ShellCommand | ReportTable | ReportFigure  # a string is a paragraph


@dataclass(frozen=True)
class ReportKind:
    """What must be known of a report before the work is done."""

    command: str
    table_names: tuple[str, ...]  # all that it may have


class Report:
    """It is read by users of the command line, so each Python argument in its sentences becomes a flag here."""

    def __init__(
        self,
        *,
        title: str,
        headline: str,
        good: bool,
        summary: Sequence[str],
        notes: Sequence[str],
        opening: Sequence[ReportItem],
        sections: Mapping[str, Sequence[ReportItem]],
    ) -> None:
        self.title = title
        self.headline = headline
        self.good = good  # whether the headline is good news
        self.summary = [as_flags(sentence) for sentence in summary]
        self.notes = [as_flags(note) for note in notes]  # on the data, for a terminal; a section has them too
        self.opening = _with_flags(opening)
        self.sections = {heading: _with_flags(items) for heading, items in sections.items() if items}

    @property
    def tables(self) -> list[ReportTable]:
        """In the order of the page."""
        items = (item for section in (self.opening, *self.sections.values()) for item in section)
        return [item for item in items if isinstance(item, ReportTable)]


def _with_flags(items: Sequence[ReportItem]) -> list[ReportItem]:
    return [as_flags(item) if isinstance(item, str) else item for item in items]
