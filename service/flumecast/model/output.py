"""An output: one number that a model estimates directly, beside the field."""

from flumecast.frozen import Frozen

UNCERTAINTY = "_uncertainty"  # after an output's name, for its standard deviation in a file or a Dataset


class Output(Frozen):
    """A logged quantity that is not measured live, such as lift, or a quantity of the field."""

    name: str
    unit: str = ""
    description: str = ""  # for people
    speed_power: float | None = None  # it grows as the free-stream speed to this power; None if nobody knows
    least: float | None = None  # as an energy or an area has


class OutputScore(Frozen):
    """One output's figures on frames that the model had not fitted."""

    error: float  # r.m.s. error over r.m.s. fluctuation
    rms_error: float  # in its unit
    correlation: float
    coverage: float  # the share of values inside the 95% band
