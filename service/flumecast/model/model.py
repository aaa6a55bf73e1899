"""A trained model, as its users meet it: the only way from samples to fields."""

from __future__ import annotations  # so that `inspect.signature` does not need the imports made for types alone

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flumecast.arrays import Floats
from flumecast.errors import FlumecastError, naming_the_extra
from flumecast.model.bundle.folder import Bundle, damaged, read_bundle, require_model_output, write_bundle
from flumecast.model.channels import PROBE_COLUMNS
from flumecast.model.description import describe_model
from flumecast.model.estimates import Estimates
from flumecast.model.inference.engine import CPU, THREADS, Engine
from flumecast.model.inference.moving import field_from_points
from flumecast.model.runtime import Runtime
from flumecast.model.samples.datasets import dataset_fields, field_array, field_dataset, sample_dataset
from flumecast.model.samples.numbers import as_numbers, sample_array
from flumecast.model.samples.reading import Samples, is_labelled, table_clock, timed_samples
from flumecast.model.streaming.stream import Stream
from flumecast.outputs.guard import OutputGuard

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes

    from flumecast_offline.evaluation.scoring import Scores

MOST_MOVING_POINTS = 100_000  # more than a PIV frame has vectors; their modes still fit in memory


def load(folder: str | PathLike[str], threads: int = THREADS, provider: str = CPU) -> Model:
    """Open and verify the model in `folder`. `threads` and `provider` are onnxruntime's, for decoding fields.

    >>> model = flumecast.load("models/jet")
    """
    path = Path(folder)
    engine = Engine(threads, provider)
    bundle = read_bundle(path)
    try:
        return Model(bundle, engine, path)
    except FlumecastError as error:
        raise damaged(path, str(error)) from None


class Model:
    """A trained model, from `flumecast.load` or `flumecast_offline.train`. It never changes, and is thread-safe.

    Samples are an array `(time, channel)` in the order of `channels`, or a DataFrame or Dataset with a column for
    each channel's name. NaN or a mask marks a missing value. Fields are `(time, component, y, x)`, NaN in solids.

    Attributes:
        channels: in feed order; each has `name`, `probe`, `component`, `x`, `y`, `unit` and `role`.
        outputs: what it estimates beside the field; each has `name` and `unit`.
        components, x, y: the names and coordinates of a field's axes. `grid` has them with their units.
        rate, time_unit: the samples in a unit of time that it was trained for; None counts frames.
        conditions: the names of the flow conditions that it knows.
        window: how long before a frame a sample can still affect it.
        name, path, digest: its folder's name, its folder (None if it was never in one), and what identifies it.
        manifest: all that it states of itself, such as its held-out `scores`.
        runtime: its machinery, for the server and the trainer. This may change between releases.
    """

    def __init__(self, bundle: Bundle, engine: Engine, path: Path | None = None) -> None:
        self.runtime = Runtime(bundle, engine)
        self.manifest = bundle.manifest
        self.channels = self.manifest.channels
        self.outputs = self.manifest.outputs
        self.grid = self.manifest.grid
        self.components = self.grid.components
        self.rate = self.manifest.rate
        self.time_unit = self.manifest.time_unit
        self.conditions = self.manifest.conditions
        self.window = self.runtime.window
        self.name = "model" if path is None else path.absolute().name
        self.path = path
        self.digest = bundle.digest

    def __repr__(self) -> str:
        return describe_model(self.name, self.manifest)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.runtime.bundle, self.runtime.engine, self.path)

    @property
    def x(self) -> Floats:
        """The ascending coordinates of a field's last axis."""
        return self.grid.coordinates()["x"][1]

    @property
    def y(self) -> Floats:
        """The ascending coordinates of the axis before it."""
        return self.grid.coordinates()["y"][1]

    @overload
    def reconstruct(self, samples: NDArray[Any] | Sequence[Any], t: ArrayLike | None = None) -> Floats: ...
    @overload
    def reconstruct(self, samples: xr.Dataset | xr.DataArray, t: ArrayLike | None = None) -> xr.Dataset: ...
    @overload
    def reconstruct(self, samples: pd.DataFrame, t: ArrayLike | None = None) -> xr.Dataset: ...
    def reconstruct(self, samples: Samples, t: ArrayLike | None = None) -> Floats | xr.Dataset:
        """The field at each sample: an array from an array, and from a table a Dataset with units and `status`.

        `t` is numbers in `time_unit`, dates or durations. By default it is the table's time, or steps of `1 / rate`.

        >>> fields = model.reconstruct(pandas.read_csv("probes.csv", index_col="time"))
        >>> fields.u.where(fields.status == 0).mean("time").plot()
        """
        return self._fields(self.runtime.decode, samples, t)

    @overload
    def uncertainty(self, samples: NDArray[Any] | Sequence[Any], t: ArrayLike | None = None) -> Floats: ...
    @overload
    def uncertainty(self, samples: xr.Dataset | xr.DataArray, t: ArrayLike | None = None) -> xr.Dataset: ...
    @overload
    def uncertainty(self, samples: pd.DataFrame, t: ArrayLike | None = None) -> xr.Dataset: ...
    def uncertainty(self, samples: Samples, t: ArrayLike | None = None) -> Floats | xr.Dataset:
        """The standard deviation of the error of `reconstruct`, in the same form.

        >>> upper = model.reconstruct(samples) + 1.96 * model.uncertainty(samples)
        """
        return self._fields(self.runtime.spread, samples, t)

    @overload
    def predict(self, samples: NDArray[Any] | Sequence[Any], t: ArrayLike | None = None) -> Floats: ...
    @overload
    def predict(self, samples: xr.Dataset | xr.DataArray, t: ArrayLike | None = None) -> xr.Dataset: ...
    @overload
    def predict(self, samples: pd.DataFrame, t: ArrayLike | None = None) -> xr.Dataset: ...
    def predict(self, samples: Samples, t: ArrayLike | None = None) -> Floats | xr.Dataset:
        """The outputs, with no field decoded: `(time, output)`, or from a table a Dataset with their uncertainties.

        >>> model.predict(pandas.read_csv("probes.csv", index_col="time")).lift.plot()
        """
        if not self.outputs:
            raise FlumecastError(f"The model {self.name} has no outputs. Train it with `predict=` or `outputs=`.")
        estimates = self.estimate(samples, t)
        return self._dataset(None, estimates, samples, t) if is_labelled(samples) else estimates.outputs

    def reconstruct_points(
        self, x: ArrayLike, y: ArrayLike, components: Sequence[str], values: ArrayLike, condition: int | str = 0
    ) -> Floats:
        """For sensors that move: one field `(component, y, x)` from `values` of the named `components` at any points.

        >>> model.reconstruct_points(x=[10, 20], y=[15, 25], components=["u", "v"], values=[0.3, -0.1])
        """
        columns = [as_numbers(x, "x"), as_numbers(y, "y"), as_numbers(values, "values")]
        count = len(components)
        if any(column.shape != (count,) for column in columns) or not 1 <= count <= MOST_MOVING_POINTS:
            raise FlumecastError(
                f"x, y, components and values must be lists of one length, from 1 to {MOST_MOVING_POINTS:,}."
            )
        readings = sample_array(columns[-1][None], count)[0]
        chosen = self.runtime.conditions[self._condition_index(condition)]
        return field_from_points(self.grid, chosen, np.column_stack(columns[:-1]), components, readings)

    def estimate(self, samples: Samples, t: ArrayLike | None = None) -> Estimates:
        """The first half of `reconstruct`: each frame's coefficients, status and health, which take little memory.

        >>> estimates = model.estimate(samples)
        >>> last_field = model.decode(estimates[-1])
        """
        values, times = timed_samples(samples, t, self)
        stream = self.runtime.stream(report=False)
        if not len(values):
            return stream.push(np.full((1, len(self.channels)), np.nan), [0.0])[:0]
        return stream.push(values, np.arange(len(values)) / self.rate if times is None else times)

    def decode(self, estimates: Estimates) -> Floats:
        """The second half: fields `(time, component, y, x)`, or `(component, y, x)` for a single `estimates[i]`."""
        if estimates.coefficients.ndim == 1:
            field: Floats = self.runtime.decode(estimates[None])[0]
            return field
        return self.runtime.decode(estimates)

    def stream(self) -> Stream:
        """For live samples: `stream.push(samples, t)` gives the same estimates, however the samples are cut."""
        return self.runtime.stream()

    @overload
    def read_channels(self, fields: NDArray[Any] | Sequence[Any]) -> Floats: ...
    @overload
    def read_channels(self, fields: xr.Dataset | xr.DataArray) -> xr.Dataset: ...
    def read_channels(self, fields: Any) -> Floats | xr.Dataset:
        """The samples that perfect probes would give in `fields`. A free-stream channel reads the training speed.

        An array `(time, component, y, x)` gives `(time, channel)`, and a Dataset gives one with a variable a channel.
        A field does not show an input, which is left NaN.

        >>> rehearsal = model.reconstruct(model.read_channels(dataset))
        """
        if not is_labelled(fields):
            return self.runtime.read_channels(field_array(fields, self.grid))
        values, time = dataset_fields(fields, self.grid)
        return sample_dataset(self.manifest, self.runtime.read_channels(values), time)

    def mean(self, condition: int | str = 0) -> Floats:
        """The training frames' mean field `(component, y, x)`, for a condition's number or name."""
        return self.runtime.mean(self._condition_index(condition)).copy()

    def score(self, data: Any, **options: Any) -> Scores:
        """The error on a recording that it has not seen: a Dataset, an array or a path. Needs the `train` extra.

        The probes are read from the frames, with the training noise. `options` are those of `flumecast evaluate`,
        such as `noise`, `frames` and `probe_logs`.

        >>> model.score(other_dataset).error
        """
        with naming_the_extra():
            from flumecast_offline.evaluation.evaluation import score_model

        return score_model(self, data, **options)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model as a folder that `flumecast.load` and `flumecast serve` open.

        An earlier model is replaced. A folder that holds anything else needs `overwrite`.

        >>> model.save("models/jet")
        """
        require_model_output(Path(folder), OutputGuard(overwrite=overwrite))
        write_bundle(Path(folder), self.runtime.bundle)

    def probe_table(self) -> pd.DataFrame:
        """Where to put the probes: one row a channel, in feed order, indexed by its name."""
        import pandas as pd

        rows = [{name: getattr(channel, name) for name in (*PROBE_COLUMNS, "role")} for channel in self.channels]
        return pd.DataFrame(rows).astype({"x": float, "y": float, "angle": float, "role": str}).set_index("name")

    def plot(self, field: Any = None, layer: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw the probes over one `field`, or by default over the r.m.s. fluctuation. Returns matplotlib's axes.

        `field` is `(component, y, x)` or a Dataset at one time. `layer` is a component, "speed", "vorticity",
        "swirl" or "q".

        >>> model.plot(fields.isel(time=-1), "vorticity")
        """
        from flumecast.analysis.model_plot import plot_model

        return plot_model(self, field, layer, ax)

    def _fields(
        self, decode: Callable[[Estimates], Floats], samples: Samples, t: ArrayLike | None
    ) -> Floats | xr.Dataset:
        estimates = self.estimate(samples, t)
        fields = decode(estimates)
        return self._dataset(fields, estimates, samples, t) if is_labelled(samples) else fields

    def _dataset(
        self, fields: Floats | None, estimates: Estimates, samples: Samples, t: ArrayLike | None
    ) -> xr.Dataset:
        dataset = field_dataset(self.manifest, fields, estimates, table_clock(samples) if t is None else None)
        return dataset.assign_attrs(model=self.name, model_digest=self.digest)

    def _condition_index(self, condition: int | str) -> int:
        if condition in self.conditions:
            return self.conditions.index(condition)
        if isinstance(condition, str) or not 0 <= condition < len(self.conditions):
            raise FlumecastError(
                f"`condition=` is {condition!r}; the model knows {', '.join(map(repr, self.conditions))}, "
                "which are numbered from 0."
            )
        return condition
