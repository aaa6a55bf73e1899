"""Which variable or column is which, by the names that PIV programs give them.

A *label* is a variable's path or a column's heading, such as `piv/Vx [m/s]`. A *role* is u, v, w, x, y, z or t.
"""

import re
from collections.abc import Callable, Collection
from functools import lru_cache

from flumecast.errors import FlumecastError, listing
from flumecast.field_options import ReadOptions
from flumecast.labels import key, split_unit
from flumecast_offline.readers.errors import NotAField

# In order of preference. `{c}` is a component, `{a}` its axis and `{n}` its number.
_COMPONENT_SPELLINGS = """
    {c}filtered {c}filt {c} {c}original v{a} u{a} velocity{c} velocity{a} {a}velocity {c}velocity vel{a} vel{c}
    {c}vel {a}vel {c}component {c}{a} {c}mean {c}avg mean{c} averagevelocity{c} avgv{a} velocity{n} u{n} {c}inst
    {c}all {c}piv {c}{c} {c}s displacement{c} displacement{a} {a}displacement {c}pix {c}px d{a}
"""
_AXIS_SPELLINGS = """
    {a} {a}mm {a}m position{a} {a}position {a}pos pos{a} coordinate{a} {a}coordinate {a}coord {a}coords {a}grid
    grid{a} {a}{a} {a}s {a}g points{n} {a}pix {a}px
"""
SPELLINGS = {
    "u": _COMPONENT_SPELLINGS.format(c="u", a="x", n=0).split(),
    "v": _COMPONENT_SPELLINGS.format(c="v", a="y", n=1).split(),
    "w": _COMPONENT_SPELLINGS.format(c="w", a="z", n=2).split(),
    "x": [*_AXIS_SPELLINGS.format(a="x", n=0).split(), "lon", "longitude", "nx", "ix", "dataarraywidth"],
    "y": [*_AXIS_SPELLINGS.format(a="y", n=1).split(), "lat", "latitude", "ny", "iy", "dataarrayheight"],
    "z": _AXIS_SPELLINGS.format(a="z", n=2).split(),
    "t": ["time", "t", "times", "timestamp", "reltime", "frame", "frames", "snapshot", "nt", "it"],
}
_PIXELS = re.compile(r"p(ix|x)", re.I)


def leaf(label: str) -> str:
    """A label without its unit and the groups that it lies in."""
    return split_unit(label)[0].rsplit("/", 1)[-1]


def find(role: str, labels: Collection[str]) -> str | None:
    """The label that best fits a role. Calibrated columns come before pixels, and those before bare indices."""
    return _find(role, tuple(labels))


def fits(label: str, any_of: str) -> bool:
    """Whether `label` is a spelling of one of the roles in `any_of`, such as "xy"."""
    return any(find(role, [label]) for role in any_of)


@lru_cache(maxsize=64)  # every frame of a series asks the same
def _find(role: str, labels: tuple[str, ...]) -> str | None:
    spellings = SPELLINGS[role]
    ranked = []
    for label in labels:
        name = key(leaf(label))
        if name not in spellings:
            name = key(leaf(leaf(label)))  # Dantec's `x (mm)[mm]`
        if name in spellings and "|" not in label:  # |V| is the speed
            depth = label.count("/")
            is_fluctuation = "'" in label
            has_capitals = not leaf(label).islower()
            ranked.append((_unit_rank(label), spellings.index(name), depth, is_fluctuation, has_capitals, label))
    return min(ranked)[-1] if ranked else None


def _unit_rank(label: str) -> int:
    unit = split_unit(label)[1]
    if not unit:
        return 2
    return 1 if _PIXELS.match(unit) else 0


def components(labels: Collection[str], options: ReadOptions) -> dict[str, str]:
    """Component names with their labels; empty if the file has no pair that is known as a velocity."""
    return _chosen_components(labels, options.variables) if options.variables else _velocity_components(labels)


def _chosen_components(labels: Collection[str], variables: tuple[str, ...]) -> dict[str, str]:
    chosen = [_label_meant(name, labels, "variables") for name in variables]
    if len(set(chosen)) < len(chosen):
        raise FlumecastError(f"`variables=` names one variable twice: {', '.join(variables)}.")
    names = [leaf(label) for label in chosen]
    keep_names = len(chosen) not in (2, 3) or set(names) <= set("uvw")
    return dict(zip(names if keep_names else "uvw", chosen, strict=False))


def _velocity_components(labels: Collection[str]) -> dict[str, str]:
    velocity = {role: label for role in "uvw" if (label := find(role, labels))}
    by_key = {key(leaf(label)): label for label in labels}
    counted_from_one = "u1" in by_key and "u2" in by_key and "u0" not in by_key and "u" not in velocity
    if counted_from_one:
        return {role: by_key[f"u{number}"] for number, role in enumerate("uvw", 1) if f"u{number}" in by_key}
    for letter, axis in (("u", "x"), ("v", "y")):  # beside Vx and Vy, V is the speed; beside Ux and Uy, U is
        if {letter, f"{letter}x", f"{letter}y"} <= by_key.keys() and not {"u", "v"} <= by_key.keys():
            velocity[letter] = by_key[letter + axis]
    return velocity if len(velocity) > 1 else {}


def coordinate(role: str, labels: Collection[str], options: ReadOptions) -> str | None:
    """The label of x, y, z or t: the one that the user named, or else the best fit."""
    given = dict(zip("xyt", options.coordinates, strict=False))
    return _label_meant(given[role], labels, "coordinates") if role in given else find(role, labels)


def plane(
    labels: Collection[str], options: ReadOptions, varies: Callable[[str], bool]
) -> tuple[str | None, str | None]:
    """The labels of the two coordinates: x and y, or those that vary if the plane is x-z or z-y."""
    x, y, z = (coordinate(role, labels, options) for role in "xyz")
    if z and not options.coordinates and varies(z):
        if not (y and varies(y)):
            return x, z
        if not (x and varies(x)):
            return z, y
    return x, y


def _label_meant(name: str, labels: Collection[str], option: str) -> str:
    """The label that the user means by `name`, compared ever more loosely."""
    for form in (str, leaf, lambda label: key(leaf(label)), key):
        if matches := [label for label in labels if form(label) in (name, key(name))]:
            return matches[0]
    raise NotAField(f"`{option}=` names {name!r}, but the file has {listing(labels)}.")
