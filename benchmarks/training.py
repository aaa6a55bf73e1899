"""Whole training processes at the paper's size, beside pysensors and an exact SVD; and how they scale."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import netCDF4
import numpy as np
import scipy.linalg

import flumecast
from flumecast.analysis.netcdf import field_writer
from flumecast.model import Grid
from flumecast_offline.readers import open_recordings
from live import ms, row, timings

PAPER = ["--channels", 500, "--modes", 500, "--placement", "qdeim", "--method", "recovery"]
SMALL = ["--channels", 50, "--modes", 50, "--placement", "qdeim", "--method", "recovery", "--clean", "none"]
PEER = """
import sys, time, netCDF4, numpy as np, pysensors
with netCDF4.Dataset(sys.argv[1]) as file:
    file.set_auto_mask(False)
    x = np.hstack([file[name][:9000].reshape(9000, -1) for name in "uv"])
np.nan_to_num(x, copy=False)
x -= x.mean(0)
model = pysensors.SSPOR(pysensors.basis.SVD(n_basis_modes=500), n_sensors=500).fit(x, quiet=True)
started, seconds = time.perf_counter(), []
for frame in x[:20, model.selected_sensors]:
    before = time.perf_counter()
    model.predict(frame, method="unregularized")
    seconds.append(time.perf_counter() - before)
print(np.median(seconds), time.perf_counter() - started)
"""


def run(*arguments):
    """Seconds, peak resident GB and output of a Python process."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9, output


def train(data, folder, *options):
    return run("-m", "flumecast", "train", data, "-o", folder, *options)[:2]


def rewritten(source, path, frames, change, tiles=(1, 1)):
    """`frames` frames of `source`, repeated if need be, each block after `change`."""
    (recording,) = open_recordings([source])
    _, ny, nx = recording.grid.shape
    grid = Grid(components=("u", "v"), x=range(nx * tiles[1]), y=range(ny * tiles[0]), units=("", ""))
    with field_writer(path, grid, "s") as write:
        for start in range(0, frames, 50):
            block = recording.read(start % 9000, start % 9000 + 50)
            write(np.arange(start, start + 50.0), change(np.tile(block, (1, 1, *tiles))))
    return path


def projection_errors(data, model):
    """Of the frames after the 9,000, on the bundle's modes and on those of an exact SVD, by the method of snapshots."""
    with netCDF4.Dataset(data) as file:
        file.set_auto_mask(False)
        x = np.nan_to_num(np.hstack([file[name][:].reshape(len(file[name]), -1) for name in "uv"]), copy=False)
    x -= x[:9000].mean(0, float).astype("f4")
    gram = sum(part @ part.T for part in (strip.astype(float) for strip in np.array_split(x[:9000], 8, 1)))
    temporal = scipy.linalg.eigh(gram, subset_by_index=(8500, 8999))[1].astype("f4")
    for modes in (model.runtime.modes().reshape(500, -1), temporal.T @ x[:9000]):
        basis = np.linalg.qr(modes.T.astype(float))[0]
        yield np.linalg.norm(x[9000:] - x[9000:] @ basis @ basis.T) / np.linalg.norm(x[9000:].astype(float))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="10,000 or more frames of the simulated stall, at stride 1")
    parser.add_argument("--models", type=Path, required=True, help="where the bundle `paper` goes")
    given = parser.parse_args()
    random, scratch, paper = np.random.default_rng(0), given.models / ".scratch", given.models / "paper"
    scratch.mkdir(parents=True, exist_ok=True)
    # Children first: a child's peak memory starts from its parent's.
    run("-c", "import sys; open(sys.argv[1], 'rb').read()", given.data)
    seconds, memory = train(given.data, paper, *PAPER, "--clean", "none", "--frames", ":9000")
    peer_seconds, peer_memory, output = run("-c", PEER, given.data)
    predict, predicting = map(float, output.split())
    peer_seconds -= predicting
    measured, beside = f"{seconds:.1f} s, {memory:.2f} GB", f"pysensors {peer_seconds:.1f} s, {peer_memory:.1f} GB"
    row(
        "9,000 frames to a bundle, paper's size",
        measured,
        beside,
        "half the time, 1.5 GB",
        seconds <= peer_seconds / 2 and memory < 1.5,
    )

    holed = rewritten(
        given.data, scratch / "data.nc", 9000, lambda f: np.where(random.random(f[:, :1].shape) < 0.02, np.nan, f)
    )
    cleaning, memory = train(holed, scratch / "model", *PAPER)
    row(
        "the same, 2% missing, cleaned",
        f"{cleaning:.1f} s = {cleaning / seconds:.1f}x, {memory:.2f} GB",
        "",
        "3x",
        cleaning <= 3 * seconds,
    )

    def noisy(fields):
        return fields + 0.01 * random.standard_normal(fields.shape, np.float32)

    for name, sizes in {
        "ten times the frames": [(4500, (1, 1)), (45_000, (1, 1))],
        "ten times the points, to a million": [(1000, (2, 2)), (1000, (8, 5))],
    }.items():
        small, large = (
            train(rewritten(given.data, scratch / "data.nc", n, noisy, tiles), scratch / "model", *SMALL)
            for n, tiles in sizes
        )
        size = (scratch / "data.nc").stat().st_size / 1e9
        measured = f"{large[0]:.0f} s = {large[0] / small[0]:.1f}x, {large[1]:.2f} GB for {size:.1f} GB of frames"
        row(
            name,
            measured,
            f"{small[0]:.1f} s, {small[1]:.2f} GB",
            "linear",
            large[0] <= 11 * small[0] and large[1] < size,
        )
    shutil.rmtree(scratch)

    model = flumecast.load(paper)
    ours, exact = projection_errors(given.data, model)
    row(
        "held-out projection error",
        f"{ours:.5f}, {ours / exact - 1:+.2%}",
        f"exact SVD {exact:.5f}",
        "1%",
        ours <= 1.01 * exact,
    )
    samples = model.read_channels(open_recordings([given.data])[0].read(9000, 9200))
    frame = np.median(timings(lambda index: model.reconstruct(samples[index : index + 1]), 200))
    row(
        "one frame in Python",
        f"{ms(frame)}, {predict / frame:.0f}x faster",
        f"pysensors {ms(predict)}",
        "10x",
        predict >= 10 * frame,
    )


if __name__ == "__main__":
    main()
