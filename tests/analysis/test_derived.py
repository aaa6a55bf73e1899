import numpy as np
import pytest
import xarray

from flumecast.cli.main import main
from flumecast.errors import FlumecastError
from flumecast.model import Grid
from flumecast.model.geometry.derived import layer, layer_units, speed, vorticity, vorticity_unit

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
    [
        ("m/s", "m", "1/s"),
        ("m/s", "mm", "1/s"),
        ("cm s-1", "m", "1/s"),
        ("px/frame", "px", "1/frame"),
        ("m/s", "px", "(m/s)/px"),
        ("U", "c", "U/c"),
        ("U", "", ""),
    ],
)
def test_vorticity_unit(velocity, length, expected):
    assert vorticity_unit(GRID.model_copy(update={"units": (velocity,) * 2, "length_unit": length})) == expected


@pytest.mark.parametrize(("name", "expected"), [("vorticity", 6), ("swirl", 3), ("q", 9)])
@pytest.mark.parametrize(
    ("x_factor", "y_factor", "units"), [(1, 1, ("m", "")), (1e3, 1e3, ("mm", "")), (1e3, 100, ("mm", "cm"))]
)
def test_a_vortex_turns_as_fast_in_any_unit_of_length(name, expected, x_factor, y_factor, units):
    axes = {"x": tuple(x_factor * x for x in GRID.x), "y": tuple(y_factor * y for y in GRID.y)}
    grid = GRID.model_copy(update=axes | dict(zip(("length_unit", "y_unit"), units, strict=True)))
    np.testing.assert_allclose(layer(grid, np.stack([-3 * Y, 3 * X]), name), expected, rtol=1e-5)
    assert layer_units(grid)[name] == ("(1/s)^2" if name == "q" else "1/s")


def test_swirl_and_q_follow_from_the_velocity_gradient_and_ignore_shear():
    for gradient in [*np.random.default_rng(0).normal(size=(6, 2, 2)), np.array([[0, 5.0], [0, 0]])]:
        fields = np.tensordot(gradient, np.stack([X, Y]), 1)
        strain, rotation = (gradient + gradient.T) / 2, (gradient - gradient.T) / 2
        np.testing.assert_allclose(layer(GRID, fields, "swirl"), np.linalg.eigvals(gradient).imag.max(), atol=1e-6)
        np.testing.assert_allclose(layer(GRID, fields, "q"), ((rotation**2).sum() - (strain**2).sum()) / 2, atol=1e-6)


def test_latitude_keeps_its_own_unit(tmp_path):
    grid = GRID.model_copy(update={"length_unit": "degrees_east"})
    assert grid.coordinate_unit("y") == "degrees_north", "also in a model that stored only the unit of x"
    axes = {"x": ("x", np.array(GRID.x), {"units": "km"}), "y": ("y", np.array(GRID.y), {"units": "hPa"})}
    xarray.Dataset({"sst": (("time", "y", "x"), np.stack([X, Y, X]))}, axes).to_netcdf(tmp_path / "in.nc")
    with pytest.raises(SystemExit, match="0"):
        main(["convert", str(tmp_path / "in.nc"), "-o", str(tmp_path / "out.nc")])
    with xarray.open_dataset(tmp_path / "out.nc", decode_timedelta=False) as converted:
        assert (converted.x.units, converted.y.units) == ("km", "hPa")
