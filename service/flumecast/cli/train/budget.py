"""The tolerance budget that training prints, and whether a free-stream probe would pay."""

import math
from collections.abc import Iterator
from typing import Any

from rich.table import Table

from flumecast.cli.common.terminal import table
from flumecast.model import Manifest

LISTED_PROBES = 16  # of more, those whose position matters most
NOTICEABLE = 1.1  # times the model's error
PERCENT = 0.01


def budget_report(manifest: Manifest, budget: dict[str, Any]) -> Iterator[str | Table]:
    """`budget` is that of the model's provenance."""
    yield f"\nTolerance budget: the error that a fault adds. It joins the model's {budget['error']:.3f} in squares."
    yield _budget_table(manifest, budget)
    if manifest.freestream or not manifest.scales_with_speed:
        return
    error_then = math.hypot(budget["error"], budget["speed"])
    finding = (
        f"\nA flow {budget['speed_change']:.0%} faster would add {budget['speed']:.3f}, making {error_then:.3f}, "
        "until the model has followed it."
    )
    if error_then > NOTICEABLE * budget["error"]:
        finding += (
            "\nThat takes several periods and is good to a few percent. If the speed may change, a free-stream probe "
            "pays:\ntrain with --freestream U, the recording's speed."
        )
    yield finding


def _budget_table(manifest: Manifest, budget: dict[str, Any]) -> Table:
    probes: dict[str, dict[str, float]] = budget["probes"]
    totals = {fault: math.hypot(*(added[fault] for added in probes.values())) for fault in next(iter(probes.values()))}
    harmless = budget["error"] * math.sqrt(NOTICEABLE**2 - 1)
    tolerances = {fault: harmless / total if total else math.inf for fault, total in totals.items()}
    # Positions and delays go by the power of ten below their tolerance, so that the figures have few zeros.
    steps = {fault: _power_of_ten(tolerance) for fault, tolerance in tolerances.items()} | {"angle": 1, "gain": PERCENT}

    def amount(fault: str, size: float) -> str:
        if math.isinf(size):
            return "any"
        time_unit = "frames" if manifest.time_unit is None else manifest.time_unit
        units = {"position": f" {manifest.grid.length_unit}", "angle": " deg", "delay": f" {time_unit}", "gain": "%"}
        shown = float(f"{size / PERCENT if fault == 'gain' else size:.2g}")
        return f"{shown:g}{units[fault]}".strip()

    shown = table("probe", *(f"{fault}\nper {amount(fault, steps[fault])}" for fault in totals))
    listed = sorted(probes, key=lambda probe: -probes[probe]["position"])[:LISTED_PROBES]
    rows = {probe: added for probe, added in probes.items() if probe in listed}
    for label, added in (*rows.items(), (f"all {len(probes)} together", totals)):
        shown.add_row(label, *(f"{added[fault] * steps[fault]:.4f}" for fault in totals))
    shown.add_row(f"{NOTICEABLE - 1:.0%} more error at", *(amount(fault, tolerances[fault]) for fault in totals))
    return shown


def _power_of_ten(size: float) -> float:
    return float(10 ** math.floor(math.log10(size))) if 0 < size < math.inf else 1.0
