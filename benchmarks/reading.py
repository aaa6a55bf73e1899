"""How fast fields and logs are read, beside bare numpy and the disk. The data is random, in a temporary folder."""

import argparse
import tempfile
from pathlib import Path

import netCDF4
import numpy as np

from flumecast_offline.logs import read_log
from flumecast_offline.readers import open_recordings
from live import row, timings

ROWS, COLUMNS = 60, 114
BLOCK = 64


def seconds(work) -> float:
    return timings(lambda _: work(), 1)[0]


def read_all(path: Path) -> None:
    (recording,) = open_recordings([path])
    for start in range(0, len(recording), BLOCK):
        recording.read(start, start + BLOCK)


def report(path: str, ours: float, peer: str, theirs: float, is_target: bool = False) -> None:
    target = ("no slower", ours <= theirs) if is_target else ()
    row(path, f"{ours:.2f} s", f"{peer}: {theirs:.2f} s", *target)


def text_frames(folder: Path, count: int) -> None:
    (folder := folder / "frames").mkdir()
    y, x = np.indices((ROWS, COLUMNS)).reshape(2, -1) / 3
    paths = [folder / f"B{number:05}.txt" for number in range(count)]
    for number, path in enumerate(paths):
        if number < 20:
            table = np.column_stack((x, y, *np.random.default_rng(number).normal(size=(2, len(x)))))
            np.savetxt(path, table, "%.5g", "\t", header="x[mm]\ty[mm]\tU[m/s]\tV[m/s]", comments="")
        else:
            path.write_bytes(paths[number % 20].read_bytes())
    bare = seconds(lambda: [np.loadtxt(path, skiprows=1).shape for path in paths])
    ours = seconds(lambda: read_all(folder))
    report(f"Read {count:,} text frames of {len(x):,} vectors", ours, "a `numpy.loadtxt` loop", bare, is_target=True)


def netcdf(folder: Path, count: int) -> None:
    path, shape = folder / "fields.nc", (132, 193)
    block = np.random.default_rng(0).standard_normal((BLOCK, *shape), np.float32)
    with netCDF4.Dataset(path, "w") as file:
        for name, length in zip(("time", "y", "x"), (count, *shape), strict=True):
            file.createDimension(name, length)
        for name in "uv":
            variable = file.createVariable(name, "f4", ("time", "y", "x"), fill_value=False)
            for start in range(0, count, BLOCK):
                variable[start : start + BLOCK] = block[: count - start]

    def plain() -> None:
        with netCDF4.Dataset(path) as file:
            for start in range(0, count, BLOCK):
                np.stack([file[name][start : start + BLOCK].filled(np.nan) for name in "uv"], 1)

    def raw() -> None:
        with path.open("rb", buffering=0) as file:
            while file.read(2 * block.nbytes):
                pass

    raw()  # all three read from the page cache
    title, ours = f"Read {path.stat().st_size / 1e9:.1f} GB of NetCDF", seconds(lambda: read_all(path))
    report(title, ours, "netCDF4, block by block", seconds(plain))
    report(title, ours, "its bare bytes", seconds(raw))


def log(folder: Path, count: int) -> None:
    path = folder / "log.csv"
    table = np.column_stack((np.arange(count) / 1000, np.random.default_rng(0).normal(size=(count, 14))))
    np.savetxt(path, table, ["%.3f", *["%.5g"] * 14], ",", header="time," + ",".join("abcdefghijklmn"), comments="")
    bare = seconds(lambda: np.loadtxt(path, delimiter=",", skiprows=1))
    report(f"Read a log of {count:,} rows, 14 channels", seconds(lambda: read_log(path)), "`numpy.loadtxt`", bare)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text-frames", type=int, default=2000)
    parser.add_argument("--netcdf-frames", type=int, default=9000)
    parser.add_argument("--log-rows", type=int, default=500_000)
    sizes = parser.parse_args()
    for measure, size in ((text_frames, sizes.text_frames), (netcdf, sizes.netcdf_frames), (log, sizes.log_rows)):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), size)
