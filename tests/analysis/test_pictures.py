import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from flumecast.analysis.colours import colour_limits
from flumecast.analysis.pictures import draw_field, draw_probes
from flumecast.model import Channel, Grid

NOT_MATHS = r"$\broken{$"


@pytest.mark.parametrize("y_down", [False, True])
def test_a_field_is_drawn_the_right_way_up_with_grey_solids_and_plain_text(y_down):
    grid = Grid(components=("u",), x=(0, 1, 2), y=(0, 1), units=("",), length_unit=NOT_MATHS, y_down=y_down)
    figure = Figure()
    axes = figure.subplots()
    draw_field(axes, grid, np.array([[-1, np.nan, -1], [1, 1, 1]]), title=NOT_MATHS, label=NOT_MATHS)
    placed = Channel.logged("near").model_copy(update={"probe": NOT_MATHS, "x": 2, "y": 1})
    draw_probes(axes, [placed, Channel.logged("far")])
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3]
    low, high, solid = axes.transData.transform([(0, 0), (0, 1), (1, 0)]).astype(int)
    assert (high[1] < low[1]) == y_down
    assert [pixels[y, x].argmax() for x, y in (low, high)] == [2, 0]
    assert list(pixels[solid[1], solid[0]]) == [0x8B, 0x90, 0x99]
    assert [text.get_text() for text in axes.texts] == [NOT_MATHS]


def test_limits_ignore_a_wild_vector_and_centre_signed_values():
    values = np.append(np.linspace(-1, 2, 1000), -77)
    assert colour_limits(values) == pytest.approx((-2, 2), abs=0.05)
    assert colour_limits(values + 5) == pytest.approx((4, 7), abs=0.05)
    assert colour_limits(np.full(3, np.nan)) == (0, 1)


def test_limits_start_at_zero_for_a_magnitude_and_are_never_empty():
    assert colour_limits(np.linspace(4, 7, 1000), signed=False) == pytest.approx((0, 7), abs=0.05)
    assert colour_limits(np.linspace(4, 7, 1000), signed=True) == pytest.approx((-7, 7), abs=0.05)
    assert colour_limits(np.full(3, 7.0)) == (7, 14)
