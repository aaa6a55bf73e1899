import csv
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from flumecast import FlumecastError, load
from flumecast.cli.main import main
from flumecast.model import Grid
from flumecast_offline.export import fast_decoder
from flumecast_offline.flows.flow import prepare
from flumecast_offline.probes.examples import Examples
from flumecast_offline.probes.placement.placing import place
from flumecast_offline.probes.signals import cut_signals
from flumecast_offline.recipe import Recipe, make_recipe
from support.flows import GRID, as_recording, fit, nonlinear_wake, probe, relative_error, wake, write_netcdf

FIELDS = wake(300)


def test_the_command_trains_from_a_recipe_and_says_where_probes_go(flow_file, tmp_path, capsys):
    (tmp_path / "r.toml").write_text('Probes = 9\nmethod = "Recovery"\nplacement = "qdeim"\n[rig]\nspacing = 0.3\n')
    options = ["--recipe", tmp_path / "r.toml", "--probes", 3, "--forbid", "0,1,-1,1", "--installed", "0.5,-0.5,20,u"]
    with pytest.raises(SystemExit, match="0"):
        main(["train", *map(str, (flow_file, "-o", tmp_path / "m", *options))])
    model, printed = load(tmp_path / "m"), capsys.readouterr().out
    assert (model.manifest.method, len(model.channels), model.channels[0].angle) == ("recovery", 7, 20)
    assert "POD limit" in printed
    assert f"{model.manifest.scores['flow']['v'].error:.3f}" in printed
    rows = list(csv.DictReader((tmp_path / "m" / "probes.csv").read_text().splitlines()))
    assert [(row["name"], pytest.approx(float(row["x"]))) for row in rows] == [(c.name, c.x) for c in model.channels]
    assert (tmp_path / "m" / "probes.png").read_bytes().startswith(b"\x89PNG")
    assert str(tmp_path) not in model.manifest.model_dump_json()


def test_the_same_seed_gives_the_same_model(tmp_path):
    first, again, other = (
        fit(FIELDS, tmp_path / str(n), channels=5, placement="random", seed=seed) for n, seed in enumerate((1, 1, 2))
    )
    assert first.digest == again.digest
    assert first.channels != other.channels


def test_the_same_seed_gives_the_same_network(tmp_path):
    first, again = (fit(nonlinear_wake(800), tmp_path / name, channels=5, effort=0.3) for name in "ab")
    assert first.manifest.network_tolerance
    assert first.digest == again.digest


def test_the_scored_block_takes_no_part_in_any_choice(tmp_path):
    changed = np.concatenate((FIELDS[:270], wake(30, seed=9, shift=0.4)))
    first, second = (fit(fields, tmp_path / str(n), channels=5) for n, fields in enumerate((FIELDS, changed)))
    assert (first.channels, first.manifest.memory) == (second.channels, second.manifest.memory)
    assert second.manifest.scores["flow"]["u"].error > 1.5 * first.manifest.scores["flow"]["u"].error
    np.testing.assert_allclose(second.mean(), changed.mean(0), atol=1e-3)  # but the refit has seen it


def test_the_printed_score_is_the_papers_error_on_the_last_block(tmp_path):
    model = fit(FIELDS, tmp_path, channels=6, method="recovery", placement="qdeim", noise=0)
    x = np.nan_to_num(FIELDS).reshape(300, -1).astype(float)
    x -= x[:270].mean(0)
    modes = np.linalg.svd(x[:270], full_matrices=False)[2][:6]
    seen, probed = (model.read_channels(a.reshape(-1, *GRID.shape)) for a in (x[270:], modes))
    truth, estimate, best = (
        a.reshape(30, 2, -1)[:, 1] for a in (x[270:], seen @ np.linalg.inv(probed) @ modes, x[270:] @ modes.T @ modes)
    )
    score, size = model.manifest.scores["flow"]["v"], np.linalg.norm(truth)
    assert score.error == pytest.approx(np.linalg.norm(estimate - truth) / size, abs=1e-3)
    assert score.limit == pytest.approx(np.linalg.norm(best - truth) / size, abs=1e-3)
    assert score.correlation == pytest.approx(np.vdot(estimate, truth) / size / np.linalg.norm(estimate), abs=1e-3)


@pytest.mark.parametrize(
    ("fields", "recipe", "message"),
    [
        (FIELDS, {"channels": 4, "modes": 50}, "`modes=` is 50.* 1 to 20"),
        (FIELDS, {"channels": 30, "method": "recovery"}, "makes 30.* 1 to 20"),
        (FIELDS, {"probes": 400}, "400 probes do not fit.* 0 to 348"),
        (FIELDS, {"channels": 4, "modes": 6, "method": "epod"}, "`modes=` is 6, and may be 1 to 4"),
        (FIELDS, {"channels": 4, "sparsity": 6, "method": "l1"}, "`sparsity=` is 6.* 1 to 4"),
        (FIELDS, {"channels": 4, "lead": 50}, "`lead=` is 50.* 0 to 0.75"),
        (FIELDS, {"channels": 4, "rig": {"measure": ["w"]}}, "no component 'w'"),
        (FIELDS[:4], {"channels": 2}, "4 frames; training needs 10"),
        (FIELDS * 0 + 0.3, {"channels": 2}, "nothing to learn"),
        (FIELDS * np.nan, {"channels": 2}, "all NaN"),
    ],
)
def test_impossible_requests_give_the_value_and_the_range(tmp_path, fields, recipe, message):
    with pytest.raises(FlumecastError, match=message):
        fit(fields, tmp_path, **recipe)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({}, "give `channels=N` or `probes=N`"),
        ({"channels": 2, "probes": 2}, "not both"),
        ({"channels": 2, "method": "magic"}, "`method=`: .*'recovery'"),
        ({"channels": 2, "method": "epod", "basis": "elm"}, "orthogonal"),
        ({"channels": 2, "chanels": 3}, "no option `chanels=`. Did you mean `channels=`"),
        ({"channels": 2, "noise": -1}, "`noise=`: .* 0"),
    ],
)
def test_senseless_recipes_are_refused_with_the_reason(flags, message):
    with pytest.raises(FlumecastError, match=message):
        make_recipe(None, flags)


def test_only_a_model_is_ever_replaced(tmp_path):
    fit(FIELDS, tmp_path, channels=3)
    assert len(fit(FIELDS, tmp_path, channels=4).channels) == 4
    (tmp_path / "model" / "thesis.tex").write_text("precious")
    with pytest.raises(FlumecastError, match=r"thesis\.tex"):
        fit(FIELDS, tmp_path, channels=5)
    assert (tmp_path / "model" / "thesis.tex").read_text() == "precious"


@pytest.mark.parametrize("components", [("c",), ("u", "v", "w")])
def test_any_number_of_components_and_few_frames_without_a_rate(tmp_path, components):
    grid = Grid(components=components, x=GRID.x, y=GRID.y, units=("",) * len(components))
    fields = np.concatenate((FIELDS, FIELDS[:, :1] ** 2), 1)[::25, : len(components)]
    model = fit(fields, tmp_path, grid, rate=None, probes=2)
    assert (len(model.channels), model.time_unit, model.rate) == (2 * len(components), None, 1)
    assert relative_error(model.reconstruct(model.read_channels(fields)), fields) < 1


def test_history_never_crosses_a_join_or_a_missing_frame(tmp_path):
    gappy = replace(as_recording(FIELDS[100:200]), times=np.delete(np.arange(101), 50) / 100)
    flow = prepare([as_recording(FIELDS[:100]), gappy], Recipe(channels=2), tmp_path, 5)
    signals = cut_signals(flow, place([flow], flow.pod, Recipe(channels=2)), 0)
    examples = Examples.of(signals, flow.times, np.array([0, 0.01, 0.02]), 0)
    assert sorted(set(range(200)) - set(examples.frames)) == [0, 1, 100, 101, 150, 151]


def test_the_fast_decoder_is_close_and_the_same_in_any_batch(tmp_path, monkeypatch, unseen):
    exact = fit(wake(600, waves=30), tmp_path / "exact", channels=6)
    monkeypatch.setattr(fast_decoder, "WORTHWHILE_BYTES", 0)
    fast = fit(wake(600, waves=30), tmp_path / "fast", channels=6)
    assert "fast_decoder.onnx" in fast.manifest.files
    truth = wake(100, seed=2, waves=30)
    frames = fast.estimate(probe(fast, truth))
    fields, reference = fast.decode(frames), exact.decode(frames)
    assert 0 < np.nanstd(fields - reference) < 0.01 * np.nanstd(reference - truth)
    np.testing.assert_allclose(fast.decode(frames[50:51])[0], fields[50], atol=1e-6)
    np.testing.assert_allclose(
        fast.runtime.decode_places(frames, GRID.positions()), fields.reshape(100, 2, -1), atol=5e-5
    )


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_that_loses_a_worker_gives_the_same_model(tmp_path):
    import psutil
    from distributed import Client, LocalCluster

    fields = np.tile(wake(600), (1, 1, 4, 4))
    fields[np.random.default_rng(0).random(fields.shape) < 0.01] = np.nan
    grid = Grid(components=("u", "v"), x=tuple(range(96)), y=tuple(range(60)), units=("", ""))
    data = write_netcdf(tmp_path / "wide.nc", fields, grid)
    command = [sys.executable, "-m", "flumecast", "train", data, "--channels", "5", "--effort", "0", "-o"]
    subprocess.run([*command, tmp_path / "local"], check=True, capture_output=True)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False):
        scheduler, finished, killed = cluster.scheduler, threading.Event(), []

        def kill_midway():
            while not finished.wait(0.002) and not killed:
                if scheduler.n_tasks > 40 and any(worker.processing for worker in list(scheduler.workers.values())):
                    killed.append(psutil.Process(cluster.workers[0].pid))
                    killed[0].kill()

        killer = threading.Thread(target=kill_midway)
        killer.start()
        done = subprocess.run(
            [*command, tmp_path / "spread", "--scheduler", cluster.scheduler_address], capture_output=True
        )
        finished.set()
        killer.join()
    assert done.returncode == 0, done.stderr.decode()
    assert killed
    local, spread = load(tmp_path / "local"), load(tmp_path / "spread")
    assert local.channels == spread.channels
    samples = local.read_channels(fields[:50])
    np.testing.assert_allclose(spread.reconstruct(samples), local.reconstruct(samples), atol=1e-4)
