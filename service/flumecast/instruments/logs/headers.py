"""What each instrument's header says about the table below it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.instruments.tables.cells import DateOrder, number, split
from flumecast.instruments.tables.sniffing import sniff
from flumecast.instruments.tables.table import ENCODING, Kind, Table

# Up to three leading columns, the status, then four each of velocity, amplitude, signal-to-noise and correlation.
_VECTRINO_ROW = re.compile(r"\s*((?:[\d.,]+\s+){1,3})[01]{1,8}(?:(?:\s+-?[\d.,]+){4}(?:\s+\d+){4}){2}\s*")
_LABEL = re.compile(r"([^\W\d]\w*)\s?[:=]\s?")
_LABELLED_ROW = re.compile(rf"(?:{_LABEL.pattern}[-+]?[\d.]+(?:[,;\s]+|$)){{2,}}")
_RATE = re.compile(r"\W*(?:sampl\w*|scan)[ _]?(?:rate|freq\w*)\W*(\d+(?:[.,]\d+)?)\s*(k?)(?:Hz|S/s)", re.I)
_BRACKET = re.compile(r"[()]")


@dataclass
class Format:
    table: Table
    rate: float | None = None  # of rows, where no column holds times
    start: float = 0.0
    places: dict[int, tuple[float, float, str]] = field(default_factory=dict)  # by column
    clutter: re.Pattern[str] | None = None  # to be taken out of each row
    has_segments: bool = False  # headers recur between the rows

    def clean(self, lines: Sequence[str]) -> Sequence[str]:
        return [self.clutter.sub("", line) for line in lines] if self.clutter else lines


def recognise(lines: Sequence[str], path: Path | None, date_order: DateOrder | None) -> Format | None:
    """The format of a log that starts with `lines`; None until they reach its first row."""
    if lines and lines[0].startswith("LabVIEW Measurement"):
        return _labview(lines)
    if lines and re.match(r"#\s*(Probe\s+0\s+\(|x\s+[-\d])", lines[0]):
        return _openfoam(lines)
    labelled = [line for line in lines[-3:] if _LABELLED_ROW.fullmatch(line.strip())]
    if len(labelled) > 1 and (
        table := sniff([_LABEL.sub("", line) for line in lines])
    ):  # u:0.1,v:0.2, as from Arduinos
        table.labels = _LABEL.findall(labelled[-1])
        return Format(table, clutter=_LABEL)
    table = sniff(lines, date_order)
    if table is None:
        return None
    if not table.labels and (nortek := _nortek(table, lines[table.start], path)):
        return nortek
    stated = next(filter(None, map(_RATE.match, lines[: table.start])), None)
    return Format(table, (number(stated[1]) or 0) * (1000 if stated[2] else 1) or None if stated else None)


def _labview(lines: Sequence[str]) -> Format | None:
    start = next((index + 1 for index, line in enumerate(lines) if line.startswith("X_Value")), len(lines))
    if not any(line.strip() for line in lines[start:]):
        return None
    separator = lines[start - 1][len("X_Value")]
    header = {cells[0]: cells[1:] for line in lines[:start] if (cells := split(line, separator))}
    names = split(lines[start - 1].rstrip(separator), separator)
    units = ["", *header.get("Y_Unit_Label", []), *[""] * len(names)]
    labels = [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=False)]
    labels = ["time [s]" if label == "X_Value" else label for label in labels]
    mark = (
        ","
        if separator != "," and "," in lines[start].rpartition(separator)[0] + header.get("Decimal_Separator", [""])[0]
        else "."
    )
    kinds = [Kind.TEXT if name == "Comment" else Kind.NUMBER for name in names]
    if not split(lines[start], separator)[0]:  # X_Columns No
        labels[0] = "-"
    step, first = (number(header.get(name, [""])[0]) for name in ("Delta_X", "X0"))
    table = Table(separator, kinds, [mark] * len(names), start, labels)
    return Format(
        table, 1 / step if step and step > 0 else None, first if first and first == first else 0.0, has_segments=True
    )


def _openfoam(lines: Sequence[str]) -> Format | None:
    table = sniff([_BRACKET.sub("", line) for line in lines])
    if table is None:
        return None
    header = "\n".join(lines[: table.start])
    places = re.findall(r"#\s*Probe\s+\d+\s+\((\S+)\s+(\S+)", header)
    places = places or list(zip(*map(str.split, re.findall(r"#\s*[xy]\s(.*)", header)), strict=False))  # older versions
    probes = [(n, *map(number, place)) for n, place in enumerate(places) if len(place) == 2]
    if not probes:
        return Format(table, clutter=_BRACKET)
    each = (len(table.kinds) - 1) // len(probes)
    components = {1: [""], 3: list("uvw")}.get(each, list(map(str, range(each))))
    columns = [(f"probe{n}_{c}".rstrip("_"), (x or 0.0, y or 0.0, c)) for n, x, y in probes for c in components]
    table.labels = ["time [s]", *(name for name, _ in columns)]
    return Format(table, places={index: place for index, (_, place) in enumerate(columns, 1)}, clutter=_BRACKET)


def _nortek(table: Table, row: str, path: Path | None) -> Format | None:
    """A Vectrino's rows show their layout; other Nortek instruments list theirs in the .hdr file beside them."""
    beside = [path.with_suffix(suffix) for suffix in (".hdr", ".HDR")] if path else []
    header = next((file.read_text(ENCODING, "replace") for file in beside if file.is_file()), "")
    if re.search(r"Coordinate system\s+BEAM", header):
        raise FlumecastError(f"{path} holds velocities along the beams. Export it in XYZ coordinates.")
    if match := _VECTRINO_ROW.fullmatch(row):
        # Real headers swap the names of the counter and the status, so these come from the row.
        before = ["-" if cell.isdigit() else "time [s]" for cell in match[1].split()]
        before[-1] = "counter" if before[-1] == "-" else before[-1]
        velocities = [f"{name} [m/s]" for name in ("u", "v", "w", "w2")]
        table.labels = [*before, "-", *velocities, *["-"] * 8, *["correlation [%]"] * 4]
    elif listed := re.search(r"\.dat\]\s*\n((?: *\d+ .*\n?)+)", header, re.I):
        components = iter(("u", "v", "w", "w2"))
        table.labels = [
            f"{next(components, '-')} [m/s]"
            if name == "Velocity"
            else "correlation [%]"
            if name == "Correlation"
            else "-"
            for name in re.findall(r"^ *\d+ +(\w+)", listed[1], re.M)
        ]
    else:
        return None
    rate = re.search(r"Sampling rate\s+([\d.]+) Hz", header)
    return Format(table, float(rate[1]) if rate else None)
