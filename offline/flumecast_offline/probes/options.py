"""What a user can say about the probes' signals."""

from pathlib import Path

from pydantic import NonNegativeFloat, PositiveFloat

from flumecast.instruments.options import LogOptions
from flumecast_offline.options.seeded import Seeded

MOST_CHANNELS = 2000  # four times the aerofoil paper's; the inputs' covariance grows as its square


class SignalOptions(Seeded):
    noise: NonNegativeFloat | None = None  # in the data's units
    probe_rate: PositiveFloat | None = None  # of the live probes, if it is not the PIV's
    history: bool = True  # a method that can may read earlier samples
    lead: NonNegativeFloat = 0  # how long after the newest sample the field lies
    freestream: PositiveFloat | None = None  # the recording's speed; adds a channel for today's
    probe_logs: tuple[Path, ...] = ()  # one a recording
    clock_offset: float | None = None  # log time less PIV time
    log: LogOptions = LogOptions()
