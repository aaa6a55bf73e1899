"""What the page draws, against the server's snapshots and matplotlib's colour maps."""

import io
import re

import numpy as np
import pytest
from matplotlib import colormaps
from playwright.sync_api import expect
from scipy.signal import welch

from support.browser import tab, wait_for_state
from support.servers import eventually
from support.viewing import MARKUP, canvas_pixels, shares

SEQ = 60


def snapshot(server, run, layers):
    reply = server.http.get(f"/v1/runs/{run}/snapshot", params={"seq": SEQ, "layers": layers}).json()
    return reply | {"field": np.array(reply["field"], float)}


def open_frame(page, server, run, **view):
    t = server.http.get(f"/v1/runs/{run}/snapshot", params={"seq": SEQ}).json()["t"]
    page.goto(f"{server.url}/#run={run}&t={t}&" + "&".join(f"{name}={value}" for name, value in view.items()))
    wait_for_state(page, "paused")


@pytest.mark.parametrize("run", ["flow", "odd"])
def test_pixels_match_the_snapshot_in_value_and_orientation(page, server, model, run):
    open_frame(page, server, run, marks="none")
    frame = snapshot(server, run, "u,v,speed,vorticity,swirl,uncertainty")
    u, v, speed, vorticity, swirl, *spread = frame["field"]
    layers = {"v": v, "speed": speed, "vorticity": vorticity, "swirl": swirl, "u-fluctuation": u - model.mean(0)[0]}
    across = shares(frame["x"], frame["x"])
    up = shares(frame["y"], frame["y"])
    for layer, values in (layers | {"uncertainty": np.hypot(*spread)}).items():
        page.locator(f"#layers [value={layer}]").check()
        expect(page.locator(".bar-label")).to_contain_text(layer.replace("-fluctuation", "\N{PRIME}"))
        low, high = (float(page.input_value(end)) for end in ("#low", "#high"))
        assert (low == -high) == (layer in ("v", "vorticity", "u-fluctuation"))
        levels = (values - low) / (high - low)
        assert np.nanstd(levels.clip(0, 1)) > 0.03, "the limits suit the values"
        colours = colormaps["RdBu_r" if low == -high else "magma" if layer == "uncertainty" else "viridis"]
        wanted = colours.with_extremes(bad="#8b9099")(levels, bytes=True)[..., :3]
        pixels = canvas_pixels(page)
        rows, columns = (up if frame["y_down"] else 1 - up) * pixels.shape[0], across * pixels.shape[1]
        misses = abs(pixels[np.ix_(rows.astype(int), columns.astype(int))] - wanted).max(-1)
        assert np.median(misses) <= 3 and np.percentile(misses, 99) <= 16, layer
        assert np.median(misses[np.isnan(u)]) == 0


@pytest.mark.parametrize(("run", "height"), [("flow", 900), ("odd", 640)])
def test_axes_probes_and_the_read_out_agree_with_the_grid(page, server, model, run, height):
    page.set_viewport_size({"width": 1366, "height": height})
    open_frame(page, server, run, layer="u")
    frame = snapshot(server, run, "u")
    box = page.locator(".plot").bounding_box()

    def on_screen(x, y):
        up = shares(frame["y"], y)
        down = up if frame["y_down"] else 1 - up
        return box["x"] + shares(frame["x"], x) * box["width"], box["y"] + down * box["height"]

    def centre(locator):
        outline = locator.bounding_box()
        return outline["x"] + outline["width"] / 2, outline["y"] + outline["height"] / 2

    assert np.ptp(on_screen([0, 1], [0, 1]), axis=1).std() < 0.005 * np.ptp(on_screen([0, 1], 0)[0]), "true aspect"
    for axis, side in enumerate("xy"):
        tick = page.locator(f".ticks.{side} span").last
        at = float(tick.inner_text().replace("\N{MINUS SIGN}", "-"))
        assert centre(tick)[axis] == pytest.approx(on_screen(at, at)[axis], abs=1.5)
    first = model.channels[0]
    assert centre(page.locator(".probe").first) == pytest.approx(on_screen(first.x, first.y), abs=1.5)

    page.mouse.move(*on_screen(frame["x"][-5], frame["y"][3]))
    text = page.locator(".readout").inner_text().replace("\N{MINUS SIGN}", "-")
    value = float(text.split()[0])
    assert value == pytest.approx(frame["field"][0, 3, -5], abs=0.02 * np.nanmax(abs(frame["field"])))


@pytest.mark.parametrize(("run", "downwards"), [("flow", -1), ("odd", 1)])
def test_arrows_follow_the_flow(page, server, run, downwards):
    page.add_init_script("""
        for (const name of ["moveTo", "lineTo"])
          CanvasRenderingContext2D.prototype[name] = function (...at) { (this.canvas.pen ??= []).push(at); };
    """)
    open_frame(page, server, run, marks="none")
    page.locator("#marks [value=arrows]").check()
    canvas = page.locator(".plot canvas")
    pen, size = canvas.evaluate("canvas => [canvas.pen, [canvas.width, canvas.height]]")
    tails, tips = np.reshape(pen, (-1, 5, 2)).swapaxes(0, 1)[:2]
    frame = snapshot(server, run, "u,v")
    across, down = ((tails + tips) / 2 / size).T
    columns = abs(shares(frame["x"], frame["x"]) - across[:, None]).argmin(1)
    rows = abs(shares(frame["y"], frame["y"]) - (down if downwards > 0 else 1 - down)[:, None]).argmin(1)
    for drawn, true in zip((tips - tails).T, frame["field"][:, rows, columns] * [[1], [downwards]], strict=True):
        assert np.corrcoef(drawn, true)[0, 1] > 0.9


def test_a_click_adds_a_virtual_probe_whose_trace_and_spectrum_are_the_servers(page, server, readings, model):
    page.add_init_script("""
        addEventListener("DOMContentLoaded", () => {
          const plain = uPlot;
          uPlot = function (options, data, node) { return (node.plot = new plain(options, data, node)); };
        });
    """)
    page.goto(f"{server.url}/#run=flow&span=256")
    wait_for_state(page, "stopped")
    box = page.locator(".plot").bounding_box()
    page.mouse.click(box["x"] + 0.8 * box["width"], box["y"] + 0.4 * box["height"])
    page.wait_for_url(re.compile("points="))
    page.locator("#points li").scroll_into_view_if_needed()
    point = page.url.partition("points=")[2]
    series = server.http.get("/v1/runs/flow/series", params={"point": point, "last": 256}).json()
    values = np.array(series["values"])[:, :, 0].T

    def plotted(chart):
        return eventually(lambda: chart.evaluate("node => node.plot?.data[0].length > 1 && node.plot.data"))

    trace, spectrum = map(plotted, page.locator("#points .chart").all())
    np.testing.assert_allclose(trace, [series["t"], *values], atol=1e-5)
    size = 2 * len(spectrum[0]) + 2
    frequencies, density = welch(values[:, values.shape[1] % (size // 2) :], model.rate, nperseg=size)
    np.testing.assert_allclose(spectrum, np.vstack([frequencies, density])[:, 1:-1], rtol=1e-2, atol=1e-12)
    np.testing.assert_allclose(plotted(page.locator("#probes .chart").first)[1], readings[-256:, 0], rtol=1e-6)
    page.select_option("#span", "1024")
    eventually(lambda: len(plotted(page.locator("#points .chart").first)[0]) == len(readings))
    page.get_by_label("Remove virtual probe A").click()
    expect(page.locator("#points li, .point")).to_have_count(0)


def test_the_download_is_the_frame_on_show(page, server):
    open_frame(page, server, "flow", layer="vorticity")
    page.select_option("#format", "npy")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == f"flow-{SEQ}.npy"
    saved = np.load(io.BytesIO(download.value.path().read_bytes()))
    np.testing.assert_allclose(saved, snapshot(server, "flow", "u,v,vorticity")["field"], rtol=1e-5)


def test_names_and_notes_stay_text(page, server):
    server.http.patch("/v1/runs/odd", json={"notes": MARKUP}).raise_for_status()
    open_frame(page, server, "odd")
    for place in ("#notes", "#condition", ".x-label", ".probe", "#probes .name"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(1)


@pytest.mark.parametrize(("width", "height", "scheme"), [(768, 1024, "dark"), (1180, 820, "light"), (390, 800, "dark")])
def test_it_fits_a_tablet_in_the_theme_that_the_device_prefers(browser, server, width, height, scheme):
    with tab(browser, viewport={"width": width, "height": height}, color_scheme=scheme, has_touch=True) as page:
        open_frame(page, server, "flow")
        page.locator(".plot").tap(position={"x": 15, "y": 15})
        expect(page.locator("#points li")).to_have_count(1)
        assert page.evaluate("document.documentElement.scrollWidth") <= width

        def is_dark():
            colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
            return max(map(int, re.findall(r"\d+", colour))) < 64

        assert is_dark() == (scheme == "dark")
        page.tap("#theme")
        assert is_dark() != (scheme == "dark")
        assert page.errors == []
