"""The POD beside an exact SVD of planted modes."""

import numpy as np
import pytest

from flumecast.model import Grid
from flumecast_offline.bases import pod as solver
from flumecast_offline.data import tiles
from flumecast_offline.data.damage import examine
from support.flows import as_recording

GRID = Grid(components=("p",), x=tuple(range(60)), y=tuple(range(40)), units=("",))


def planted(frames, spectrum, mean=0.0):
    random = np.random.default_rng(0)
    modes = np.linalg.qr(random.standard_normal((GRID.size, len(spectrum))))[0].T
    return (mean + random.standard_normal((frames, len(spectrum))) * spectrum @ modes).astype(np.float32)


@pytest.fixture
def staged(tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "STRIP_COLUMNS", 1000)
    return lambda x: examine([as_recording(x.reshape(-1, *GRID.shape), GRID)], tmp_path, len(x), outliers=False)[0]


def projection_error(x, mean, modes):
    return np.linalg.norm((x - mean) - (x - mean) @ modes.T @ modes)


def test_few_frames_match_an_exact_svd(staged):
    x = planted(120, 0.8 ** np.arange(30), mean=5)
    basis = solver.pod(staged(x), 120, 20).first(20)
    _, sigma, modes = np.linalg.svd(x - x.mean(0, float), full_matrices=False)
    np.testing.assert_allclose(basis.singular_values, sigma[:20], rtol=1e-4)
    np.testing.assert_allclose(abs(basis.modes @ modes[:20].T), np.eye(20), atol=2e-3)
    np.testing.assert_allclose(basis.coefficients, (x - basis.mean) @ basis.modes.T, atol=1e-4)
    assert (basis.modes.max(1) >= -basis.modes.min(1)).all()


def test_many_frames_project_new_ones_as_well_as_an_exact_svd(staged, monkeypatch):
    monkeypatch.setattr(solver, "EXACT_FRAMES", 0)
    x = planted(1700, 1 / np.arange(1, 301))
    seen, unseen = np.split(x, [1500])
    snapshots = staged(seen)
    early = solver.pod(snapshots, 1300, 40)
    for basis, count in ((early, 1300), (solver.extended(early, snapshots, 40), 1500)):
        mean = seen[:count].mean(0)
        exact = np.linalg.svd(seen[:count] - mean, full_matrices=False)[2][:40]
        np.testing.assert_allclose(basis.mean, mean, atol=1e-6)
        np.testing.assert_allclose(basis.variance, seen[:count].var(0), rtol=1e-3)
        np.testing.assert_allclose(basis.modes @ basis.modes.T, np.eye(len(basis)), atol=1e-4)
        assert projection_error(unseen, mean, basis.modes[:40]) < 1.01 * projection_error(unseen, mean, exact)
        np.testing.assert_allclose(basis.coefficients, (seen[:count] - mean) @ basis.modes.T, atol=0.02)


@pytest.mark.parametrize("mean", [0, 300])
def test_rounding_is_not_taken_for_modes(staged, mean):
    assert len(solver.pod(staged(planted(80, np.array([30, 10, 3.0]), mean)), 80, 20)) == 3
