"""One field as a file, read back by other libraries."""

import csv
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas
import pytest
import xarray
from matplotlib import colormaps
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.io import loadmat

from flumecast.analysis.colours import colour_limits
from flumecast.analysis.formats import WRITERS
from flumecast.analysis.labelled import quantity
from flumecast.analysis.spreadsheets import as_text
from flumecast.analysis.views import LayerStack
from flumecast.model import Grid
from flumecast.wire import MAX_SEQ

VALUES = np.float32([[-0.3, np.nan, 1], [2, 3, 0.5]])
FACTS = {"seq": MAX_SEQ, "status": "degraded", "condition": "22°", "health": ["ok"], "model_digest": "0a" * 32}
QUANTITIES = {"t": quantity(0.25, "s"), "lift": quantity(1.5, "N")}


def one_layer(name="u", values=VALUES, y_down=False):
    grid = Grid(components=(name,), units=("m/s",), x=(0, 1, 2), y=(0, 1), length_unit="m", y_unit="cm", y_down=y_down)
    return LayerStack(grid, values[None], FACTS, QUANTITIES)


def written(format_name, stack):
    return io.BytesIO(WRITERS[format_name](stack))


@pytest.mark.parametrize("text", ["=1+1", "+u", "-u", "@u", "\t=1", "\r=1", " =1", "\n=1"])
def test_a_formula_stays_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "u", "u-v", "1"])
def test_other_text_is_left_alone(text):
    assert as_text(text) == text


def test_a_csv_heading_is_no_formula():
    heading = next(csv.reader(io.TextIOWrapper(written("csv", one_layer("=u")))))
    assert heading[:3] == ["x [m]", "y [cm]", "'=u [m/s]"]


def test_csv_says_what_it_holds_and_is_all_numbers():
    table = pandas.read_csv(written("csv", one_layer()))
    assert list(table) == ["x [m]", "y [cm]", "u [m/s]", "t [s]", "lift [N]", "seq", "status", f"model {'0a' * 32}"]
    assert table.iloc[-1].tolist() == [2, 1, 0.5, 0.25, 1.5, MAX_SEQ, 1, 1]
    assert_array_equal(
        np.loadtxt(written("csv", one_layer()), np.float32, delimiter=",", skiprows=1)[:, 2], VALUES.flat
    )


def test_mat_npz_and_netcdf_say_what_they_hold():
    units = {"x": "m", "y": "cm", "u": "m/s", "t": "s", "lift": "N"}
    mat = loadmat(written("mat", one_layer()), simplify_cells=True)
    with (
        np.load(written("npz", one_layer())) as npz,
        xarray.open_dataset(written("nc", one_layer()), engine="scipy") as nc,
    ):
        assert mat["units"] == dict(npz["units"].tolist()) == {name: nc[name].units for name in nc.variables} == units
        for content in (mat, npz, {**nc.attrs, **nc.variables}):
            assert (content["status"], content["model_digest"], content["lift"]) == ("degraded", "0a" * 32, 1.5)
            assert_array_equal(content["u"], VALUES)


def test_vtk_and_png_say_what_they_hold():
    content = written("vtk", one_layer()).read()
    title = f"flumecast seq={MAX_SEQ} t=0.25 time_unit=s status=degraded model_digest={'0a' * 32} x_unit=m y_unit=cm"
    assert content.split(b"\n")[1].decode() == title
    assert re.findall(rb"UNITS_LABEL LOCATION vtkDataArray\nDATA (.*)", content) == [b"s", b"N", b"m/s"]
    assert np.frombuffer(content.partition(b"lift 1 1 double\n")[2], ">f8", 1) == 1.5
    text = {"unit": "m/s", "y": "0 to 1 cm", "t": "0.25", "status": "degraded", "model_digest": "0a" * 32}
    assert text.items() <= Image.open(written("png", one_layer())).info.items()


def test_mat_has_rows_for_axes_exact_numbers_and_legal_names():
    content = loadmat(written("mat", one_layer("2 u'")))
    assert_array_equal(content["x2_u_"], VALUES, strict=True)
    assert_array_equal(content["x"], [[0.0, 1, 2]], strict=True)
    assert (content["seq"].item(), content["t"].item()) == (MAX_SEQ, 0.25)
    assert content["__header__"] == b"MATLAB 5.0 MAT-file, flumecast"


@pytest.mark.parametrize(("name", "legal"), [("u", "u"), ("dp/dx", "dp_dx"), ("-u ", "_u_")])
def test_netcdf_has_exact_numbers_and_legal_names(name, legal):
    with xarray.open_dataset(written("nc", one_layer(name)), engine="scipy") as dataset:
        assert_array_equal(dataset[legal], VALUES)
        assert (dataset.seq, dataset.t, dataset.status, dataset.condition) == (MAX_SEQ, 0.25, "degraded", "22°")


@pytest.mark.parametrize("y_down", [False, True])
@pytest.mark.parametrize(("offset", "colour_map"), [(0, "RdBu_r"), (5, "viridis")])
def test_png_follows_the_rule_for_colour_limits_and_states_them(y_down, offset, colour_map):
    values = VALUES + offset
    low, high = colour_limits(values)
    image = Image.open(written("png", one_layer("ω", values, y_down)))
    assert image.info["Comment"] == f"ω from {low:.6g} to {high:.6g}"
    assert image.size == (800, 400)
    pixels = np.array(image.convert("RGBA"), int)[np.ix_([0, -1] if y_down else [-1, 0], [0, 400, -1])]
    expected = colormaps[colour_map]((values - low) / (high - low), bytes=True)
    assert_allclose(pixels, expected, atol=4)  # NaN is transparent in both


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_png_of_a_flat_field(value):
    image = Image.open(written("png", one_layer(values=np.full((2, 3), value, np.float32))))
    assert len(image.getcolors()) == 1


@pytest.mark.parametrize("format_name", WRITERS)
def test_threads_write_the_same_bytes(format_name):
    stacks = [one_layer(values=VALUES + number) for number in range(8)]
    expected = [WRITERS[format_name](stack) for stack in stacks]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(WRITERS[format_name], 8 * stacks)) == 8 * expected


def test_export_loads_neither_the_server_nor_the_trainer_nor_a_library_before_its_use():
    script = "import sys, flumecast.cli.export; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    unwanted = {"flumecast.server", "flumecast_offline", "fastapi", "starlette", "matplotlib", "netCDF4", "scipy"}
    assert not unwanted & set(loaded)
