"""Tells which PIV program wrote a text, and what its header says about the table below it."""

import re

from flumecast.instruments.tables.cells import number
from flumecast.labels import SECONDS_IN
from flumecast_offline.readers.columns.reading import HeaderFacts
from flumecast_offline.readers.errors import NotAField
from flumecast_offline.readers.text.section import TextSection
from flumecast_offline.readers.text.tecplot import is_tecplot, tecplot_sections

HEADER_CHARACTERS = 20_000  # a program's header is looked for within these
TITLE_CHARACTERS = 300  # and the title lines of a plain table within these
_DANTEC_DATA = ">>*DATA*<<"
_NUMBER = r"[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_DANTEC_STAMP = re.compile(rf"TimeStamp:[ \t]*(?:#\d+,\s*)?({_NUMBER})[ \t]*(\w*)[\s,;\"]*$", re.M)
_DAVIS_VECTORS = re.compile(r"(?P<components>[23])[DC][- ]vector\D*\d+\s+(?P<ny>\d+)\s+(?P<nx>\d+)", re.I)
_PIVLAB_OR_OPENPIV = re.compile(r"PIVlab|Vector type|^#\W*x\W+y\W+u\W+v\W+(flags|mask|sig2noise|s2n)", re.I)


def sections(text: str) -> list[TextSection]:
    """The tables of a file. Only Tecplot has more than one."""
    head = text[:HEADER_CHARACTERS]
    if re.match(r"\W*#DaVis", head):
        return [_davis(text.split("\n"))]
    if is_tecplot(head):
        return list(tecplot_sections(text))
    if _DANTEC_DATA in head:
        return [_dantec(text.split("\n"), head)]
    rows_from_top = bool(_PIVLAB_OR_OPENPIV.search(head[:TITLE_CHARACTERS]))
    return [TextSection(text.split("\n"), facts=HeaderFacts(rows_from_top=rows_from_top))]


def _davis(lines: list[str]) -> TextSection:
    """`#DaVis 8 2D-vector 16 NY NX "position" "mm" ...`, or `#DaVis 10.x 2C vector field 4 NY NX "x [mm]";...`."""
    header = lines[0]
    rows = lines[1:]
    vectors = _DAVIS_VECTORS.search(header)
    if not vectors:
        raise NotAField(f"It is a DaVis export, but not of vectors: {header[:50].strip()}")
    facts = HeaderFacts(points=int(vectors["ny"]) * int(vectors["nx"]), zero_is_invalid=True, rows_from_top=True)
    labels = _davis_labels(header, rows, is_stereo=vectors["components"] == "3")
    return TextSection(rows, first_line=2, labels=labels, facts=facts)


def _davis_labels(header: str, rows: list[str], is_stereo: bool) -> list[str]:
    """Version 10 quotes the labels. Earlier ones quote only quantities and their units."""
    quoted = re.findall(r'"([^"]*)"', header)
    if any("[" in label for label in quoted):
        return quoted
    names = "xyuv"
    if is_stereo:
        first_row = next((row for row in rows if row.strip()), "")
        width = len(re.split(r"[\s;]+", first_row.strip(" \t;")))
        names = "xyuvw" if width == 5 else "xyzuvw"
    length_unit, speed_unit = (quoted[1], quoted[-1]) if len(quoted) > 1 else ("", "")
    return [f"{name} [{length_unit if name in 'xyz' else speed_unit}]" for name in names]


def _dantec(lines: list[str], head: str) -> TextSection:
    start = next(index for index, line in enumerate(lines) if _DANTEC_DATA in line) + 1
    size = re.search(r"Width=(\d+)\W+Height=(\d+)", head)
    stamp = _DANTEC_STAMP.search(head)
    facts = HeaderFacts(
        points=int(size[1]) * int(size[2]) if size else None,
        time=(number(stamp[1]) or 0.0) * SECONDS_IN.get(stamp[2], 1.0) if stamp else None,
    )
    return TextSection(lines[start:], first_line=start + 1, facts=facts, flag_names={"status": "dantec status"})
