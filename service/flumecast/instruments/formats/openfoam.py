"""The files of OpenFOAM's `probes` function, whose header says where each probe is."""

import re
from collections.abc import Sequence

from flumecast.instruments.formats.format import TIME_LABEL, LogFormat
from flumecast.instruments.tables.cells import number
from flumecast.instruments.tables.sniffing import sniff
from flumecast.instruments.track import StatedProbe

_BRACKET = re.compile(r"[()]")  # around each vector
_COMPONENTS = {1: [""], 3: ["u", "v", "w"]}  # by their number; those of a tensor are numbered


def is_openfoam(first_line: str) -> bool:
    """Whether a log that starts so is one."""
    return re.match(r"#\s*(Probe\s+0\s+\(|x\s+[-\d])", first_line) is not None


def openfoam_format(lines: Sequence[str]) -> LogFormat | None:
    """None until `lines` reach the first row."""
    table = sniff([_BRACKET.sub("", line) for line in lines])
    if table is None:
        return None
    log_format = LogFormat(table, clutter=_BRACKET)
    places = _places("\n".join(lines[: table.start]))
    if not places:
        return log_format
    n_components = (len(table.kinds) - 1) // len(places)
    components = _COMPONENTS.get(n_components, [str(index) for index in range(n_components)])
    table.labels = [TIME_LABEL]
    for probe, (x, y) in enumerate(places):
        for component in components:
            log_format.probes[len(table.labels)] = StatedProbe(x, y, component)
            table.labels.append(f"probe{probe}_{component}".rstrip("_"))
    return log_format


def _places(header: str) -> list[tuple[float, float]]:
    places = re.findall(r"#\s*Probe\s+\d+\s+\((\S+)\s+(\S+)", header)
    if not places:  # older versions give a line of x and a line of y
        axes = [line.split() for line in re.findall(r"#\s*[xy]\s(.*)", header)]
        places = list(zip(*axes, strict=False)) if len(axes) == 2 else []
    return [(number(x) or 0.0, number(y) or 0.0) for x, y in places]
