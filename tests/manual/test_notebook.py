import subprocess
import sys
from pathlib import Path

import nbformat

import flumecast

NOTEBOOK = Path(__file__).parents[2] / "examples" / "quickstart.ipynb"


def test_the_example_notebook_runs_and_shows_its_plots(tmp_path):
    (copy := tmp_path / NOTEBOOK.name).write_bytes(NOTEBOOK.read_bytes())
    run = [sys.executable, "-c", "from nbclient.cli import main; main()", "--inplace", copy]
    result = subprocess.run(run, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    outputs = [output for cell in nbformat.read(copy, 4).cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert "Warning" not in "".join(output.get("text", "") for output in outputs)
    assert flumecast.load(tmp_path / "models" / "wake").score(tmp_path / "wake.nc", frames="280:").error < 0.2
