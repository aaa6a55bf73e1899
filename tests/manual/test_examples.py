"""Every Python example runs as it is printed: those of today's manual, and those of each release."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from flumecast_offline.recipe import Recipe
from flumecast_offline.training import train
from support.flows import GRID, as_recording, wake, write_netcdf
from support.servers import RedisServer, serving

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUALS = {
    "today": sorted(PAGES, key=lambda page: page.name == "deployment.md"),  # it reads the run that protocol.md feeds
    "0.1.0": [ROOT / "tests" / "stored" / "examples_0_1_0.md"],
}
WIDE_GRID = GRID.model_copy(update={"x": tuple(np.arange(24) * 2.0), "y": tuple(np.arange(15) * 3.0)})


@pytest.fixture
def lab(tmp_path):
    """A folder with the files that the examples name."""
    fields = wake(250)
    write_netcdf(tmp_path / "piv.nc", fields, WIDE_GRID)
    (tmp_path / "run1").mkdir()
    x, y = np.meshgrid(WIDE_GRID.x, WIDE_GRID.y)
    for number, (u, v) in enumerate(fields[:3]):
        rows = np.column_stack([column.ravel() for column in (x, y, u, v)])
        np.savetxt(tmp_path / "run1" / f"frame_{number}.txt", rows, header="x y u v", comments="")
    model = train([as_recording(fields, WIDE_GRID)], Recipe(probes=7), tmp_path / "models" / "jet")
    shutil.copytree(model.path, tmp_path / "model")
    samples = model.read_channels(fields)
    np.save(tmp_path / "samples.npy", samples)
    header = ",".join(["time", *(channel.name for channel in model.channels)])
    rows = np.column_stack((np.arange(len(samples)) / model.rate, samples))
    np.savetxt(tmp_path / "probes.csv", rows, delimiter=",", header=header, comments="")
    return tmp_path


@pytest.mark.parametrize("manual", MANUALS)
def test_every_python_example_runs(lab, manual):
    text = "".join(page.read_text("utf-8") for page in MANUALS[manual])
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert len(examples) >= 8
    with RedisServer() as redis, serving(lab / "models", lab / "flumecast-data", "--redis", redis.url) as server:
        for example in examples:
            script = example.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
            script = script.replace("port=6379", f"port={redis.port}")
            result = subprocess.run([sys.executable, "-c", script], cwd=lab, capture_output=True, text=True)
            assert result.returncode == 0, f"{example}\n{result.stderr}"
            assert result.stdout or "print(" not in example, f"{example}\nprinted nothing"
