"""A log with no PIV beside it tells how the probes really are, and the model is refitted to them."""

from dataclasses import replace

import numpy as np
import pytest

import flumecast
from flumecast import FlumecastError
from flumecast.cli.main import main
from flumecast.model import Status
from flumecast_offline import commission, train
from flumecast_offline.probes.mounting import Departure
from support.flows import RATE, as_recording, wake
from support.rigs import NOISE, inwards, judged, real_samples, write_log
from support.statistics import energy_ratio


def loose(model):
    return {
        "p1": Departure(shift=inwards(model, "p1", (1.2, 0.6)), turn=4, gain=1.06),
        "p2": Departure(shift=inwards(model, "p2", (-0.0, 1.5)), delay=0.02),
        "p3": Departure(shift=inwards(model, "p3", (0.8, 0)), gain=0.95, offset=0.01),
        "p4": Departure(delay=0.01, turn=-5),
    }


@pytest.fixture(scope="module")
def found(described, trial):
    return commission(described, real_samples(described, trial, loose(described)))


def test_what_was_planted_is_found_within_its_error_bars(described, found):
    misses = []
    for probe in found.probes:
        planted = loose(described).get(probe.name, Departure())
        pairs = [
            *zip(probe.shift, planted.shift, strict=True),
            (probe.angle, planted.turn),
            (probe.delay, planted.delay),
        ]
        misses += [
            (measured.value - value) / measured.error for measured, value in [*pairs, (probe.gain, planted.gain - 1)]
        ]
    assert np.sqrt(np.mean(np.square(misses))) < 1.5
    assert found.probes[1].shift[1].is_sure
    assert found.probes[1].delay.value == pytest.approx(0.02, abs=0.004)


def test_the_refit_is_as_good_as_training_beside_the_real_probes(described, found, later, tmp_path):
    flow = wake(4000)
    log = write_log(tmp_path / "paired.csv", described, real_samples(described, flow, loose(described)))
    paired = train(as_recording(flow), probe_logs=log, clock_offset=0, effort=0, say=print)
    samples = real_samples(described, later, loose(described), seed=1)
    best = judged(paired, samples, later, start=100)[0]
    as_mounted = judged(described, samples, later, start=100)[0]
    error, held, over_stated, frames = judged(found.model, samples, later, start=100)
    assert (error**2 - best**2) / (as_mounted**2 - best**2) < 0.06
    assert held > 0.9
    assert over_stated > 0.3  # the band also allows for a move of all probes, which this flow cannot show
    assert (frames.status == Status.OK).mean() > 0.95
    assert error < found.error < 0.6 * as_mounted
    assert [channel.name for channel in found.model.channels] == [channel.name for channel in described.channels]


def test_a_perfect_rig_is_left_alone(described, trial):
    found = commission(described, real_samples(described, trial))
    assert not found.is_refitted
    assert found.model.digest == described.digest


def test_probes_are_not_all_moved_along_a_flow_that_is_the_same_all_along(described, found):
    again = commission(found.model, real_samples(described, wake(2000, seed=23), loose(described)))
    assert max(abs(probe.shift[0].value) for probe in again.probes) < 0.04


def test_a_move_of_all_probes_that_the_log_cannot_show_is_not_invented(described, trial, later):
    rig = {name: Departure(shift=inwards(described, name, (0, 1.8))) for name in ("p1", "p3")}
    found = commission(described, real_samples(described, trial, rig))
    assert max(abs(probe.shift[0].value) for probe in found.probes) < 0.01
    usual = judged(described, real_samples(described, later), later, start=100)[0]
    assert judged(found.model, real_samples(described, later, rig), later, start=100)[0] < 1.4 * usual


def test_the_days_speed_is_found_and_trained_for(described, trial, later):
    found = commission(described, 1.2 * real_samples(described, trial), t=np.arange(2000) / RATE / 1.2)
    assert found.speed.value == pytest.approx(1.2, abs=0.02)
    assert found.model.rate == pytest.approx(1.2 * RATE)
    samples = real_samples(described, later)
    error, held, _, frames = judged(found.model, 1.2 * samples, 1.2 * later, start=100)
    assert error < 1.15 * judged(described, samples, later, start=100)[0]
    assert 0.9 < held < 0.985
    assert (frames.scale == 1).all()


def test_a_lag_of_all_probes_is_found_and_a_stated_delay_is_made_up_for(described, trial, later):
    slow = {"all": Departure(lag=0.025, delay=0.02)}
    found = commission(described, real_samples(described, trial, slow), delay=0.02)
    assert [probe.lag.value for probe in found.probes] == pytest.approx([0.025] * 5, abs=0.005)
    samples = real_samples(described, later, slow)
    error, held, _, _ = judged(found.model, samples, later, start=100)
    assert error < 0.45 * judged(described, samples, later, start=100)[0]
    assert 0.9 < held < 0.985


def test_another_unit_and_spikes_do_not_mislead(described, trial, later):
    def raw(fields):
        samples = real_samples(described, fields)
        samples[:, 2:4] *= 100
        return samples

    log = raw(trial)
    log[::97, 0] += 1
    log[::89, 6] = np.nan
    found = commission(described, log)
    assert found.probes[1].gain.value + 1 == pytest.approx(100, rel=0.03)
    usual = judged(described, real_samples(described, later), later, start=100)[0]
    assert judged(found.model, raw(later), later, start=100)[0] < 1.1 * usual


def test_slow_piv_allows_places_and_gains_but_no_timing(trial):
    snapshots = np.random.default_rng(0).permutation(wake(12_000)[::10])
    model = train(as_recording(snapshots), probes=5, noise=NOISE, effort=0, say=print)
    rig = {name: replace(departure, delay=0) for name, departure in loose(model).items()}
    found = commission(model, real_samples(model, wake(6000, seed=24), rig))
    assert found.probes[0].delay is None
    samples = real_samples(model, trial, rig)
    usual, mounted = (judged(model, each, trial)[0] for each in (real_samples(model, trial), samples))
    assert judged(found.model, samples, trial)[0] < usual + 0.75 * (mounted - usual)
    with pytest.raises(FlumecastError, match="not time-resolved"):
        commission(model, samples, delay=0.1)


def test_logged_instruments_get_their_gains_and_delays(described, trial, later, tmp_path):
    flow = wake(4000)
    log = write_log(tmp_path / "paired.csv", described, real_samples(described, flow))
    logged = train(as_recording(flow), probe_logs=log, clock_offset=0, effort=0, say=print)
    rig = {"p2": Departure(gain=1.25, delay=0.02)}
    found = commission(logged, real_samples(described, trial, rig))
    assert found.probes[2].shift == ()
    assert [found.probes[2].gain.value, found.probes[2].delay.value] == pytest.approx([0.25, 0.02], rel=0.2)
    samples = real_samples(described, later, rig)
    assert judged(found.model, samples, later, start=100)[0] < 0.8 * judged(logged, samples, later, start=100)[0]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda samples: samples[:40], "Commissioning needs"),
        (lambda samples: np.where(np.arange(10) == 3, np.nan, samples), "mostly lacks p2_v"),
        (lambda samples: np.where(np.arange(10) == 3, 0.5, samples), "p2_v"),
        (lambda samples: samples[:, ::-1], "No mounting"),
        (lambda samples: np.random.default_rng(0).permutation(samples), "No mounting"),
    ],
)
def test_a_log_that_cannot_serve_is_refused(described, trial, tmp_path, spoil, message):
    with pytest.raises(FlumecastError, match=message):
        commission(described, spoil(real_samples(described, trial)), tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_model_without_surroundings_says_how_to_get_them(flow, trial):
    paper = train(flow, channels=8, method="recovery", say=print)
    with pytest.raises(FlumecastError, match='`installed=`, with `method="auto"`'):
        commission(paper, paper.read_channels(trial))


def test_the_command_writes_a_model_and_a_report(described, trial, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_log("log.csv", described, real_samples(described, trial, {"p2": Departure(delay=0.05, gain=1.1)}))
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["commission", str(described.path), "log.csv", "-o", "rig"])
    printed = capsys.readouterr().out
    assert "Refitted" in printed
    assert "cannot be seen in a log" in printed
    assert "--delay" in printed
    assert flumecast.load("rig").channels[2].instrument.delay == pytest.approx(0.05, abs=0.005)
    assert "±" in (tmp_path / "rig.commission.html").read_text("utf-8")
    with pytest.raises(SystemExit, match="one of the inputs"):
        main(["commission", "rig", "log.csv", "-o", "rig"])


def test_the_refit_keeps_the_statistics_whole(described, found, later):
    statistics = flumecast.open_log(found.model, real_samples(described, later, loose(described))).statistics()
    assert statistics.unresolved.startswith("measured")
    assert energy_ratio(statistics, later) == pytest.approx(1, abs=0.06)  # the gains are known to a few percent
    assert (statistics.energy * statistics.resolved_share).sum() > 0.98 * statistics.energy.sum(), "doubt is no lack"
