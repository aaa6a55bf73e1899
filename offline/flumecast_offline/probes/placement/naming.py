"""The channels of installed and newly placed probes."""

from itertools import count

from flumecast.arrays import Floats, Ints
from flumecast.errors import FlumecastError
from flumecast.model import Channel, Geometry
from flumecast.model.channels import repeated_name
from flumecast_offline.probes.placement.options import PlacementOptions, Rig


def measured_components(geometry: Geometry, rig: Rig) -> tuple[str, ...]:
    """What a probe measures; by default, every component."""
    indices = [geometry.component_index(name) for name in dict.fromkeys(rig.measure)]
    return tuple(geometry.components[index] for index in indices) or geometry.components


def count_channels(geometry: Geometry, options: PlacementOptions) -> int:
    """Installed and to be placed."""
    placed = options.channels or (options.probes or 0) * len(measured_components(geometry, options.rig))
    return placed + len(installed_channels(geometry, options.rig))


def installed_channels(geometry: Geometry, rig: Rig) -> list[Channel]:
    """Probes without a name are p1, p2 and so on."""
    channels = [
        _channel(geometry, probe.name or f"p{number}", component, (probe.x, probe.y), probe.angle)
        for number, probe in enumerate(rig.installed, 1)
        for component in probe.components or measured_components(geometry, rig)
    ]
    if name := repeated_name(channels):
        raise FlumecastError(f"Two installed channels are named {name}; rename a probe.")
    return channels


def placed_channels(geometry: Geometry, rig: Rig, cells: Ints, places: Floats) -> list[Channel]:
    """The channels of the chosen sites. Probes are numbered after the installed ones, in the order of the sites."""
    taken = {channel.probe for channel in installed_channels(geometry, rig)}
    free_names = (f"p{number}" for number in count(len(rig.installed) + 1) if f"p{number}" not in taken)
    probes: dict[tuple[float, ...], str] = {}
    channels = []
    for site_cells, place in zip(cells, map(tuple, places.tolist()), strict=True):
        if place not in probes:
            probes[place] = next(free_names)
        for cell in site_cells:
            channels.append(_channel(geometry, probes[place], geometry.components[cell // geometry.n_points], place))
    return channels


def _channel(
    geometry: Geometry, probe: str, component: str, place: tuple[float, ...], angle: float | None = None
) -> Channel:
    x, y = place
    unit = geometry.units[geometry.component_index(component)]
    return Channel(name=f"{probe}_{component}", probe=probe, component=component, x=x, y=y, angle=angle, unit=unit)
