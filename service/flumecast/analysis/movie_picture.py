"""One picture of a movie. Axes and colour bar are drawn once, and only what changes is drawn again."""

from collections.abc import Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from flumecast.analysis.labelled import time_unit
from flumecast.analysis.markers import Marker, spans_of
from flumecast.analysis.pages.charts import GREEN, ORANGE, RED, report_look
from flumecast.analysis.pages.drawing import aspect_of
from flumecast.analysis.pictures import axis_label, draw_field, draw_probes
from flumecast.arrays import Floats
from flumecast.errors import listing
from flumecast.model import Estimates, Geometry, Model, Status
from flumecast.model.estimates import in_words

DPI = 100
FIELD_BOX = (9.0, 6.0)  # inches, which the field fits into
MARGINS = (1.0, 0.65, 1.7, 0.8)  # inches: left, bottom, right and top
LEAST_WIDTH = 8.0  # inches, for the lines of text
STATUS_COLOURS = {Status.OK: GREEN, Status.DEGRADED: ORANGE, Status.OUT_OF_RANGE: RED, Status.NO_DATA: RED}
FADED = 0.25  # the opacity of a field that is not to be trusted
MOST_NAMED = 3  # markers or outputs on a line


class MoviePicture:
    """Of the one layer of `grid`.

    Attributes:
        size: its width and height in pixels, both even, as video needs.
    """

    def __init__(
        self,
        model: Model,
        grid: Geometry,
        *,
        title: str,
        limits: tuple[float, float],
        decimals: int,
        markers: Sequence[Marker],
    ) -> None:
        self._model = model
        self._decimals = decimals
        self._spans = {name: np.array(spans_of(name, markers)) for name in {marker.name: 0 for marker in markers}}
        left, bottom, right, top = MARGINS
        width = min(FIELD_BOX[0], FIELD_BOX[1] / aspect_of(grid))
        height = width * aspect_of(grid)
        inches = np.ceil(np.array([max(LEAST_WIDTH, left + width + right), bottom + height + top]) * DPI / 2) * 2 / DPI
        left += (inches[0] - left - width - right) / 2
        with report_look():
            figure = Figure(tuple(inches + 0.1 / DPI), dpi=DPI)  # the canvas rounds down
            self._canvas = FigureCanvasAgg(figure)
            axes = figure.add_axes(tuple(np.array([left, bottom, width, height]) / np.tile(inches, 2)))
            label = axis_label(grid.components[0], grid.units[0])
            self._mesh = draw_field(axes, grid, np.zeros(grid.point_shape), label=label, limits=limits)
            draw_probes(axes, model.channels, named=False)
            first_line, second_line = 1 - np.array([0.3, 0.58]) / inches[1]
            figure.text(0.02, first_line, title[:40], weight="bold")
            self._time = figure.text(0.5, first_line, "", ha="center", family="monospace")
            self._status = figure.text(0.98, first_line, "", ha="right", weight="bold")
            self._markers = figure.text(0.02, second_line, "")
            self._outputs = figure.text(0.98, second_line, "", ha="right", family="monospace")
        self._changing = [*axes.collections, self._time, self._status, self._markers, self._outputs]
        for artist in self._changing:
            artist.set_animated(True)
        self._canvas.draw()  # type: ignore[no-untyped-call]
        self._background = self._canvas.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]
        self.size = self._canvas.get_width_height()

    def draw(self, values: Floats, frame: Estimates) -> bytes:
        """RGBA, for a layer's `values` in a single frame."""
        model = self._model
        t = float(frame.t)
        status = Status(int(frame.status))
        forecast = f" + {model.manifest.lead:g} ahead" if model.manifest.lead else ""
        under = [name for name, spans in self._spans.items() if ((spans[:, 0] <= t) & (t <= spans[:, 1])).any()]
        shown = zip(model.outputs[:MOST_NAMED], frame.outputs, strict=False)
        self._mesh.set(array=values, alpha=None if status <= Status.DEGRADED else FADED)
        self._time.set_text(f"t = {t:.{self._decimals}f}{forecast} {time_unit(model)}")
        self._status.set(text=in_words(status.name), color=STATUS_COLOURS[status])
        self._markers.set_text(listing(under, MOST_NAMED) if under else "")
        self._outputs.set_text("  ".join(f"{output.name} {value: #.3g} {output.unit}" for output, value in shown))
        self._canvas.restore_region(self._background)  # type: ignore[no-untyped-call]
        for artist in self._changing:
            self._canvas.figure.draw_artist(artist)
        return bytes(self._canvas.buffer_rgba())  # type: ignore[no-untyped-call]
