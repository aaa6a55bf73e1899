"""Times in a model's own unit: those of samples, and those of a recording's frames."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError
from flumecast.labels import SECONDS_IN
from flumecast.model.channels import Channel
from flumecast.model.samples.numbers import as_numbers

FRAMES = "frame"  # the unit that files and Datasets state where time only counts frames
LONGEST_USUAL_INTERVAL = 1.5  # of the median; halfway to that of one lost sample


class Receiver(Protocol):
    """What samples are for: a model, its manifest, or a server's hello."""

    @property
    def channels(self) -> Sequence[Channel]: ...

    @property
    def rate(self) -> float: ...

    @property
    def time_unit(self) -> str | None: ...


def usual_step(times: Floats) -> float:
    """The mean of the intervals that are not gaps."""
    intervals = np.diff(times)
    if not len(intervals):
        return 1.0
    return float(intervals[intervals < LONGEST_USUAL_INTERVAL * np.median(intervals)].mean())


def sample_times(t: ArrayLike, time_unit: str | None, stated_unit: str = "") -> Floats:
    """`t` in a model's `time_unit`. Dates count from 1970; numbers without a `stated_unit` are in it already."""
    times = _as_array(t)
    stated_unit = stated_unit or getattr(t, "attrs", {}).get("units", "")  # a DataArray's
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "s")
    if times.dtype.kind == "m":
        numbers: Floats = times / np.timedelta64(1, "s")
        stated_unit = "s"
    else:
        numbers = as_numbers(times, "t").copy()
    if not stated_unit or stated_unit == (time_unit or FRAMES):
        return numbers
    if time_unit is None:
        raise FlumecastError("The model was trained without a rate, so `t=` counts frames. Give numbers, or none.")
    model_unit = time_unit or "s"  # as for logs
    if stated_unit not in SECONDS_IN or model_unit not in SECONDS_IN:
        raise FlumecastError(f"The times are in {stated_unit!r}; give them as numbers in the model's {model_unit!r}.")
    return numbers * SECONDS_IN[stated_unit] / SECONDS_IN[model_unit]


def _as_array(t: ArrayLike) -> NDArray[Any]:
    """Python's and pandas' dates and durations become numpy's."""
    try:
        times = np.asanyarray(t)
    except ValueError as error:
        raise FlumecastError(f"t must be one time for each sample: {error}.") from None
    if times.dtype != object or not times.size or not isinstance(times.flat[0], datetime | timedelta):
        return times
    import pandas as pd

    if isinstance(times.flat[0], timedelta):
        return np.asarray(pd.to_timedelta(times.ravel())).reshape(times.shape)
    return np.asarray(pd.to_datetime(times.ravel(), utc=True).tz_localize(None)).reshape(times.shape)


def frame_times(
    name: str, times: Floats, time_unit: str | None, model: Receiver, note: Callable[[str], None]
) -> Floats:
    """The `times` of the recording called `name` in the model's unit. A `time_unit` of None counts frames."""
    if time_unit == model.time_unit:
        return times
    if time_unit and model.time_unit:
        if SECONDS_IN.get(time_unit, time_unit) == SECONDS_IN.get(model.time_unit, model.time_unit):
            return times
        raise FlumecastError(
            f"{name} counts time in {time_unit!r} and the model in {model.time_unit!r}. "
            "Give the data the `rate=` that the training data had, or train again with one."
        )
    note("The data or the model states no time unit, so the frames are taken to come at the model's rate.")
    origin = 0 if time_unit is None else times[0]  # so that later frames of one recording carry on from earlier ones
    return (times - origin) / usual_step(times) / model.rate
