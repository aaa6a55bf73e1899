"""What each PIV program's header says about the table below it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from flumecast.errors import FlumecastError
from flumecast.instruments.tables.cells import number
from flumecast.labels import SECONDS_IN, key, split_unit
from flumecast_offline.readers.roles import NotAField

_NUMBER = r"[-+]?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?"
_TECPLOT_WORDS = r"(?:ZONE|DATASETAUXDATA|TITLE|TEXT|FILETYPE|VARAUXDATA)\b|[IJ]\s*=\s*\d"
_VALUES_LINE = re.compile(r"^[ \t]*(?:[-+]?\.?\d|[-+]?nan\b|[-+]?inf\b)", re.M | re.I)
_OWN_FLAGS = {"PIVview": ("flag", "pivview flag"), "DynamicStudio": ("status", "dantec status")}
_RECORD = re.compile(r"\n[ \t]*(?=[ZzTtDdGg])(?i:ZONE|TEXT|TITLE|DATASETAUXDATA|GEOMETRY)")


@dataclass
class Section:
    """The rows of one frame, or of a plain table."""

    lines: list[str]
    first_line: int = 1  # its number in the file
    labels: list[str] = field(default_factory=list)  # empty: the table's own header, if any
    size: int | None = None  # the number of grid points that the header promises
    time: float | None = None  # seconds
    zero_is_invalid: bool = False
    rows_from_top: bool = False  # rows follow the picture downwards, which shows the direction of y
    rename: dict[str, str] = field(default_factory=dict)


def sections(text: str) -> list[Section]:
    head = text[:20_000]
    if re.match(r"\W*#DaVis", head):
        return [_davis(text.split("\n"))]
    if "variables" in head.lower() and re.search(r"\bVARIABLES\s*=", head, re.I):
        return list(_tecplot(text))
    lines = text.split("\n")
    if ">>*DATA*<<" in head:
        return [_dantec(lines, head)]
    from_top = re.search(r"PIVlab|Vector type|^#\W*x\W+y\W+u\W+v\W+(flags|mask|sig2noise|s2n)", head[:300], re.I)
    return [Section(lines, rows_from_top=bool(from_top))]


def _davis(lines: list[str]) -> Section:
    """`#DaVis 8 2D-vector 16 NY NX "position" "mm" ...`, or `#DaVis 10.x 2C vector field 4 NY NX "x [mm]";...`."""
    kind = re.search(r"([23])[DC][- ]vector\D*\d+\s+(\d+)\s+(\d+)", lines[0], re.I)
    if not kind:
        raise NotAField(f"It is a DaVis export, but not of vectors: {lines[0][:50].strip()}")
    quoted = re.findall(r'"([^"]*)"', lines[0])
    width = len(re.split(r"[\s;]+", next((line for line in lines[1:] if line.strip()), "").strip(" \t;")))
    if any("[" in label for label in quoted):
        labels = quoted
    else:
        length, speed = (quoted[1], quoted[-1]) if len(quoted) > 1 else ("", "")
        names = "xyuv" if kind[1] == "2" else "xyuvw" if width == 5 else "xyzuvw"
        labels = [f"{name} [{length if name in 'xyz' else speed}]" for name in names]
    return Section(lines[1:], 2, labels, int(kind[2]) * int(kind[3]), zero_is_invalid=True, rows_from_top=True)


def _dantec(lines: list[str], head: str) -> Section:
    start = next(index for index, line in enumerate(lines) if ">>*DATA*<<" in line) + 1
    size = re.search(r"Width=(\d+)\W+Height=(\d+)", head)
    stamp = re.search(rf"TimeStamp:[ \t]*(?:#\d+,\s*)?({_NUMBER})[ \t]*(\w*)[\s,;\"]*$", head, re.M)
    return Section(
        lines[start:],
        start + 1,
        size=int(size[1]) * int(size[2]) if size else None,
        time=(number(stamp[1]) or 0.0) * SECONDS_IN.get(stamp[2], 1.0) if stamp else None,
        rename={"status": "dantec status"},
    )


def _tecplot(text: str) -> Iterator[Section]:
    """Ordered zones, packed by point or by block. TSI's .vec is this with its header on one line."""
    position, preamble = 0, ""
    labels: list[str] = []
    while values := _VALUES_LINE.search(text, position):
        header = text[position : values.start()]
        if labels and "ZONE" not in header.upper():
            return
        record = _RECORD.search(text, values.start())
        following = record.start() if record else None
        body = text[values.start() : following]
        if not labels:
            labels, preamble = _tecplot_labels(header), header
        settings = {name.upper(): value for name, value in re.findall(r'(\w+)\s*=\s*("[^"]*"|[^\s,]+)', header)}
        packing = (settings.get("F", "") + settings.get("DATAPACKING", "") + settings.get("ZONETYPE", "")).upper()
        if "FE" in packing or "VARSHARELIST" in settings or "CELLCENTERED" in header.upper():
            raise NotAField(
                "Its Tecplot zone is unstructured, cell-centred or shares variables. Export ordered points."
            )
        sizes = [int(settings[axis]) for axis in "IJK" if settings.get(axis, "").isdigit()]
        lines = body.split("\n")
        if "BLOCK" in packing or len(re.split(r"\s*[,;]\s+|\s+|[,;]", lines[0].strip(" \t,;"))) < len(labels):
            lines = _reflowed(body, len(labels), packing)
        yield Section(
            lines,
            text.count("\n", 0, values.start()) + 1,
            labels,
            int(np.prod(sizes)) if len(sizes) > 1 else None,
            number(settings["SOLUTIONTIME"].strip('"')) if "SOLUTIONTIME" in settings else None,
            # DaVis marks a missing vector by zeros alone unless it writes isValid.
            zero_is_invalid='"Frame ' in header and not any(key(label) == "isvalid" for label in labels),
            rows_from_top='"Frame ' in header,
            rename={flag: own for program, (flag, own) in _OWN_FLAGS.items() if program in preamble},
        )
        if following is None:
            return
        position = following


def _tecplot_labels(header: str) -> list[str]:
    bare = re.sub(r"^\s*#.*", "", header, flags=re.M)
    listed = re.search(rf'VARIABLES\s*=((?:"[^"]*"|(?!\b(?:{_TECPLOT_WORDS}))[^"])*)', bare, re.I)
    names = re.findall(r""""([^"]*)"|'([^']*)'|([^\s,;"]+(?: ?\[[^\]]*\])?)""", listed[1] if listed else "")
    units = dict(re.findall(r"^#.*?'(\w+)'.* in \[(.*)\]", header, re.M))  # PIVview gives them in comments
    labels = ["".join(name) for name in names]
    return [f"{label} [{units[label]}]" if label in units and not split_unit(label)[1] else label for label in labels]


def _reflowed(body: str, width: int, packing: str) -> list[str]:
    """One line a point, from values that run on regardless of lines."""
    values = body.replace(",", " ").split()
    if not width or len(values) % width:
        raise FlumecastError(f"Its {len(values)} values do not fill {width} variables. The file may be cut short.")
    table = np.array(values, object)
    by_block, by_point = table.reshape(width, -1).T, table.reshape(-1, width)
    # The default packing depends on Tecplot's version. In the right one, the values of x repeat.
    is_block = "BLOCK" in packing or ("POINT" not in packing and len(set(by_block[:, 0])) < len(set(by_point[:, 0])))
    return [" ".join(row) for row in (by_block if is_block else by_point)]
