"""The page as runs begin, falter and end."""

import re
import shlex
import subprocess
import sys

import numpy as np
from playwright.sync_api import expect

from flumecast.client import Feeder
from support.browser import tab, wait_for_state
from support.servers import eventually, serving
from support.viewing import canvas_pixels, shown_seq, trickling


def expect_seq(page, seq):
    expect(page.locator("#clock")).to_have_text(re.compile(f"#{seq:,}$"))


def test_with_no_run_it_shows_the_mean_the_probes_and_a_command_that_works(page, models, model, readings, tmp_path):
    with serving(models, tmp_path / "data") as server:
        page.goto(server.url)
        wait_for_state(page, "empty")
        expect(page.locator("figcaption")).to_contain_text("Mean")
        assert canvas_pixels(page).std((0, 1)).max() > 10
        cells = page.locator("#welcome tbody td").all_inner_texts()
        assert cells[::4] == [channel.name for channel in model.channels]
        np.testing.assert_allclose(np.array(cells[2::4], float), [c.x for c in model.channels], rtol=1e-4)

        command = [sys.executable, "-m", *shlex.split(page.inner_text("#command")), "--spool", tmp_path / "spool"]
        lines = "".join(" ".join(map(str, sample)) + "\n" for sample in readings[:5])
        subprocess.run(command, input=lines, text=True, check=True, capture_output=True)
        expect_seq(page, 4)
        expect(page.locator("#welcome")).to_be_hidden()

        (run,) = server.http.get("/v1/runs").json()["runs"]
        server.http.delete(f"/v1/runs/{run['name']}").raise_for_status()
        wait_for_state(page, "empty")
        page.close()


def test_a_picture_looks_live_only_while_it_is(page, models, model, readings, tmp_path):
    with serving(models, tmp_path) as server:
        with trickling(server.url, "trial", model, readings) as trickle:
            page.goto(server.url)
            wait_for_state(page, "live")
            expect(page.locator(".veil")).to_be_hidden()
            for fact, form in {"rate": r"[\d.]+ Hz", "latency": r"[\d.]+ ms", "recording": r"On, \d+"}.items():
                expect(page.locator(f"#{fact}")).to_have_text(re.compile(form))

            trickle.flowing.clear()
            wait_for_state(page, "stale")
            expect(page.locator(".veil")).to_contain_text("Stale")
            trickle.flowing.set()
            wait_for_state(page, "live")

            assert page.errors == []
            server.kill()
            wait_for_state(page, "disconnected")
            expect(page.locator(".veil")).to_contain_text("Disconnected")
            before = shown_seq(page)
            server.start()
            wait_for_state(page, "live")
            eventually(lambda: shown_seq(page) > before)
        wait_for_state(page, "stopped")
        page.close()
    # The browser's own errors, while the server was down.
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_a_dead_probe_and_a_flow_out_of_range_are_shown(page, server, model, readings):
    with trickling(server.url, "faults", model, readings) as trickle:
        page.goto(f"{server.url}/#run=faults")
        expect(page.locator("#trust")).to_have_text("In range")
        trickle.alter = lambda sample: np.append(np.nan, sample[1:])
        for marker in (".probe", "#probes li"):
            expect(page.locator(marker).first).to_have_attribute("data-health", "missing")
        expect(page.locator("#alert")).to_contain_text(f"{model.channels[0].name} is missing")
        trickle.alter = lambda sample: 100 * sample
        expect(page.locator("#trust")).to_have_text("Out of range")
        expect(page.locator("#alert")).to_contain_text("Do not trust")


def test_pausing_holds_the_picture_while_the_feed_goes_on(page, server, model, readings):
    with trickling(server.url, "pause", model, readings):
        page.goto(server.url)
        wait_for_state(page, "live")
        page.keyboard.press("Space")
        wait_for_state(page, "paused")
        held = shown_seq(page)
        pixels = canvas_pixels(page)
        eventually(lambda: server.http.get("/v1/runs/pause").json()["last_seq"] > held + 25)
        assert shown_seq(page) == held
        np.testing.assert_array_equal(canvas_pixels(page), pixels)
        page.wait_for_url(re.compile("#run=pause&t="))
        page.keyboard.press("l")
        wait_for_state(page, "live")
        page.wait_for_url(f"{server.url}/")
        assert shown_seq(page) > held + 25


def test_scrub_step_over_a_gap_and_replay(page, server, model, readings):
    seqs = np.r_[0:40, 41:100]
    with Feeder(server.url, "gappy", model="flow", on_notice=lambda _: None) as feeder:
        feeder.send(readings[seqs], seq=seqs)
    page.goto(f"{server.url}/#run=flow")
    page.select_option("#run", "gappy")
    expect_seq(page, 99)
    expect(page.locator("#recording")).to_have_text("99 kept, 1 missing")
    slider = page.locator("#scrub").bounding_box()
    page.mouse.click(slider["x"] + slider["width"] / 2, slider["y"] + slider["height"] / 2)
    wait_for_state(page, "paused")
    expect(page.locator("#clock")).to_have_text(re.compile("#(49|50)$"))
    page.locator("#scrub").evaluate("(s, t) => { s.value = t; s.dispatchEvent(new Event('input')); }", 38 / model.rate)
    expect_seq(page, 38)
    for key, seq in [(".", 39), (".", 41), (",", 39)]:
        page.keyboard.press(key)
        expect_seq(page, seq)
    page.errors[:] = [error for error in page.errors if "404" not in error]  # seq 40

    page.select_option("#speed", "0.01")
    page.click("#play")
    wait_for_state(page, "replay")
    eventually(lambda: 41 <= shown_seq(page) < 99)
    page.select_option("#speed", "16")
    wait_for_state(page, "stopped")
    expect_seq(page, 99)


def test_a_view_made_by_keyboard_is_restored_by_its_link(page, browser, server):
    page.goto(f"{server.url}/#run=flow&marks=arrows")
    wait_for_state(page, "stopped")
    last = shown_seq(page)
    page.locator("#layers :checked").press("ArrowRight")
    page.fill("#high", "3")
    for key in ("Shift+ArrowRight", "ArrowUp", "Enter", ","):
        page.locator(".plot").press(key)
    expect_seq(page, last - 1)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#share")
    expect(page.locator("#share")).to_have_text("Copied")
    with tab(browser) as other:
        other.goto(page.evaluate("navigator.clipboard.readText()"))
        wait_for_state(other, "paused")
        expect_seq(other, last - 1)
        assert (other.input_value("#layers :checked"), other.input_value("#high")) == ("u", "3")
        assert other.inner_text("#points li .bar") == page.inner_text("#points li .bar")
        np.testing.assert_array_equal(canvas_pixels(other), canvas_pixels(page))
        assert other.errors == []


def test_a_mangled_link_falls_back_to_the_defaults(page, server):
    page.goto(f"{server.url}/#run=flow&layer=nothing&range=2,1&t=1e99&points=1e9,0&points=x&span=-1&marks=what")
    wait_for_state(page, "paused")
    assert page.input_value("#layers :checked") == "speed"
    expect(page.locator("#points li")).to_have_count(0)


def test_it_asks_for_the_token_and_keeps_it_out_of_addresses(page, models, model, readings, tmp_path):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("websocket", lambda socket: addresses.append(socket.url))
    tokens = {"FLUMECAST_TOKEN": "writer-secret", "FLUMECAST_READ_TOKEN": "reader-secret"}
    with (
        serving(models, tmp_path, env=tokens) as server,
        trickling(server.url, "private", model, readings, token="writer-secret"),
    ):
        page.goto(server.url)
        for token, outcome in [("wrong", "#refusal"), ("reader-secret", ".plot")]:
            page.fill("#token", token)
            page.keyboard.press("Enter")
            expect(page.locator(outcome)).to_be_visible()
        wait_for_state(page, "live")
        page.reload()
        wait_for_state(page, "live")
        assert all(address.split("/")[2] == f"127.0.0.1:{server.port}" for address in addresses)
        assert not any("secret" in address for address in [*addresses, page.url])
        page.close()
