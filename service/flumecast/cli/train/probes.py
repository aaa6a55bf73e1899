"""The probes that training prints: where each goes, and what each kind was taken to be."""

from collections.abc import Iterator

from rich.table import Table

from flumecast.analysis.pictures import axis_label
from flumecast.cli.common.terminal import table
from flumecast.model import Channel, Manifest
from flumecast.model.bundle.folder import PROBE_TABLE
from flumecast.model.instrument import Instrument, Law
from flumecast_offline.export.probe_layout import has_kinds, measured

LISTED_CHANNELS = 60  # about a screen


def channel_table(manifest: Manifest) -> Table:
    """In feed order."""
    axes = [axis_label(axis, manifest.grid.coordinate_unit(axis)) for axis in manifest.grid.axes]
    with_kinds = has_kinds(manifest.channels)
    shown = table("channel", *(["kind"] if with_kinds else []), "measures", *axes)
    for channel in manifest.channels[:LISTED_CHANNELS]:
        turned = f", turned {channel.angle:g} degrees" if channel.angle else ""
        kind = [channel.instrument.kind] if with_kinds else []
        place = [f"{coordinate:g}" for coordinate in channel.place or ()]
        shown.add_row(channel.name, *kind, _known(channel) if channel.range else measured(channel) + turned, *place)
    if len(manifest.channels) > LISTED_CHANNELS:
        shown.add_row(f"{len(manifest.channels) - LISTED_CHANNELS} more in {PROBE_TABLE}")
    return shown


def _known(channel: Channel) -> str:
    return f"plan, {channel.ahead:.4g} ahead" if channel.ahead else f"input, {channel.describe_range()}"


def describe_kinds(manifest: Manifest) -> Iterator[str]:
    """A few lines for each, so that a preset's figures are never taken unseen."""
    for instrument in dict.fromkeys(channel.instrument for channel in manifest.channels if channel.instrument.kind):
        yield from _describe(instrument, manifest)


def _describe(instrument: Instrument, manifest: Manifest) -> Iterator[str]:
    length = manifest.grid.length_unit
    time = "frames" if manifest.time_unit is None else manifest.time_unit
    velocity = manifest.grid.units[0]
    tolerance = instrument.tolerance
    traits = _stated(
        ("rate ", instrument.rate or manifest.rate, " Hz" if time == "s" else ""),
        ("noise ", instrument.noise, f" {velocity}"),
        ("volume ", instrument.volume, f" {length}"),
        ("delay ", instrument.delay, f" {time}"),
        ("lag ", instrument.lag, f" {time}"),
    )
    yield f"  {instrument.kind}: {traits}"
    if within := _stated(
        ("position ", tolerance.position, f" {length}"),
        ("angle ", tolerance.angle, " deg"),
        ("gain ", 100 * tolerance.gain, "%"),
        ("delay ", tolerance.delay, f" {time}"),
    ):
        yield f"    tolerance: {within}"
    if instrument.law:
        yield f"    fed in {instrument.law.unit}: {_formula(instrument.law)}, with U in {velocity or 'the data units'}"
    elif instrument.measures != "components":
        yield "    fed as velocities, since no King's law or density was given"


def _stated(*figures: tuple[str, float | None, str]) -> str:
    """Those that are not zero, each between its name and its unit."""
    return ", ".join(f"{name}{float(f'{value:.3g}'):g}{unit}".strip() for name, value, unit in figures if value)


def _formula(law: Law) -> str:
    reading = "reading" if law.power == 1 else f"reading^{law.power:g}"
    constant = f"{law.a:g} + " if law.a else ""
    return f"{reading} = {constant}{law.b:g} U^{law.n:g}"
