"""Which of a file's arrays are the field, and which its coordinates."""

from collections.abc import Collection

from flumecast.errors import listing
from flumecast.field_options import ReadOptions
from flumecast_offline.readers import flags, roles
from flumecast_offline.readers.containers.store import Variable
from flumecast_offline.readers.errors import NotAField

MOST_COMPONENTS = 3
_PACKED_NAMES = ("velocity", "vel", "uv", "uvw", "u")  # of one array that holds every component
_USABLE_RANKS = {"x": (1, 2, 3), "y": (1, 2, 3), "t": (0, 1)}  # x may be a line, a mesh, or a mesh for each frame


def field_labels(variables: dict[str, Variable], options: ReadOptions) -> dict[str, str]:
    """Each component's name with its array's label. A lone array may hold several components."""
    planes = {label: variable for label, variable in variables.items() if len(variable.extent) >= 2}
    if options.variables:
        return roles.components(planes, options)
    # A series is the field; a single plane of a like name is its mean.
    series = [label for label, variable in planes.items() if len(variable.extent) > 2]
    if velocity := roles.components(series, options) or roles.components(planes, options):
        return velocity
    if label := _lone_field(planes, series, options):
        return {roles.leaf(label): label}
    held = listing([f"{label} {variable.extent}" for label, variable in (planes or variables).items()])
    raise NotAField(f"It has no arrays known as u and v. Name them with `variables=`; its arrays: {held}.")


def _lone_field(planes: Collection[str], series: Collection[str], options: ReadOptions) -> str | None:
    candidates = [
        label
        for label in planes
        if not flags.is_flag(label) and label not in options.coordinates and not roles.fits(label, "xyz")
    ]
    candidates = [label for label in candidates if label in series] or candidates
    packed = [label for label in candidates if roles.leaf(label).lower() in _PACKED_NAMES]
    if len(packed) == 1:
        return packed[0]
    return candidates[0] if len(candidates) == 1 else None


def find_coordinates(variables: dict[str, Variable], field: list[str], options: ReadOptions) -> dict[str, Variable]:
    """Those of "x", "y" and "t" that the file has for the arrays labelled `field`. Their own group comes first."""
    others = {label: variable for label, variable in variables.items() if label not in field}
    siblings = [label for label in others if _group(label) == _group(field[0])]
    candidates = siblings if roles.find("x", siblings) and not options.coordinates else others
    x, y = roles.plane(candidates, options, varies=lambda label: bool(others[label].extent))
    t = roles.coordinate("t", candidates, options) or roles.find("t", others)
    labels = {role: label for role, label in (("x", x), ("y", y), ("t", t)) if label}
    # Dimensions with names of their own, such as (step, r, s), have coordinates under those names.
    for role, dim in zip("xyt", reversed(variables[field[0]].dims), strict=False):
        is_spare = dim in others and dim not in labels.values()
        if role not in labels and is_spare and others[dim].shape[0] > MOST_COMPONENTS:
            labels[role] = dim
    return {role: others[label] for role, label in labels.items() if len(others[label].extent) in _USABLE_RANKS[role]}


def _group(label: str) -> str:
    return label.rpartition("/")[0]
