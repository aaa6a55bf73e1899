"""Fills the holes that `examine` marked."""

from flumecast_offline.data.damage import Damage
from flumecast_offline.data.snapshots import Snapshots
from flumecast_offline.flows.gappy import fill_by_pod, fill_with_means


def mend(snapshots: Snapshots, damage: Damage, frames: int, by_pod: bool, seed: int) -> str:
    """Fill the holes in place, learning from the first `frames` only, and say what was done."""
    if not snapshots.holes:
        return f"{damage.describe()}."
    fill_with_means(snapshots, snapshots.holes, frames)
    if not by_pod:
        return f"{damage.describe()}; cleaning is off, so the missing ones count as their point's mean."
    hole_share = (damage.dropouts + damage.outliers) / damage.vectors
    rank = fill_by_pod(snapshots, snapshots.holes, frames=frames, hole_share=hole_share, seed=seed)
    return f"{damage.describe()}; these were filled by gappy POD with {rank} modes."
