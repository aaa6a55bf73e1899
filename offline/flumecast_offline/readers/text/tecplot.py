"""ASCII Tecplot: ordered zones, packed by point or by block. TSI's .vec is this with its header on one line."""

import re
from collections.abc import Iterator
from math import prod

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.instruments.tables.cells import number
from flumecast.labels import key, split_unit
from flumecast_offline.readers.columns.reading import HeaderFacts
from flumecast_offline.readers.errors import NotAField
from flumecast_offline.readers.text.section import TextSection

_KEYWORD = r"(?:ZONE|DATASETAUXDATA|TITLE|TEXT|FILETYPE|VARAUXDATA)\b|[IJ]\s*=\s*\d"
_VARIABLES = re.compile(rf'VARIABLES\s*=((?:"[^"]*"|(?!\b(?:{_KEYWORD}))[^"])*)', re.I)  # up to the next keyword
_VARIABLE_NAME = re.compile(r""""([^"]*)"|'([^']*)'|([^\s,;"]+(?: ?\[[^\]]*\])?)""")  # quoted either way, or bare
_UNIT_COMMENT = re.compile(r"^#.*?'(\w+)'.* in \[(.*)\]", re.M)  # where PIVview gives units
_SETTING = re.compile(r'(\w+)\s*=\s*("[^"]*"|[^\s,]+)')
_VALUES_LINE = re.compile(r"^[ \t]*(?:[-+]?\.?\d|[-+]?nan\b|[-+]?inf\b)", re.M | re.I)
_NEXT_RECORD = re.compile(r"\n[ \t]*(?=[ZzTtDdGg])(?i:ZONE|TEXT|TITLE|DATASETAUXDATA|GEOMETRY)")
_SEPARATOR = re.compile(r"\s*[,;]\s+|\s+|[,;]")
_PROGRAMS_FLAGS = {"PIVview": ("flag", "pivview flag"), "DynamicStudio": ("status", "dantec status")}


def is_tecplot(head: str) -> bool:
    """Whether a text that starts with `head` lists its variables as Tecplot does."""
    return "variables" in head.lower() and bool(re.search(r"\bVARIABLES\s*=", head, re.I))  # the first test is faster


def tecplot_sections(text: str) -> Iterator[TextSection]:
    """One for each zone. The first zone's header names the variables of all."""
    labels: list[str] = []
    flag_names: dict[str, str] = {}
    for header, body, first_line in _records(text):
        if not labels:
            labels = _labels(header)
            flag_names = dict(names for program, names in _PROGRAMS_FLAGS.items() if program in header)
        elif "ZONE" not in header.upper():
            return
        settings = {name.upper(): value for name, value in _SETTING.findall(header)}
        packing = "".join(settings.get(name, "") for name in ("F", "DATAPACKING", "ZONETYPE")).upper()
        if "FE" in packing or "VARSHARELIST" in settings or "CELLCENTERED" in header.upper():
            raise NotAField(
                "Its Tecplot zone is unstructured, cell-centred or shares variables. Export ordered points."
            )
        yield TextSection(
            _point_lines(body, len(labels), packing),
            first_line=first_line,
            labels=labels,
            facts=_zone_facts(header, settings, labels),
            flag_names=flag_names,
        )


def _records(text: str) -> Iterator[tuple[str, str, int]]:
    """Each run of values: the header before it, the values, and the number of their first line."""
    position = 0
    while values := _VALUES_LINE.search(text, position):
        start = values.start()
        following = _NEXT_RECORD.search(text, start)
        end = following.start() if following else len(text)
        yield text[position:start], text[start:end], text.count("\n", 0, start) + 1
        position = end


def _labels(header: str) -> list[str]:
    listed = _VARIABLES.search(re.sub(r"^\s*#.*", "", header, flags=re.M))
    names = ["".join(spellings) for spellings in _VARIABLE_NAME.findall(listed[1] if listed else "")]
    units = dict(_UNIT_COMMENT.findall(header))
    return [f"{name} [{units[name]}]" if name in units and not split_unit(name)[1] else name for name in names]


def _zone_facts(header: str, settings: dict[str, str], labels: list[str]) -> HeaderFacts:
    sizes = [int(settings[axis]) for axis in "IJK" if settings.get(axis, "").isdigit()]
    is_davis = '"Frame ' in header
    return HeaderFacts(
        points=prod(sizes) if len(sizes) > 1 else None,
        time=number(settings["SOLUTIONTIME"].strip('"')) if "SOLUTIONTIME" in settings else None,
        # DaVis marks a missing vector by zeros alone unless it writes isValid.
        zero_is_invalid=is_davis and not any(key(label) == "isvalid" for label in labels),
        rows_from_top=is_davis,
    )


def _point_lines(body: str, width: int, packing: str) -> list[str]:
    """One line for each point, even where the values run on regardless of lines."""
    lines = body.split("\n")
    if "BLOCK" not in packing and len(_SEPARATOR.split(lines[0].strip(" \t,;"))) >= width:
        return lines
    values = np.array(body.replace(",", " ").split(), object)
    if not width or len(values) % width:
        raise FlumecastError(f"Its {len(values)} values do not fill {width} variables. The file may be cut short.")
    by_block = values.reshape(width, -1).T
    by_point = values.reshape(-1, width)
    # The default packing depends on Tecplot's version. In the right one, the values of x repeat.
    is_block = "BLOCK" in packing or ("POINT" not in packing and len(set(by_block[:, 0])) < len(set(by_point[:, 0])))
    return [" ".join(row) for row in (by_block if is_block else by_point)]
