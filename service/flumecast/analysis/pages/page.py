"""A report on disk: one HTML page that needs no other file, and its tables as CSV beside it."""

import base64
import re
from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from flumecast.analysis.pages.contents import Report, ReportKind
from flumecast.outputs.drafts import new_files
from flumecast.outputs.guard import OutputGuard, require_folder_name

PAGE_IN_A_FOLDER = "report.html"
PAGE_SUFFIXES = (".html", ".htm")


def short_name(path: Path) -> str:
    """A name for what is made of the data at `path`."""
    return re.sub(r"[^\w.-]", "_", path.resolve().stem) or "flow"


class ReportFiles:
    """NAME.html and NAME.tables, or both within a folder."""

    def __init__(self, output: Path, kind: ReportKind) -> None:
        self._kind = kind
        if output.suffix.lower() in PAGE_SUFFIXES:
            self.page = output
            self.tables = output.with_suffix(".tables")
        else:
            require_folder_name(output, remedy="Give NAME.html, or a folder.")
            self.page = output / PAGE_IN_A_FOLDER
            self.tables = output
        self._table_paths = {name: self.tables / f"{name}.csv" for name in kind.table_names}

    def require_allowed(self, guard: OutputGuard) -> None:
        """Refuse the place if any of the report's files may not be written."""
        guard.require_file(self.page, PAGE_SUFFIXES, lambda _: bool(self._earlier_page))
        for path in self._table_paths.values():
            guard.require_file(path, (".csv",), self._is_earlier_table)

    def write(self, report: Report, more_files: Mapping[Path, bytes] | None = None) -> None:
        """No file is replaced until all are written, so a full disk leaves an earlier report whole."""
        contents = {self._table_paths[table.name]: table.csv for table in report.tables}
        contents[self.page] = _html(report, self._kind.command).encode()
        contents |= more_files or {}
        stale = [path for path in self._table_paths.values() if path not in contents]
        stale = [path for path in stale if path.is_file() and self._is_earlier_table(path)]
        with new_files(list(contents)) as drafts:
            for draft, content in zip(drafts, contents.values(), strict=True):
                draft.write_bytes(content)
        for path in stale:
            path.unlink()

    @cached_property
    def _earlier_page(self) -> bytes:
        """Empty unless this command wrote it."""
        content = self.page.read_bytes() if self.page.is_file() else b""
        return content if f'<meta name="generator" content="{self._kind.command}">'.encode() in content else b""

    def _is_earlier_table(self, path: Path) -> bool:
        """A page holds a copy of each of its tables, so one that somebody has edited is not taken for ours."""
        return b'base64,%s"' % base64.b64encode(path.read_bytes()) in self._earlier_page


def _html(report: Report, command: str) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["cell"] = _cell
    template = environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
    return template.render(report=report, command=command, version=version("flumecast"))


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
