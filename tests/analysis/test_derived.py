import numpy as np
import pytest

from flumecast.errors import FlumecastError
from flumecast.model import Grid
from flumecast.model.geometry.derived import speed, vorticity, vorticity_unit

GRID = Grid(components=("u", "v"), x=(0, 1, 3, 4, 7, 8), y=(0, 2, 3, 5, 6), units=("m/s", "m/s"), length_unit="m")
X, Y = np.meshgrid(np.float32(GRID.x), np.float32(GRID.y))


@pytest.mark.parametrize(("y_down", "expected"), [(False, 2), (True, -2)])
def test_rigid_rotation_has_one_vorticity_right_up_to_a_solid(y_down, expected):
    fields = np.stack([-Y, X])[None]
    fields[..., 2, 2] = np.nan
    curl = vorticity(GRID.model_copy(update={"y_down": y_down}), fields)
    assert curl.dtype == np.float32
    np.testing.assert_allclose(curl, expected + 0 * fields[:, 0])


def test_vorticity_is_second_order_on_an_uneven_grid():
    np.testing.assert_allclose(vorticity(GRID, np.stack([Y**2, X**2]))[1:-1, 1:-1], 2 * (X - Y)[1:-1, 1:-1], atol=1e-5)


def test_speed_counts_the_third_component_and_refuses_a_scalar():
    stereo = GRID.model_copy(update={"components": ("u", "v", "w")})
    assert speed(stereo, np.reshape([2.0, 3.0, 6.0], (3, 1, 1))) == 7
    with pytest.raises(FlumecastError, match="no component 'u'"):
        speed(GRID.model_copy(update={"components": ("sst",)}), X[None])


@pytest.mark.parametrize(
    ("velocity", "length", "expected"),
    [("m/s", "m", "1/s"), ("m/s", "mm", "m/s per mm"), ("U", "c", "U/c"), ("U", "", "")],
)
def test_vorticity_unit(velocity, length, expected):
    assert vorticity_unit(GRID.model_copy(update={"units": (velocity,) * 2, "length_unit": length})) == expected
