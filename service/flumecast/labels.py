"""Names and units, as instruments and people write them above a column or on a file."""

import re
from functools import lru_cache
from pathlib import PurePath

CACHED_LABELS = 4096  # every frame of a series repeats the same few

_BRACKETED_UNIT = re.compile(r"(.+?)[\s_]*(?:\[([^\[\]]*)\]|\(([^()]*)\))")
_LENGTH = r"(?:[mcuµμ]?m|in|px|pix|pixels?)"
_TRAILING_UNIT = re.compile(
    rf"(.+?)(?:\s+in\s+|\s*/\s*|[\s_]+)({_LENGTH}(?:[/_](?:s|sec|frame|dt))?|mps|[muµμn]?s|sec)", re.I
)
_TIME_UNITS = {  # by their length in seconds
    1e-9: ("ns", "nanoseconds"),
    1e-6: ("us", "µs", "μs", "usec", "micros", "microseconds"),
    1e-3: ("ms", "msec", "millis", "milliseconds"),
    1.0: ("s", "sec", "secs", "second", "seconds"),
    60.0: ("min", "minute", "minutes"),
    3600.0: ("h", "hour", "hours"),
    86400.0: ("d", "day", "days"),
}
SECONDS_IN = {spelling: seconds for seconds, spellings in _TIME_UNITS.items() for spelling in spellings}
METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "µm": 1e-6, "μm": 1e-6, "in": 0.0254}
_METRES_A_SECOND = {"m/s": 1.0, "cm/s": 0.01, "mm/s": 0.001}
_TIME_NAMES = {
    *("time", "t", "times", "timestamp", "elapsed", "elapsedtime", "reltime", "relativetime", "arrivaltime"),
    *("second", "seconds", "sec", "millis", "micros", "unixtime", "epoch", "zeit", "temps", "tiempo"),
}


@lru_cache(maxsize=CACHED_LABELS)
def split_unit(label: str) -> tuple[str, str]:
    """`U[m/s]`, `U (m/s)` and `U m/s` all give `("U", "m/s")`."""
    label = label.strip().strip("\"'").strip()
    if match := _BRACKETED_UNIT.fullmatch(label):
        unit = (match[2] or match[3] or "").strip()
        return match[1], "" if unit == "-" else unit
    if match := _TRAILING_UNIT.fullmatch(label):
        return match[1], match[2].replace("_", "/").replace("mps", "m/s")
    return label, ""


def with_unit(name: str, unit: str) -> str:
    """The label that `split_unit` takes apart again."""
    return f"{name} [{unit}]" if unit else name


@lru_cache(maxsize=CACHED_LABELS)
def key(name: str) -> str:
    """A name without its case, spaces and punctuation, for comparing."""
    return re.sub(r"[\W_]", "", name.lower())


def ungrouped_key(name: str) -> str:
    """`key`, without the number that Dantec gives each group of columns, as in AT{2}."""
    return key(name.partition("{")[0])


def is_time(label: str) -> bool:
    """Whether a column with this label holds times."""
    name, unit = split_unit(label)
    name = ungrouped_key(name)
    return name in _TIME_NAMES or (name == "at" and unit in SECONDS_IN)  # an LDA's arrival time


def conversion(unit: str, to: str) -> float | None:
    """The factor from one unit of speed to another. 1 if they are the same or one is unknown; None if there is none."""
    if unit == to or not unit or not to:
        return 1.0
    if unit in _METRES_A_SECOND and to in _METRES_A_SECOND:
        return _METRES_A_SECOND[unit] / _METRES_A_SECOND[to]
    return None


def split_speed(unit: str) -> tuple[str, str]:
    """The units of length and time in that of a speed: "m/s" and CF's "m s-1" both give `("m", "s")`."""
    match = re.fullmatch(r"(.+?)\s*/\s*(.+)|(\w+)[ .*](\w+)(?:\^|\*\*)?-1", unit)
    return (match[1] or match[3], match[2] or match[4]) if match else (unit, "")


def product_unit(first: str, second: str) -> str:
    """Of the product of two quantities; "" if either is unknown."""
    if not (first and second):
        return ""
    if first == second and first.isalpha():
        return f"{first}^2"
    return f"({first})^2" if first == second else f"({first}) ({second})"


def family(path: PurePath) -> str:
    """What the names of a series' files have in common: the name with # for each number."""
    return re.sub(r"[0-9]+", "#", path.name.lower())
