"""What Python users hold of a run or a log: each analysis as one call, which gives a Dataset or writes a file."""

from __future__ import annotations  # so that `inspect.signature` does not need the imports made for types alone

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flumecast.analysis.averages.conditional import conditional_average
from flumecast.analysis.averages.phase_average import BINS, phase_average
from flumecast.analysis.averages.phases import MODES
from flumecast.analysis.cropping import Crop, CroppedGrid
from flumecast.analysis.markers import Marker
from flumecast.analysis.movie import FRAMES_A_SECOND, MovieOptions, require_movie_output, write_movie
from flumecast.analysis.report.request import ReportRequest
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.sequence.signals import Signals
from flumecast.analysis.series import series
from flumecast.analysis.spectra.spectrum import spectrum
from flumecast.analysis.statistics.comparison import difference, require_comparable
from flumecast.analysis.statistics.interval import interval_statistics
from flumecast.analysis.statistics.result import Statistics
from flumecast.analysis.views import Cut
from flumecast.errors import FlumecastError, checked
from flumecast.outputs.guard import OutputGuard

if TYPE_CHECKING:
    import xarray as xr

Names = str | Sequence[str]
Places = Sequence[Sequence[float]]


class Analysis:
    """Some frames of a run, from `flumecast.open_run` or `open_log`. Each call reads them again, in bounded memory.

    Untrusted frames are left out of all but `series`, and each result's attributes count them.

    >>> run = flumecast.open_run("trial-1")
    >>> change = run.during("flap on").compare(run.during("flap off"))
    """

    def __init__(self, selection: Selection, inputs: Sequence[Path] = ()) -> None:
        self.model = selection.model
        self._selection = selection
        self._inputs = inputs

    def __repr__(self) -> str:
        spans = ", ".join(f"{start:g} to {end:g}" for start, end in self._selection.spans) or "none"
        return f"<Analysis of {self._selection.source.name!r}: t from {spans}>"

    @property
    def markers(self) -> list[Marker]:
        """Those of the whole run, earliest first. Each has `name`, `start`, and `end` unless it is an instant."""
        return self._selection.source.markers()

    def mark(self, name: str, start: float, end: float | None = None) -> Marker:
        """Name an instant or an interval. A run keeps it in its record; a log only for as long as it is open."""
        return self._selection.source.mark(checked(Marker, name=name, start=start, end=end))

    def unmark(self, marker: Marker) -> None:
        """Remove one of `markers`."""
        if marker not in self.markers:
            raise FlumecastError(f"{marker!r} is not among the run's `markers`.")
        self._selection.source.unmark(marker)

    def between(self, start: float | None = None, end: float | None = None) -> Analysis:
        """Only the frames from the time `start` to `end`. Both count."""
        return Analysis(self._selection.between(start, end), self._inputs)

    def during(self, marker: str) -> Analysis:
        """Only the frames under the markers of this name. An instant lasts until the next one."""
        return Analysis(self._selection.during(marker), self._inputs)

    def statistics(self, *, unresolved: bool = True) -> xr.Dataset:
        """`mean_u`, `rms_u`, `stress_uv`, `energy` and so on, each with `NAME_ci`, and the `resolved_share`.

        Without `unresolved` they are those of the reconstructed fields alone, whose fluctuation is too small.
        """
        return self._as_dataset(interval_statistics(self._selection, unresolved=unresolved))

    def compare(self, other: Analysis, *, unresolved: bool = True) -> xr.Dataset:
        """These `statistics` less those of `other`. A difference is significant where it exceeds its `NAME_ci`."""
        require_comparable(self.model, other.model)
        both = (interval_statistics(each._selection, unresolved=unresolved) for each in (self, other))
        return self._as_dataset(difference(*both))

    def conditional_average(
        self, on: str, above: float | None = None, below: float | None = None, *, unresolved: bool = True
    ) -> xr.Dataset:
        """The `statistics` of the frames in which `on` is within bounds, or that are under the marker `on`.

        >>> run.conditional_average("p1_v", above=0.2).mean_u.plot()
        """
        return self._as_dataset(conditional_average(self._selection, on, above, below, unresolved=unresolved))

    def phase_average(
        self, on: str = MODES, bins: int = BINS, *, layers: Names = (), frequency: float | None = None
    ) -> xr.Dataset:
        """The mean field along `phase`, in degrees. `on` is "modes", a channel, an output, a marker or "v@x,y".

        >>> run.phase_average("flap", layers=["u", "v", "swirl"]).swirl.plot(col="phase", col_wrap=4)
        """
        cut = checked(Cut, layers=_with_commas(layers))
        return phase_average(self._selection, on, bins, cut, frequency).to_dataset()

    def series(self, points: Places = (), *, layers: Names = (), signals: Names = (), every: int = 1) -> xr.Dataset:
        """Virtual probes at `points`, every output, and the channels in `signals`, along `time` with its `status`."""
        if every < 1:
            raise FlumecastError(f"`every=` is {every}; it must be 1 or more.")
        return series(self._selection, self._signals(points, layers, signals), every).to_dataset().rename(t="time")

    def spectrum(
        self, points: Places = (), *, layers: Names = (), signals: Names = (), resolution: float | None = None
    ) -> xr.Dataset:
        """The power density of virtual probes, and of the outputs and channels in `signals`; by default all outputs.

        >>> spectra = run.spectrum(points=[(12, 25)])
        >>> spectra.v_peak, spectra.v.where(spectra.v_coherence > 0.5)
        """
        return spectrum(self._selection, self._signals(points, layers, signals), resolution).to_dataset()

    def report(
        self,
        path: str | PathLike[str],
        points: Places = (),
        *,
        against: Analysis | None = None,
        overwrite: bool = False,
        **options: Any,
    ) -> Path:
        """Write what `flumecast analyse` does, and give the page's path. `options` are those of the command."""
        from flumecast.analysis.report.files import AnalysisFiles

        request = checked(ReportRequest, point=_as_text(points), **options)
        files = AnalysisFiles(Path(path), OutputGuard(self._inputs, overwrite))
        files.write(self._selection, against._selection if against else None, request)
        return files.page

    def movie(
        self,
        path: str | PathLike[str],
        layer: str | None = None,
        *,
        limits: tuple[float, float] | None = None,
        every: int = 1,
        fps: float = FRAMES_A_SECOND,
        overwrite: bool = False,
    ) -> int:
        """Write one layer as an MP4 file, and give its number of frames. It needs the program ffmpeg."""
        options = checked(MovieOptions, layer=layer, limits=limits, every=every, fps=fps)
        require_movie_output(Path(path), OutputGuard(self._inputs, overwrite))
        return write_movie(Path(path), self._selection, options)

    def _signals(self, points: Places, layers: Names, names: Names) -> Signals:
        return Signals(self.model, _as_text(points), _with_commas(layers), [names] if isinstance(names, str) else names)

    def _as_dataset(self, statistics: Statistics) -> xr.Dataset:
        return statistics.require_frames().stack(CroppedGrid(self.model.grid, Crop())).labelled().to_dataset()


def _with_commas(names: Names) -> str | None:
    return (names if isinstance(names, str) else ",".join(names)) or None


def _as_text(points: Places) -> list[str]:
    try:
        return [",".join(repr(float(at)) for at in point) for point in points]
    except TypeError, ValueError:
        raise FlumecastError("`points=` must be a list of places, as in [(12, 25)].") from None
