"""manifest.json: all that a bundle says about itself."""

from typing import Annotated, Self

from pydantic import Field, JsonValue, PositiveFloat, PositiveInt, StringConstraints, model_validator

from flumecast.frozen import Frozen
from flumecast.model.geometry.grid import Grid

FORMAT = 1
FREESTREAM = "freestream"
FileName = Annotated[str, StringConstraints(pattern=r"^[a-z_]+(\.[0-9]+)?\.onnx$")]


class Channel(Frozen):
    """One number that a probe measures."""

    name: str
    probe: str  # shared by the channels of one probe
    component: str  # a component of the field, "freestream", or "signal" for an instrument known from its log alone
    x: float | None = None
    y: float | None = None
    angle: float | None = None  # degrees by which the probe's axes are turned from x towards y
    unit: str = ""
    speed_power: float = 1  # the reading grows as the free-stream speed to this power


class Score(Frozen):
    """One component's figures on held-out frames, taken before the weights were refitted on all frames."""

    error: float  # r.m.s. error over r.m.s. fluctuation
    correlation: float
    limit: float  # the error with perfect coefficients
    instant_error: float  # the error without history
    coverage: float  # the share of values inside the 95% band


class Memory(Frozen):
    """Which earlier samples a frame depends on, in the model's time unit."""

    lags: tuple[float, ...] = Field(min_length=1)  # the estimator reads the channels this long ago; the first is 0
    bridge: PositiveFloat  # samples further apart are not interpolated
    settle: PositiveFloat  # misfit, condition and free-stream speed are averaged over this
    stuck: PositiveFloat  # a value that holds this long is set aside


class Sparsity(Frozen):
    kept: PositiveInt
    ridge: PositiveFloat


class Manifest(Frozen):
    format: int = FORMAT
    grid: Grid
    channels: tuple[Channel, ...] = Field(min_length=1)
    time_unit: str | None  # None: time counts frames
    rate: PositiveFloat
    lead: float = 0
    basis: str
    placement: str
    method: str
    refine: str | None = None
    n_modes: PositiveInt
    conditions: tuple[str, ...] = Field(min_length=1, max_length=255)
    memory: Memory
    screen: bool = True
    sparsity: Sparsity | None = None  # for `l1`
    network_tolerance: float | None = None  # the network is off once a larger share of its inputs is imputed
    freestream: PositiveFloat | None = None  # the training speed; the last channel then reads today's
    scores: dict[str, dict[str, Score]] = Field(default_factory=dict)  # by condition, then component
    provenance: dict[str, JsonValue] = Field(default_factory=dict)
    files: dict[FileName, str] = Field(default_factory=dict)  # SHA-256 by name

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [channel.name for channel in self.channels]
        if len(set(names)) < len(names):
            raise ValueError(f"two channels are named {max(names, key=names.count)!r}")
        return self

    @property
    def n_probing(self) -> int:
        """The channels that probe the flow: all but the free-stream speed."""
        return len(self.channels) - (self.freestream is not None)
