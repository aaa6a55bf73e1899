import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from flumecast import FlumecastError, load
from support.flows import fit, nonlinear_wake, probe

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def copy(bundle, tmp_path):
    return Path(shutil.copytree(bundle, tmp_path / "copy"))


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: (f / "estimator.onnx").unlink(), "estimator.onnx is missing"),
        (lambda f: (f / "global_basis.onnx").write_bytes(b"half"), "global_basis.onnx does not match"),
        (lambda f: (f / "manifest.json").unlink(), "no manifest.json"),
        (lambda f: (f / "manifest.json").write_text('{"format": 1, "gr'), "manifest.json is not JSON"),
        (lambda f: edit_manifest(f, format=3, novelty=True), "format 3, newer"),
        (lambda f: edit_manifest(f, n_modes=3), "disagree"),
        (lambda f: edit_manifest(f, files={}), "does not list"),
        (lambda f: edit_manifest(f, files={"../secret.onnx": "0"}), "files"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_bad_bundle_is_refused_by_name(copy, harm, message):
    harm(copy)
    with pytest.raises(FlumecastError, match=message) as refusal:
        load(copy)
    assert str(copy) in str(refusal.value)


@pytest.mark.parametrize("recipe", [{"method": "quasi-epod", "refine": "snn", "effort": 0.005}, {"effort": 1}])
def test_bare_onnxruntime_gives_the_same_field_by_the_docs(tmp_path, recipe):
    fields = nonlinear_wake(800)
    model = fit(fields, tmp_path, channels=5, **recipe)
    assert model.manifest.refine or model.manifest.network_tolerance
    samples = probe(model, fields[-200:])
    np.save(tmp_path / "samples.npy", samples)
    example = re.search(r"```python\n(.*?)```", (DOCS / "bundle.md").read_text(), re.DOTALL)[1]
    script = example + "\nimport sys\nassert 'flumecast' not in sys.modules\nnp.save('field.npy', field)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "field.npy"), model.reconstruct(samples)[-1], atol=1e-5)


def test_the_rig_commands_import_nothing_heavy():
    modules = "flumecast.cli.serve, flumecast.cli.feed, flumecast.cli.check, flumecast.server.app, flumecast.client"
    heavy = {"jax", "scipy", "xarray", "matplotlib", "onnx", "dask", "netCDF4", "pandas", "numba", "h5py"}
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout.split()
    assert "onnxruntime" in loaded
    assert not heavy & set(loaded)
