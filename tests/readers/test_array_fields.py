"""NetCDF, HDF5, MATLAB, Zarr and NumPy files, written here by their own libraries."""

import h5py
import numpy as np
import pytest
import xarray as xr
from scipy.io import savemat

from flumecast.errors import FlumecastError
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.readers.arrays.frames import FrameReader
from flumecast_offline.readers.containers.store import Variable

FIELDS = np.random.default_rng(0).normal(size=(7, 2, 5, 6)).astype(np.float32)
FIELDS[:, :, 1, 2] = np.nan
U, V = FIELDS[:, 0], FIELDS[:, 1]
X = np.arange(6) / 2
Y = np.arange(5) / 4 + 1
T = np.arange(7) / 8
MESH_X, MESH_Y = np.meshgrid(X, Y)
DATASET = xr.Dataset(
    {name: (("time", "y", "x"), values, {"units": "m/s"}) for name, values in (("u", U), ("v", V))},
    {"time": ("time", T, {"units": "s"}), "y": Y, "x": X},
)


def read(path, **options):
    (recording,) = open_recordings([path], ReadOptions(**options))
    return recording


def last(array):
    return np.moveaxis(array, 0, -1)


def cells(frames):
    column = np.empty((len(frames), 1), object)
    for index, frame in enumerate(frames):
        column[index, 0] = frame
    return column


def write_hdf5(path, arrays, **settings):
    with h5py.File(path, "w", **settings) as file:
        for name, values in arrays.items():
            file[name] = values


def write_matlab_73(path, arrays, as_cells=False):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            if as_cells:
                parts = [file.create_dataset(f"#refs#/{name}{n}", data=part.T).ref for n, part in enumerate(values)]
                file.create_dataset(name, data=[parts], dtype=h5py.ref_dtype)
            else:
                file[name] = np.atleast_2d(values).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def write_npy_folder(path):
    path.mkdir()
    for name, values in {"u": U, "v": V, "x": X, "y": Y}.items():
        np.save(path / f"{name}.npy", values)


def write_npz(path):
    with path.open("wb") as file:
        np.savez(file, U=last(U), V=last(V), X=MESH_X, Y=MESH_Y)


PIVLAB = {
    "x": [MESH_X] * 7,
    "y": [MESH_Y] * 7,
    "u_original": U,
    "v_original": V,
    "typevector_original": np.ones_like(U),
}
WRITERS = {
    "NetCDF-4": lambda path: DATASET.to_netcdf(path),
    "NetCDF-3": lambda path: DATASET.to_netcdf(path, format="NETCDF3_CLASSIC"),
    "turned and flipped": lambda path: (
        DATASET.isel(y=slice(None, None, -1)).transpose("x", "time", "y").to_netcdf(path)
    ),
    "own dimension names": lambda path: DATASET.rename(x="s", y="r", time="step").to_netcdf(path),
    "a fill value": lambda path: DATASET.to_netcdf(
        path, encoding={n: {"_FillValue": -999.0, "zlib": True} for n in "uv"}
    ),
    "a component axis": lambda path: (
        DATASET.to_dataarray("component", "velocity").drop_vars("component").to_netcdf(path)
    ),
    "Zarr 2": lambda path: DATASET.to_zarr(path, zarr_format=2, consolidated=False),
    "Zarr 3": lambda path: DATASET.to_zarr(path, zarr_format=3, consolidated=False),
    "HDF5 groups": lambda path: write_hdf5(path, {"piv/Vx": U, "piv/Vy": V, "grid/x": X, "grid/y": Y, "u_mean": U[0]}),
    "a group a frame": lambda path: write_hdf5(
        path, {"x": X, "y": Y} | {f"frame_{n + 5}/{c}": FIELDS[n, i] for n in range(7) for i, c in enumerate("uv")}
    ),
    "a fixed mask": lambda path: write_hdf5(
        path, {"u": np.nan_to_num(U), "v": np.nan_to_num(V), "x": X, "y": Y, "mask": np.isfinite(U[0])}
    ),
    "MATLAB": lambda path: savemat(path, {"u": last(U), "v": last(V), "x": MESH_X, "y": MESH_Y}),
    "MATLAB struct": lambda path: savemat(path, {"piv": {"U": U.T, "V": V.T, "x": X, "y": Y}}),
    "MATLAB 7.3": lambda path: write_matlab_73(path, {"u": last(U), "v": last(V), "x": X, "y": Y}),
    "PIVlab": lambda path: savemat(path, {n: cells(v) for n, v in PIVLAB.items()} | {"u_filtered": cells([[]] * 7)}),
    "PIVlab 7.3": lambda path: write_matlab_73(path, PIVLAB, as_cells=True),
    "PIVlab session": lambda path: savemat(path, {"resultslist": np.hstack([cells(v) for v in PIVLAB.values()]).T}),
    "a snapshot matrix": lambda path: savemat(
        path, {"U": U.reshape(7, -1).T, "V": V.reshape(7, -1).T, "X": MESH_X.ravel(), "Y": MESH_Y.ravel()}
    ),
    "npz": write_npz,
    "a folder of npy": write_npy_folder,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_container_gives_the_same_frames(tmp_path, kind):
    WRITERS[kind](tmp_path / "flow.data")
    recording = read(tmp_path / "flow.data")
    assert (recording.grid.components, recording.grid.x, recording.grid.y) == (("u", "v"), tuple(X), tuple(Y))
    assert recording.grid.y_down == kind.startswith("PIVlab")
    np.testing.assert_array_equal(np.concatenate([recording.read(0, 3), recording.read(3, 7)]), FIELDS)


def test_packed_values_and_dates(tmp_path):
    dated = DATASET.assign_coords(time=np.datetime64("2024-03-01") + np.arange(7) * np.timedelta64(40, "ms"))
    dated.to_netcdf(
        tmp_path / "a.nc", encoding={n: {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -1000} for n in "uv"}
    )
    recording = read(tmp_path / "a.nc")
    np.testing.assert_allclose(recording.read(0, 7), FIELDS, atol=0.0051)
    np.testing.assert_allclose(recording.times, np.arange(7) * 0.04)
    assert (recording.time_unit, recording.grid.units) == ("s", ("m/s", "m/s"))


def test_options_give_axes_frames_and_rate(tmp_path):
    np.save(tmp_path / "a.npy", FIELDS.transpose(3, 2, 1, 0))
    recording = read(tmp_path / "a.npy", axes="x,y,component,time", frames="1:6:2", rate=10)
    np.testing.assert_array_equal(recording.read(0, 3), FIELDS[1:6:2])
    np.testing.assert_allclose(recording.times, [0.1, 0.3, 0.5])
    np.save(tmp_path / "b.npy", FIELDS)
    assert any("`axes=`" in note for note in read(tmp_path / "b.npy").notes)


def test_a_scalar_series_keeps_its_name(tmp_path):
    DATASET[["u"]].rename(u="dye").to_netcdf(tmp_path / "a.nc")
    assert read(tmp_path / "a.nc").grid.components == ("dye",)


def test_a_chunk_is_decompressed_once():
    class Counted:
        shape = (40, 128, 128)
        dtype = np.dtype("f8")
        reads = 0

        def __getitem__(self, index):
            self.reads += 1
            return np.zeros(self.shape)[index]

    data = Counted()
    frames = FrameReader(Variable(data, chunks=(20, 64, 64)), "tyx", (slice(None), slice(None)))
    for start in range(0, 40, 5):
        frames.read_into(np.empty((5, 1, 128, 128), np.float32), start)
    assert data.reads == 2


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({"a": U, "b": V}, {}, "`variables=`.*a \\(7, 5, 6\\)"),
        ({"image": U[0]}, {}, "no vector field"),
        ({"u": U, "v": V}, {"variables": ("u", "q")}, "names 'q'"),
        ({"u": U, "v": V, "x": X, "y": Y, "z": T}, {}, "volume"),
        ({"u": U, "v": V[1:]}, {}, "differ in shape"),
        ({"u": U, "v": V, "x": np.arange(9), "y": Y}, {}, "9 values of x"),
        ({"u": U, "v": V, "x": MESH_X + 0.4 * MESH_Y, "y": MESH_Y}, {}, "rotated"),
        ({"u": U, "v": V, "t": T[::-1]}, {}, "`rate=`"),
        ({"u": U, "v": V}, {"frames": "9:"}, "0:7"),
    ],
)
def test_the_message_says_what_is_wrong(tmp_path, arrays, options, cause):
    write_hdf5(tmp_path / "a.h5", arrays)
    with pytest.raises(FlumecastError, match=cause):
        read(tmp_path / "a.h5", **options)


@pytest.mark.parametrize("kind", ["NetCDF-4", "NetCDF-3", "MATLAB", "MATLAB 7.3", "npz"])
def test_a_file_cut_short_is_refused_by_name(tmp_path, kind):
    path = tmp_path / "cut.nc"
    WRITERS[kind](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FlumecastError, match=r"cut\.nc: It is damaged"):
        read(path)
