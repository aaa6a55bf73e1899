"""Names and units, as instruments and people write them above a column."""

import re
from functools import lru_cache

_BRACKETED = re.compile(r"(.+?)[\s_]*(?:\[([^\[\]]*)\]|\(([^()]*)\))")
_LENGTH = r"(?:[mcuµμ]?m|in|px|pix|pixels?)"
_TRAILING = re.compile(
    rf"(.+?)(?:\s+in\s+|\s*/\s*|[\s_]+)({_LENGTH}(?:[/_](?:s|sec|frame|dt))?|mps|[muµμn]?s|sec)", re.I
)
_SECONDS = {
    1e-9: ("ns", "nanoseconds"),
    1e-6: ("us", "µs", "μs", "usec", "micros", "microseconds"),
    1e-3: ("ms", "msec", "millis", "milliseconds"),
    1.0: ("s", "sec", "secs", "second", "seconds"),
    60.0: ("min", "minute", "minutes"),
    3600.0: ("h", "hour", "hours"),
    86400.0: ("d", "day", "days"),
}
SECONDS_IN = {spelling: seconds for seconds, spellings in _SECONDS.items() for spelling in spellings}
_METRES_A_SECOND = {"m/s": 1.0, "cm/s": 0.01, "mm/s": 0.001}
_TIMES = {"time", "t", "times", "timestamp", "elapsed", "elapsedtime", "reltime", "relativetime", "arrivaltime"}
_TIMES |= {"second", "seconds", "sec", "millis", "micros", "unixtime", "epoch", "zeit", "temps", "tiempo"}


@lru_cache(maxsize=4096)
def split_unit(label: str) -> tuple[str, str]:
    """`U[m/s]`, `U (m/s)` and `U m/s` all give `("U", "m/s")`."""
    label = label.strip().strip("\"'").strip()
    if match := _BRACKETED.fullmatch(label):
        unit = (match[2] or match[3] or "").strip()
        return match[1], "" if unit == "-" else unit
    if match := _TRAILING.fullmatch(label):
        return match[1], match[2].replace("_", "/").replace("mps", "m/s")
    return label, ""


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without its case, spaces and punctuation, for comparing."""
    return re.sub(r"[\W_]", "", name.lower())


def is_time(label: str) -> bool:
    name, unit = split_unit(label)
    name = key(name.partition("{")[0])
    return name in _TIMES or (name == "at" and unit in SECONDS_IN)  # an LDA's arrival time


def conversion(unit: str, to: str) -> float | None:
    """The factor from one unit of speed to another. 1 if they are the same or one is unknown; None if there is none."""
    if unit == to or not unit or not to:
        return 1.0
    if unit in _METRES_A_SECOND and to in _METRES_A_SECOND:
        return _METRES_A_SECOND[unit] / _METRES_A_SECOND[to]
    return None
