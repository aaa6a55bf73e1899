"""Statistics against a direct computation on the decoded fields, and against the truth."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flumecast import FlumecastError, Status, open_log
from flumecast.analysis.analysis import Analysis
from flumecast.analysis.sequence.durations import durations
from flumecast.analysis.sequence.log import LogSource
from flumecast.analysis.sequence.selection import Selection
from flumecast.analysis.statistics.approximate import approximate_unresolved
from flumecast_offline import train
from support.flows import RATE, SOLID, as_recording, fit, probe, wake
from support.statistics import energy_ratio


def direct(fields, weights=None):
    """A point counts only in the frames in which it is fluid."""
    weights = np.isfinite(fields[:, 0]) * (np.ones(len(fields)) if weights is None else weights)[:, None, None]
    weights = weights / np.where(weights.any(0), weights.sum(0), np.nan)

    def mean(values):
        return (np.nan_to_num(values) * weights).sum(0)

    u, v = (each - mean(each) for each in fields.astype(float).swapaxes(0, 1))
    return {
        "mean_u": mean(fields[:, 0]),
        "mean_v": mean(fields[:, 1]),
        "rms_u": np.sqrt(mean(u * u)),
        "rms_v": np.sqrt(mean(v * v)),
        "stress_uu": mean(u * u),
        "stress_uv": mean(u * v),
        "stress_vv": mean(v * v),
        "energy": mean(u * u + v * v) / 2,
    }


def assert_same(statistics, expected):
    for name, values in expected.items():
        assert_allclose(statistics[name], values, rtol=1e-4, atol=1e-4 * np.nanmax(np.abs(values)), err_msg=name)


def test_the_resolved_part_is_that_of_the_decoded_fields_at_a_wandering_speed(blind, readings):
    samples = readings * (1 + 0.05 * np.sin(np.arange(len(readings)) / 300, dtype=np.float32))[:, None]
    run = open_log(blind, samples)
    expected = direct(blind.reconstruct(samples))
    assert_same(run.statistics(unresolved=False), expected)
    whole = run.statistics()
    assert_same({"energy": whole.energy * whole.resolved_share}, {"energy": expected["energy"]})
    assert_same({"stress_vv": whole.stress_vv * whole.resolved_share_v}, {"stress_vv": expected["stress_vv"]})
    assert (whole.rms_u.units, whole.energy_ci.units, whole.model_digest) == ("m/s", "(m/s)^2", blind.digest)
    assert np.array_equal(np.isnan(whole.energy_ci), SOLID)


def test_untrusted_frames_are_left_out_and_counted(blind, readings):
    samples = readings.copy()
    samples[1000:2000] = np.nan
    samples[2400:2600, :-1] += 3
    frames = blind.estimate(samples)
    trusted = frames.status <= Status.DEGRADED
    statistics = open_log(blind, samples).statistics(unresolved=False)
    assert_same(statistics, direct(blind.decode(frames[trusted])))
    assert (statistics.frames, statistics.untrusted_frames) == (trusted.sum(), (~trusted).sum())
    assert statistics.untrusted_frames >= 1150
    assert np.array_equal(np.isnan(frames.misfit), frames.status == Status.NO_DATA)
    with pytest.raises(FlumecastError, match="501 are out of range or have no data"):
        open_log(blind, samples).between(11, 16).statistics()


def test_uneven_samples_are_weighted_by_time_and_a_pause_is_not(blind, readings):
    rows = np.r_[0:1000, 1000:2000:4, 2900:3000]
    t = rows / RATE
    weights = np.r_[np.ones(1000), 2.5, np.full(249, 4), 2.5, np.ones(99)]
    statistics = open_log(blind, readings[rows], t).statistics(unresolved=False)
    assert statistics.untrusted_frames == 0
    assert_same(statistics, direct(blind.reconstruct(readings[rows], t), weights))


def test_random_arrivals_are_no_pauses():
    t = np.random.default_rng(0).exponential(size=20_000).cumsum()
    assert durations(t, 1).sum() == pytest.approx(np.ptp(t), rel=0.03)


def test_conditions_with_different_solids_are_pooled():
    flows = [wake(500, shift=shift, waves=3) for shift in (0, 0.35)]
    flows[1][:, :, -2:, -3:] = np.nan
    recordings = [as_recording(fields, name=name) for fields, name in zip(flows, "ab", strict=True)]
    model = train(recordings, probes=3, conditions=["a", "b"], effort=0, history=False, say=lambda _: None)
    samples = probe(model, np.concatenate(flows))
    frames = model.estimate(samples)
    assert set(frames.condition) == {0, 1}
    expected = direct(model.decode(frames[frames.status <= Status.DEGRADED]))
    assert_same(open_log(model, samples).statistics(unresolved=False), expected)
    assert np.array_equal(np.isnan(open_log(model, samples).statistics().energy), SOLID)


@pytest.mark.parametrize(("speed", "dead"), [(1, []), (1.3, []), (1, [0, 1])])
def test_the_whole_is_unbiased_at_any_speed_and_with_a_dead_probe(blind, truth, readings, speed, dead):
    samples = speed * readings
    samples[:, dead] = np.nan
    run = open_log(blind, samples, np.arange(len(samples)) / RATE / speed)
    whole = run.statistics()
    expected = direct(speed * truth)
    assert energy_ratio(run.statistics(unresolved=False), speed * truth) < (0.45 if dead else 0.7)
    assert energy_ratio(whole, speed * truth) == pytest.approx(1, abs=0.03)
    assert np.nanmedian(abs(whole.energy / expected["energy"] - 1)) < 0.04
    assert np.nanstd(whole.stress_uv - expected["stress_uv"]) < 0.25 * np.nanstd(expected["stress_uv"])


def test_the_intervals_hold_the_long_run_values(blind):
    statistics = open_log(blind, probe(blind, wake(2000, seed=11))).statistics()
    long_run = direct(wake(12_000, seed=3))
    held = [(abs(statistics[name] - long_run[name]) <= statistics[f"{name}_ci"]).values[~SOLID] for name in long_run]
    assert np.mean(held) > 0.85
    assert np.nanmedian(statistics.energy_ci / statistics.energy) < 0.3


def test_a_method_that_amplifies_noise_has_its_excess_taken_off(truth, tmp_path):
    model = fit(truth, tmp_path, channels=6, method="recovery", noise=0.06)
    run = open_log(model, probe(model, truth, noise=0.06))
    assert energy_ratio(run.statistics(unresolved=False), truth) > 1.1
    assert energy_ratio(run.statistics(), truth) == pytest.approx(1, abs=0.04)


def test_an_older_bundle_gives_nearly_the_same(blind):
    measured = blind.runtime.conditions[0].unresolved.unresolved_stress[:, ~SOLID.ravel()]
    approximate = approximate_unresolved(blind, 0).unresolved_stress[:, ~SOLID.ravel()]
    assert np.linalg.norm(approximate - measured) < 0.15 * np.linalg.norm(measured)


def test_a_comparison_finds_a_change_and_no_chance_one(blind, readings):
    faster = open_log(blind, 1.1 * readings[1500:])
    run = open_log(blind, readings)
    first, second = run.between(end=14.995), run.between(start=14.995)
    change = faster.compare(first)
    assert_allclose(change.rms_v, faster.statistics().rms_v - first.statistics().rms_v, atol=1e-6)
    assert (change.frames, change.other_frames) == (1500, 1500)
    assert (change.mean_u > change.mean_u_ci).values[~SOLID].all()
    chance = second.compare(first)
    assert (abs(chance.stress_uv) > chance.stress_uv_ci).values[~SOLID].mean() < 0.15


def test_neither_memory_nor_the_result_depends_on_the_blocks(blind, readings):
    def analysed(blocks, size):
        def rows():
            for start in range(0, blocks * 1000, size):
                numbers = np.arange(start, start + size)
                yield numbers / RATE, readings[numbers % len(readings)]

        tracemalloc.start()
        statistics = Analysis(Selection(LogSource("log", blind, rows))).statistics()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return statistics, peak

    analysed(1, 1000)  # loads the libraries
    short, peak = analysed(4, 1000)
    assert_same(analysed(4, 125)[0], {name: short[name].values for name in ("energy", "energy_ci", "mean_u_ci")})
    assert analysed(32, 1000)[1] < 1.2 * peak
