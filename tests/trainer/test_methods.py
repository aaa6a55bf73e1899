"""Each method against its equations, worked independently in float64."""

import numpy as np
import pysensors
import pytest
import scipy.linalg

from support.flows import fit, relative_error, wake

CHANNELS = 8
FIELDS, LATER = wake(400), wake(60, seed=3)
FLUID = np.isfinite(FIELDS[0])
X = FIELDS[:, FLUID].astype(float)
MEAN = X.mean(0)
_, SIGMA, PHI = np.linalg.svd(X - MEAN, full_matrices=False)


def probed(model):
    """The channels' columns in X."""
    return model.read_channels(np.where(FLUID, FLUID.cumsum().reshape(FLUID.shape) - 1, 0)[None])[0].astype(int)


def expected_map(method, columns):
    phi = PHI[:CHANNELS]
    theta = phi[:, columns]
    if method == "recovery":
        return np.linalg.inv(theta) @ phi
    if method == "l2":
        return theta[:5].T @ np.linalg.inv(theta[:5] @ theta[:5].T + 1e-3 * np.eye(5)) @ phi[:5]
    _, probe_sigma, probe_phi = np.linalg.svd((X - MEAN)[:, columns], full_matrices=False)
    signs = np.diag(np.sign((probe_phi * theta).mean(1)))
    rescaling = np.diag(SIGMA[:CHANNELS] / probe_sigma) if method == "quasi-epod" else np.eye(CHANNELS)
    return probe_phi.T @ rescaling @ signs @ phi


@pytest.mark.parametrize("placement", ["qdeim", "random"])
@pytest.mark.parametrize("method", ["recovery", "epod", "quasi-epod", "l2"])
def test_linear_methods_follow_their_equations(tmp_path, method, placement):
    options = {"modes": 5, "ridge": 1e-3} if method == "l2" else {}
    model = fit(FIELDS, tmp_path, channels=CHANNELS, method=method, placement=placement, **options)
    columns = probed(model)
    samples = LATER[:, FLUID][:, columns]
    expected = (samples - MEAN[columns]) @ expected_map(method, columns)
    fields = model.reconstruct(samples)
    np.testing.assert_allclose(fields[:, FLUID] - MEAN, expected, atol=2e-4 * abs(expected).max())
    assert np.isnan(fields[:, ~FLUID]).all()


def test_method_1_agrees_with_pysensors(tmp_path):
    model = fit(FIELDS, tmp_path, channels=CHANNELS, method="recovery", placement="qdeim")
    basis = pysensors.basis.SVD(n_basis_modes=CHANNELS, algorithm="arpack", random_state=0)
    placed = pysensors.SSPOR(basis, n_sensors=CHANNELS).fit(X[:360] - X[:360].mean(0), quiet=True, seed=0)
    assert list(probed(model)) == list(placed.selected_sensors)
    refitted = pysensors.SSPOR(basis, n_sensors=CHANNELS).fit(X - MEAN, quiet=True, seed=0)
    refitted.ranked_sensors_ = placed.ranked_sensors_
    samples = LATER[:, FLUID][:, probed(model)]
    expected = refitted.predict(samples - MEAN[probed(model)], method="unregularized")
    np.testing.assert_allclose(model.reconstruct(samples)[:, FLUID] - MEAN, expected, atol=1e-4)


def test_noise_does_not_change_the_aerofoil_methods(tmp_path):
    quiet, noisy = (
        fit(FIELDS, tmp_path / str(noise), channels=6, method="quasi-epod", placement="qdeim", noise=noise)
        for noise in (0, 0.05)
    )
    samples = quiet.read_channels(LATER)
    samples[::3, 1] = np.nan
    np.testing.assert_allclose(quiet.reconstruct(samples), noisy.reconstruct(samples), atol=1e-6)


@pytest.mark.parametrize("method", ["recovery", "epod", "quasi-epod", "l2", "l1", "auto"])
def test_a_missing_value_takes_its_conditional_mean(tmp_path, method):
    model = fit(FIELDS, tmp_path, channels=CHANNELS, method=method, placement="qdeim", history=False, screen=False)
    columns, lost = probed(model), np.isin(np.arange(CHANNELS), [2, 5])
    covariance = np.cov(X[:, columns].T, bias=True)
    samples = model.read_channels(LATER).astype(float)
    filled, known = samples.copy(), samples[:, ~lost] - MEAN[columns[~lost]]
    gain = np.linalg.solve(covariance[np.ix_(~lost, ~lost)], covariance[np.ix_(~lost, lost)])
    filled[:, lost], samples[:, lost] = MEAN[columns[lost]] + known @ gain, np.nan
    difference = model.reconstruct(samples) - model.reconstruct(filled)
    assert np.nanmedian(abs(difference)) < 0.01 * (X - MEAN).std()


def test_l1_finds_a_planted_sparse_field(tmp_path):
    model = fit(
        FIELDS, tmp_path, channels=14, method="l1", modes=16, sparsity=3, ridge=1e-9, placement="qr", screen=False
    )
    planted = np.zeros((1, 16), np.float32)
    planted[0, [1, 6, 11]] = 1.0, -0.8, 0.6
    found = model.estimate(model.read_channels(model.runtime.expand(planted))).coefficients
    np.testing.assert_allclose(found, planted, atol=1e-3)


def test_auto_without_history_is_the_conditional_mean_of_all_modes(tmp_path):
    model = fit(FIELDS, tmp_path, channels=6, history=False, noise=0.02)
    known, columns = model.runtime.conditions[0].inputs, probed(model)
    covariance = known.covariance * np.outer(known.deviation, known.deviation)
    added = covariance - np.cov(X[:, columns].T, bias=True)
    np.testing.assert_allclose(added, np.diag(added.diagonal()), atol=1e-9)
    assert (added.diagonal() >= 0.02**2).all()
    samples = model.read_channels(LATER)
    gain = scipy.linalg.solve(covariance, (X - MEAN)[:, columns].T @ (X - MEAN) / len(X))
    assert model.manifest.n_modes > 6
    np.testing.assert_allclose(model.reconstruct(samples)[:, FLUID], MEAN + (samples - MEAN[columns]) @ gain, atol=1e-4)


def test_the_snn_has_the_papers_shape_and_mends_method_2(tmp_path):
    import onnx

    plain = fit(FIELDS, tmp_path / "a", channels=10, method="epod", placement="qdeim")
    refined = fit(FIELDS, tmp_path / "b", channels=10, method="epod", placement="qdeim", refine="snn", effort=0.1)
    shapes = {
        tensor.name: tuple(tensor.dims) for tensor in onnx.load(refined.path / "estimator.onnx").graph.initializer
    }
    assert [shapes[f"snn_weights{layer}"] for layer in range(3)] == [(10, 15), (15, 12), (12, 10)]
    assert shapes["probe_basis"] == shapes["sign_matrix"] == (10, 10)
    before, after = (relative_error(model.reconstruct(model.read_channels(LATER)), LATER) for model in (plain, refined))
    assert after < 0.8 * before


@pytest.mark.parametrize(("basis", "method"), [("elm", "l2"), ("elm", "auto"), ("elm-gs", "l2"), ("elm-gs", "l1")])
def test_elm_bases_reconstruct(tmp_path, basis, method):
    model = fit(FIELDS, tmp_path, channels=24, modes=16, basis=basis, method=method, placement="deim", noise=1e-3)
    assert relative_error(model.reconstruct(model.read_channels(LATER)), LATER) < 0.55


def test_a_supplied_basis_is_orthogonalised_in_order(tmp_path):
    modes = np.nan_to_num(FIELDS[::100] - FIELDS.mean(0))
    np.save(tmp_path / "modes.npy", np.concatenate((modes[:2] + 1j * modes[2:], modes[:1] - 1j * modes[2:3])))
    model = fit(FIELDS, tmp_path, channels=6, method="l2", basis_file=tmp_path / "modes.npy", placement="qr")
    expected = np.linalg.qr(modes[[0, 2, 1, 3]].reshape(4, -1).T)[0]
    np.testing.assert_allclose(abs(model.runtime.modes().reshape(4, -1) @ expected), np.eye(4), atol=1e-4)
