"""Which variable or column is which, by the names that PIV programs give them."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

from flumecast.errors import FlumecastError
from flumecast.field_options import ReadOptions
from flumecast.labels import key, split_unit

# Each tuple is in order of preference. `{c}` is a component, `{a}` its axis and `{n}` its number.
_COMPONENT = (
    *("{c}filtered", "{c}filt", "{c}", "{c}original", "v{a}", "u{a}", "velocity{c}", "velocity{a}", "{a}velocity"),
    *("{c}velocity", "vel{a}", "vel{c}", "{c}vel", "{a}vel", "{c}component", "{c}{a}", "{c}mean", "{c}avg", "mean{c}"),
    *("averagevelocity{c}", "avgv{a}", "velocity{n}", "u{n}", "{c}inst", "{c}all", "{c}piv", "{c}{c}", "{c}s"),
    *("displacement{c}", "displacement{a}", "{a}displacement", "{c}pix", "{c}px", "d{a}"),
)
_AXIS: tuple[str, ...] = (
    "{a}",
    "{a}mm",
    "{a}m",
    "position{a}",
    "{a}position",
    "{a}pos",
    "pos{a}",
    "coordinate{a}",
    "{a}coordinate",
)
_AXIS += ("{a}coord", "{a}coords", "{a}grid", "grid{a}", "{a}{a}", "{a}s", "{a}g", "points{n}", "{a}pix", "{a}px")
SPELLINGS: dict[str, tuple[str, ...]] = {
    **{
        c: tuple(s.format(c=c, a=a, n=n) for s in _COMPONENT) for n, (c, a) in enumerate(zip("uvw", "xyz", strict=True))
    },
    **{a: tuple(s.format(a=a, n=n) for s in _AXIS) for n, a in enumerate("xyz")},
    "t": ("time", "t", "times", "timestamp", "reltime", "frame", "frames", "snapshot", "nt", "it"),
}
SPELLINGS["x"] += ("lon", "longitude", "nx", "ix", "dataarraywidth")
SPELLINGS["y"] += ("lat", "latitude", "ny", "iy", "dataarrayheight")
PIXELS = re.compile(r"p(ix|x)", re.I)


class NotAField(FlumecastError):
    """The file holds something else. In a folder it is skipped."""


def leaf(label: str) -> str:
    """A label without its unit and the groups that it lies in."""
    return split_unit(label)[0].rsplit("/", 1)[-1]


def find(role: str, labels: Collection[str]) -> str | None:
    """The label that best fits a role. Calibrated columns come before pixels, and those before bare indices."""
    return _find(role, tuple(labels))


@lru_cache(maxsize=64)  # every frame of a series asks the same
def _find(role: str, labels: tuple[str, ...]) -> str | None:
    spellings = SPELLINGS[role]
    ranked = []
    for label in labels:
        name, unit = key(leaf(label)), split_unit(label)[1]
        name = name if name in spellings else key(leaf(leaf(label)))  # Dantec's `x (mm)[mm]`
        if name in spellings and "|" not in label:
            calibration = 1 if PIXELS.match(unit) else 0 if unit else 2
            ranked.append(
                (calibration, spellings.index(name), label.count("/"), "'" in label, not leaf(label).islower(), label)
            )
    return min(ranked)[-1] if ranked else None


def named(name: str, labels: Collection[str], option: str) -> str:
    """The label that the user means by `name`."""
    for form in (str, leaf, lambda label: key(leaf(label)), key):
        if matches := [label for label in labels if form(label) in (name, key(name))]:
            return matches[0]
    raise NotAField(f"{option} names {name!r}, but the file has {listing(labels)}.")


def components(labels: Collection[str], options: ReadOptions) -> dict[str, str]:
    """Component names with their labels; empty if the file has no pair that is known as a velocity."""
    if options.variables:
        chosen = [named(name, labels, "--variables") for name in options.variables]
        if len(set(chosen)) < len(chosen):
            raise FlumecastError(f"--variables names one variable twice: {', '.join(options.variables)}.")
        own = [leaf(label) for label in chosen]
        keep_names = len(chosen) not in (2, 3) or set(own) <= set("uvw")
        return dict(zip(own if keep_names else "uvw", chosen, strict=False))
    found = {role: label for role in "uvw" if (label := find(role, labels))}
    keys = {key(leaf(label)): label for label in labels}
    if "u1" in keys and "u2" in keys and "u0" not in keys and "u" not in found:  # counted from one
        return {role: keys[name] for role, name in zip("uvw", ("u1", "u2", "u3"), strict=True) if name in keys}
    for letter in "uv":  # beside Vx and Vy, V is the speed; beside Ux and Uy, U is
        if {letter, f"{letter}x", f"{letter}y"} <= keys.keys() and not {"u", "v"} <= keys.keys():
            found[letter] = keys[letter + {"u": "x", "v": "y"}[letter]]
    return found if len(found) > 1 else {}


def coordinate(role: str, labels: Collection[str], options: ReadOptions) -> str | None:
    given = dict(zip("xyt", options.coordinates, strict=False))
    return named(given[role], labels, "--coordinates") if role in given else find(role, labels)


def plane(labels: Collection[str], options: ReadOptions, varies: Callable[[str], bool]) -> tuple[str | None, ...]:
    """The labels of the two coordinates: x and y, or those that vary if the plane is x-z or z-y."""
    x, y, z = (coordinate(role, labels, options) for role in "xyz")
    if z and not options.coordinates and varies(z):
        return (x, z) if not (y and varies(y)) else (z, y) if not (x and varies(x)) else (x, y)
    return x, y


def listing(names: Collection[str], most: int = 12) -> str:
    shown: Sequence[str] = list(names)[:most]
    return (", ".join(shown) or "none") + (f" and {len(names) - most} more" if len(names) > most else "")


def natural(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name.lower()))]
