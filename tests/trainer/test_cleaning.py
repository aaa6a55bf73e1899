"""Masks, holes, outliers and noise, planted in a clean wake."""

import numpy as np

from flumecast_offline.data.damage import examine
from flumecast_offline.flows.flow import prepare
from flumecast_offline.probes.placement.placing import place
from flumecast_offline.recipe import Recipe
from support.flows import GRID, SOLID, X, Y, as_recording, fit, wake

CLEAN = wake(300, waves=4)
SIZE = np.nanstd(CLEAN - CLEAN.mean(0))


def frames_of(flow):
    return flow.snapshots.values.read_rows(range(len(flow.times))).reshape(-1, *GRID.shape)


def test_holes_and_outliers_are_mended_and_solids_are_not(tmp_path):
    random = np.random.default_rng(0)
    fields = CLEAN.copy()
    holes, wild = (
        np.broadcast_to(random.random((300, 1, *SOLID.shape)) < p, fields.shape) & ~SOLID for p in (0.05, 0.003)
    )
    fields[wild] += random.choice([-1, 1], wild.sum()) * random.uniform(1, 70, wild.sum())
    fields[holes] = np.nan
    flow = prepare([as_recording(fields)], Recipe(channels=1), tmp_path, 10)
    assert (flow.fluid.reshape(SOLID.shape) == ~SOLID).all()
    assert np.sqrt(np.mean((frames_of(flow) - CLEAN)[holes | wild] ** 2)) < 0.1 * SIZE
    measured = flow.snapshots.measured(range(300)).reshape(fields.shape)
    assert np.isnan(measured[holes | wild]).all()
    assert np.isnan(measured[~(holes | wild | SOLID)]).mean() < 1e-3
    np.testing.assert_array_equal(measured[~np.isnan(measured)], fields[~np.isnan(measured)])
    assert f"{holes[:, 0].sum():,} vectors" in flow.notes[0]


def test_a_cluster_of_wild_vectors_is_flagged(tmp_path):
    fields = CLEAN.copy()
    fields[40, 0, 3:6, 10:13] = -77
    snapshots, damage = examine([as_recording(fields)], tmp_path, 300, outliers=True)
    assert damage.outliers == 9
    assert np.isnan(snapshots.measured(range(40, 41)).reshape(GRID.shape)[:, 3:6, 10:13]).all()


def test_a_sharp_flapping_shear_layer_is_no_outlier(tmp_path):
    phase = np.arange(200)[:, None, None] / 7
    u = np.where(Y[:, None] > 0.25 * np.sin(2 * X - phase), 1.0, -0.2)
    fields = np.stack((u, 0 * u), 1) + 0.01 * np.random.default_rng(0).standard_normal((200, *GRID.shape))
    _, damage = examine([as_recording(fields.astype("f4"))], tmp_path, 200, outliers=True)
    assert damage.outliers < 1e-4 * damage.vectors


def test_no_probe_goes_where_vectors_are_mostly_missing(tmp_path):
    fields = CLEAN.copy()
    fields[np.arange(300) % 5 < 3, :, :, 6:] = np.nan
    flow = prepare([as_recording(fields)], Recipe(channels=1), tmp_path, 10)
    assert flow.fluid.reshape(SOLID.shape)[:, 6:].all()
    assert max(channel.x for channel in place([flow], flow.pod, Recipe(channels=8))) < X[6]


def test_cleaning_can_be_turned_off(tmp_path):
    fields = CLEAN.copy()
    fields[5, 0, 3, 12] = -77
    fields[9, :, 4, 15] = np.nan
    kept = frames_of(prepare([as_recording(fields)], Recipe(channels=1, clean="none"), tmp_path, 10))
    assert kept[5, 0, 3, 12] == -77
    np.testing.assert_allclose(kept[9, :, 4, 15], np.nanmean(fields[:270, :, 4, 15], 0), atol=1e-5)


def test_scores_use_measured_vectors_only(tmp_path):
    spoilt = CLEAN.copy()
    spoilt[280:, 0, 2, 20:23:2] = 500
    scores = [fit(fields, tmp_path, channels=6).manifest.scores["flow"]["u"].error for fields in (CLEAN, spoilt)]
    assert abs(scores[1] - scores[0]) < 0.02


def test_the_noise_filter_removes_noise(tmp_path):
    noisy = CLEAN + 0.3 * SIZE * np.random.default_rng(0).standard_normal(CLEAN.shape).astype("f4")
    flow = prepare([as_recording(noisy)], Recipe(channels=1, denoise=True), tmp_path, 10)
    assert "noise filter (F = 0.999) kept" in flow.notes[1]
    assert np.nanstd(frames_of(flow) - CLEAN) < 0.2 * SIZE
