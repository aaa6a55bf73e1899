"""Estimates of frames that the weights had not seen."""

from dataclasses import dataclass

import numpy as np

from flumecast.arrays import Floats, Ints
from flumecast_offline.bases.basis import Basis
from flumecast_offline.evaluation.playback import Playback
from flumecast_offline.flows.flow import Flow
from flumecast_offline.methods.fit import Rehearsal


@dataclass(frozen=True)
class Unseen:
    """The rehearsed frames, and then any held-out ones. Nothing is chosen by them."""

    flow: Flow
    basis: Basis
    rehearsal: Rehearsal
    held_out: Playback | None = None

    @property
    def frames(self) -> Ints:
        """Ascending."""
        return np.concatenate([self.rehearsal.frames, *([self.held_out.frames] if self.held_out else [])])

    @property
    def coefficients(self) -> Floats:
        """`(frame, mode)`."""
        later = [self.held_out.estimates.coefficients] if self.held_out else []
        return np.vstack([self.rehearsal.coefficients, *later], dtype=np.float32)
