"""From whatever a user hands to `send`, to binary samples."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from flumecast.arrays import Floats, Ints
from flumecast.model.samples.numbers import as_numbers
from flumecast.model.samples.reading import Samples, is_labelled, table_clock, table_times, table_values
from flumecast.model.samples.times import Receiver, sample_times
from flumecast.wire import MAX_SEQ


def values_and_times(samples: Samples, t: ArrayLike | None, model: Receiver) -> tuple[Floats, Any]:
    """`(sample, channel)` values, and their times in the model's unit, or NaN to leave those to the server.

    Unlike a model, this passes an infinite value on: the server records a gap for that one sample.
    """
    if not _are_plain_numbers(samples):
        samples = _as_table_if_one_labelled_row(samples)
        if is_labelled(samples):
            # An index that only counts rows may start again in each table, so the server counts instead.
            if t is None and table_clock(samples) is not None:
                t = table_times(samples, model)
            samples = table_values(samples, model)
        samples = as_numbers(samples, "Values")
    rows = np.array(samples, np.float32, ndmin=2, copy=None)
    if rows.ndim != 2 or rows.shape[1] != len(model.channels):
        raise ValueError(f"they have shape {np.shape(samples)}, and the model takes {len(model.channels)} channels")
    if t is None:
        return rows, np.nan

    times = t if _are_plain_numbers(t) else sample_times(t, model.time_unit)
    if np.size(times) != len(rows):
        raise ValueError(f"there are {len(rows)} samples and {np.size(times)} times")
    return rows, times


def given_seqs(seq: ArrayLike, count: int, least: int) -> Ints:
    """`seq` is the first of `count` samples', or one for each."""
    seqs = np.asarray(seq, np.int64)
    if seqs.ndim == 0:
        seqs = seqs + np.arange(count)
    if (np.diff(seqs, prepend=least - 1) <= 0).any() or (seqs > MAX_SEQ).any():
        raise ValueError(f"seqs must rise, from {least} to {MAX_SEQ}")
    return seqs


def _are_plain_numbers(values: object) -> bool:
    """Whether there can be no mask, label or unit to honour. A control loop cannot wait for the search for one."""
    if type(values) is np.ndarray:
        return values.dtype.kind in "fiu"
    return isinstance(values, float) or (type(values) is list and set(map(type, values)) <= {float, int})


def _as_table_if_one_labelled_row(samples: Any) -> Any:
    """One row of a table is a Series, or a DataArray of one dimension, whose index holds the columns' names."""
    pandas = sys.modules.get("pandas")  # as in `is_labelled`
    xarray = sys.modules.get("xarray")
    if xarray is not None and isinstance(samples, xarray.DataArray) and samples.ndim == 1:
        samples = samples.to_series()
    if pandas is None or not isinstance(samples, pandas.Series):
        return samples
    if not all(isinstance(label, str) for label in samples.index):
        return samples
    return pandas.DataFrame([samples.tolist()], columns=samples.index)
