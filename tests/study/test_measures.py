"""The ELM paper's measures, against planted answers and plain float64 workings."""

import numpy as np
import pytest

from flumecast_offline.bases.elm import activations
from flumecast_offline.fitting.candidate import try_recipe
from flumecast_offline.flows.flow import prepare
from flumecast_offline.recipe import Recipe, make_recipe
from flumecast_offline.study.elm import measures
from flumecast_offline.study.elm.dimension import basis_errors
from flumecast_offline.study.elm.recovery import Recoverer
from flumecast_offline.study.elm.recovery_map import map_recovery
from support.flows import GRID, as_recording, wake

RECIPE = Recipe(channels=12, modes=8, method="l2", placement="qr", clean="none", noise=0, screen=False)
FIELDS = wake(400)
FITTED = 360


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return prepare([as_recording(FIELDS)], RECIPE, tmp_path_factory.mktemp("flow"), 40)


@pytest.fixture(scope="module")
def frames():
    values = np.nan_to_num(FIELDS.reshape(len(FIELDS), -1)).astype(np.float64)
    return values - values[:FITTED].mean(0)


def test_k95_and_k99_of_planted_energies_and_of_a_supplied_basis(tmp_path):
    random = np.random.default_rng(0)
    modes = np.linalg.qr(random.standard_normal((GRID.size, 5)))[0].T
    phases = 2 * np.pi * np.arange(100)[:, None] * np.arange(1, 6) / 90
    fields = (np.cos(phases) * np.sqrt([80, 16, 2.5, 1, 0.5])) @ modes
    np.save(tmp_path / "modes.npy", np.cumsum(modes[[4, 0, 1, 3, 2]], 0))
    flow = prepare([as_recording(fields.reshape(-1, *GRID.shape).astype("f4"))], RECIPE, tmp_path, 10)
    pod, supplied = basis_errors(flow, make_recipe(RECIPE, {"basis_file": tmp_path / "modes.npy"}), [])
    assert (pod.k95, pod.k99) == (2, 4)
    assert (supplied.k95, supplied.k99) == (3, 5)
    assert supplied.errors[:3] == pytest.approx(np.sqrt([0.995, 0.195, 0.035]), abs=1e-3)


def test_a_size_matches_the_error_of_pod_not_the_bare_share():
    pod = np.sqrt([0.5, 0.02, 0.001])
    assert measures.matching_size(np.sqrt([0.6, 0.04, 0.03, 0.02]), pod, 0.95) == 4
    assert measures.matching_size(np.sqrt([0.6, 0.04]), pod, 0.95) is None
    assert measures.matching_size(pod, pod[:1], 0.95) is None


def test_elm_errors_equal_those_of_networks_trained_one_by_one(prepared, frames):
    pod, elm, orthogonalised = basis_errors(prepared, RECIPE, [3])
    frames = frames[:FITTED]
    hidden = activations(prepared.snapshots, prepared.pod, len(elm.running), 3)

    def error(estimate):
        return np.linalg.norm(frames - estimate) / np.linalg.norm(frames)

    def projected(modes):
        return np.linalg.lstsq(modes.T, frames.T)[0].T @ modes

    whole = np.linalg.lstsq(hidden, frames)[0]
    for k in (1, 4, 13):
        modes = np.linalg.lstsq(hidden[:, :k], frames)[0]
        assert elm.errors[k - 1] == pytest.approx(error(hidden[:, :k] @ modes), rel=1e-3)
        assert orthogonalised.errors[k - 1] == pytest.approx(error(projected(modes)), rel=1e-3)
        assert elm.running[k - 1] == pytest.approx(error(hidden[:, :k] @ whole[:k]), rel=1e-3)
        assert orthogonalised.running[k - 1] == pytest.approx(error(projected(whole[:k])), rel=1e-3)
        assert pod.errors[k - 1] == pytest.approx(error(projected(np.linalg.svd(frames, False)[2][:k])), rel=1e-3)
    assert pod.k95 < orthogonalised.k95 < (elm.k95 or len(elm.errors))


def test_coherence_runs_from_one_to_the_root_of_the_size():
    flat = np.array([[3.0] * 16, [3, -3] * 8])
    spikes = 5 * np.eye(16)[:2]
    assert measures.coherence(flat[:, :3], flat, 16) == pytest.approx(1)
    assert measures.coherence(spikes[:, :3], spikes, 16) == pytest.approx(4)


def test_condition_number_is_that_of_the_normal_equations():
    probed = np.random.default_rng(0).standard_normal((4, 7))
    assert measures.condition_number(np.diag([10.0, 2, 1])) == pytest.approx(100)
    assert measures.condition_number(probed) == pytest.approx(np.linalg.cond(probed @ probed.T))
    assert measures.condition_number(probed.T) == np.inf


def test_mean_square_error_skips_what_was_not_measured():
    assert measures.mean_square_error(np.array([[1, np.nan], [2, 2]]), np.array([[2.0, 99], [2, 0]])) == 5 / 3


@pytest.mark.parametrize("basis", ["pod", "elm-gs"])
def test_the_maps_short_cut_gives_the_runtimes_error(prepared, frames, basis):
    recipe = make_recipe(RECIPE, {"basis": basis, "noise": 0.01})
    recoverer = Recoverer(prepared, recipe)
    case, _ = recoverer.cases(recoverer.basis(8), [12, 20], ["qr"])
    energy = np.mean(frames[FITTED:, prepared.snapshots.fluid] ** 2)
    (result,) = try_recipe([prepared], recipe).scores
    assert np.sqrt(case.full / energy) == pytest.approx(result.limit, rel=1e-4)
    assert recoverer.limit(recoverer.basis(8)) == pytest.approx(result.limit, rel=1e-4)
    assert np.sqrt(case.sparse / energy) == pytest.approx(result.error, rel=0.02)  # the noise is another draw


def test_equations_20_to_22_by_plain_least_squares(prepared, frames):
    mapped = map_recovery(prepared, RECIPE, basis_errors(prepared, RECIPE, [])[0])
    cases = {(case.placement, case.n_modes, case.n_channels): case for case in mapped.cases}
    case = cases["qr", 2 * mapped.step, 4 * mapped.step]
    placed = try_recipe([prepared], make_recipe(RECIPE, {"modes": case.n_modes, "channels": case.n_channels})).model
    cells = placed.read_channels(np.arange(GRID.size, dtype="f4").reshape(1, *GRID.shape))[0].round().astype(int)
    modes = np.linalg.svd(frames[:FITTED], False)[2]
    truth = frames[FITTED:]
    fluid = prepared.snapshots.fluid

    def mean_square(count, columns=slice(None)):
        estimate = np.linalg.lstsq(modes[:count, columns].T, truth[:, columns].T)[0].T @ modes[:count]
        return np.mean((truth - estimate)[:, fluid] ** 2)

    sparse = mean_square(case.n_modes, cells)
    probed = modes[: case.n_modes, cells]
    expected = sparse / mean_square(mapped.k95), sparse / mean_square(case.n_modes)
    assert case.sparse == pytest.approx(sparse, rel=1e-3)
    assert mapped.normalised(case) == pytest.approx(expected, rel=1e-3)
    assert case.condition_number == pytest.approx(np.linalg.cond(probed @ probed.T), rel=1e-3)
    assert case.coherence == pytest.approx(np.sqrt(fluid.sum()) * np.abs(probed).max(), rel=1e-3)


def test_a_large_elm_of_a_simple_flow_keeps_its_modes_in_order(tmp_path):
    phase = 0.21 * np.arange(300)[:, None]
    shapes = np.random.default_rng(0).standard_normal((6, GRID.size))
    fields = np.hstack([wave(k * phase) / k**2 for k in (1, 2, 3) for wave in (np.cos, np.sin)]) @ shapes
    fields += 1e-6 * np.random.default_rng(1).standard_normal(fields.shape)
    flow = prepare([as_recording(fields.reshape(-1, *GRID.shape).astype("f4"))], RECIPE, tmp_path, 10)
    energy = Recoverer(flow, make_recipe(RECIPE, {"basis": "elm-gs"})).basis(200).singular_values ** 2
    assert energy[:6].sum() > 0.99 * energy.sum()
