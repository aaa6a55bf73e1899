"""`flumecast demo`, on a short simulation."""

import re
import signal
import socket
import subprocess
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from playwright.sync_api import expect

from flumecast.cli.demo import cache, flume
from flumecast_offline import training
from support.browser import wait_for_state
from support.servers import eventually, serving
from support.viewing import Demo, canvas_pixels, shown_seq


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """A cache made after a first attempt was interrupted, with a damaged folder in its place."""
    folder, train = tmp_path_factory.mktemp("cache"), training.train

    def interrupted(draft):
        draft.mkdir()
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"TRAINING_FRAMES": 900, "UNSEEN_FRAMES": 100, "STRIDE": 4}.items():
            patch.setattr(cache, name, value)
        with pytest.MonkeyPatch.context() as first, pytest.raises(KeyboardInterrupt):
            first.setattr(cache, "_build", interrupted)
            cache.prepare(folder)
        assert not list(folder.iterdir())
        cache.place(folder).mkdir()
        (cache.place(folder) / "unseen.npz").write_bytes(b"PK\3\4 cut short")
        patch.setattr(
            training, "train", lambda data, recipe, out: train(data, recipe.model_copy(update={"effort": 0}), out)
        )
        cache.prepare(folder)
    return folder


def test_the_page_compares_truth_and_reconstruction_and_kills_a_probe(page, kept):
    with Demo("--cache", kept, "--port", 0, "--no-browser") as demo:
        page.goto(f"{demo.url}/#layer=v&marks=none")
        wait_for_state(page, "live")
        expect(page.locator("figcaption b")).to_have_text(["Truth", "Reconstruction", "Error"])
        page.get_by_role("switch").first.uncheck()
        expect(page.locator(".probe").first).to_have_attribute("data-health", "missing")
        eventually(lambda: "6 of 7 probes" in demo.log)
        page.get_by_role("switch").first.check()
        expect(page.locator(".probe").first).to_have_attribute("data-health", "ok")

        page.click("#play")
        wait_for_state(page, "paused")
        model, fields, _ = cache.prepare(kept)
        seq = shown_seq(page)
        shown = np.array(page.request.get(f"{demo.url}/v1/runs/demo-1/snapshot?seq={seq}").json()["field"], float)
        error = np.sqrt(
            np.nanmean((shown - fields[seq % len(fields)]) ** 2) / np.nanmean(model.runtime.fluctuation(0) ** 2)
        )
        expect(page.locator("figcaption").last).to_contain_text(f"{error:.0%} of the fluctuation")
        truth, reconstruction = (canvas_pixels(page, panel)[5:-5:8, 5:300:8, 2].ravel() for panel in (0, 1))
        assert 0.3 < np.corrcoef(truth, reconstruction)[0, 1] < 1

        page.close()
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(30) == 0
        assert "Traceback" not in demo.log and "first run" not in demo.log


def test_it_moves_off_a_busy_port_opens_the_browser_and_ends_on_time(kept, tmp_path):
    opener = tmp_path / "browser"
    opener.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o755)
    with ExitStack() as stack:
        with suppress(OSError):  # busy already
            stack.enter_context(socket.create_server(("127.0.0.1", 8000)))
        demo = stack.enter_context(Demo("--cache", kept, "--duration", 3, env={"BROWSER": str(opener)}))
        assert demo.process.wait(60) == 0
        assert not demo.url.endswith(":8000")
        assert (tmp_path / "opened").read_text().strip() == demo.url
        assert int(re.search(r"error (\d+)%", demo.log)[1]) < 100


def test_a_busy_port_that_was_asked_for_is_an_error(kept):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        options = ["--cache", kept, "--port", str(busy.getsockname()[1])]
        ended = subprocess.run([*Demo.COMMAND, *options], capture_output=True, text=True)
    assert ended.returncode == 1 and "Choose another --port" in ended.stderr and "Traceback" not in ended.stderr


def test_each_lap_starts_afresh_and_old_runs_are_dropped(kept, tmp_path, monkeypatch):
    model, fields, readings = cache.prepare(kept)
    monkeypatch.setattr(flume, "SAMPLES_A_SECOND", 10_000)
    monkeypatch.setattr(flume, "SAMPLES_A_RUN", 50)
    monkeypatch.setattr(flume, "count", lambda first: range(first, 5))
    with serving(model.path.parent, tmp_path) as server:
        flume.DemoFlume(model, fields[:20], readings[:20]).feed(server.url, None, None)
        assert [run["name"] for run in server.http.get("/v1/runs").json()["runs"]] == ["demo-4", "demo-3"]
        first, second = (server.http.get(f"/v1/runs/demo-4/snapshot?seq={seq}").json() for seq in (1, 21))
    assert (second["status"], second["health"]) == (first["status"], first["health"])
    np.testing.assert_allclose(np.array(second["field"], float), np.array(first["field"], float), atol=1e-4)
