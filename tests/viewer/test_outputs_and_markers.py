"""The page shows outputs and inputs, sets markers, and has the server's units."""

import pytest
from playwright.sync_api import expect

from flumecast.client import Feeder
from flumecast.model.geometry.derived import vorticity_unit
from flumecast_offline import train
from support.browser import wait_for_state
from support.flows import GRID
from support.forced import forced
from support.servers import serving

UNITS = """async (grid) => {
  const { slopeFactors, vorticityUnit, yUnit } = await import("/static/units.js");
  return [vorticityUnit(grid), yUnit(grid), slopeFactors(grid)[0]];
}"""


def test_a_marker_is_set_at_the_frame_on_show(page, server):
    page.goto(f"{server.url}/#run=flow&t=0.6")
    wait_for_state(page, "paused")
    page.locator("#marker").press_sequentially("flap, 5.")  # these are the player's keys too
    page.keyboard.press("Enter")
    expect(page.locator("#mark")).to_have_text("Marked")
    (marker,) = server.http.get("/v1/runs/flow/markers").json()["markers"]
    assert (marker["name"], marker["start"]) == ("flap, 5.", 0.6)
    expect(page.locator("#outputs")).to_be_hidden()

    cases = [
        ("m/s", "mm", 1000),
        ("cm s-1", "m", 0.01),
        ("px/frame", "px", 1),
        ("m/s", "degrees_east", 1),
        ("U", "c", 1),
    ]
    for velocity, length, factor in cases:
        grid = GRID.model_copy(update={"units": (velocity,) * 2, "length_unit": length})
        expected = [vorticity_unit(grid), grid.coordinate_unit("y"), pytest.approx(factor)]
        assert page.evaluate(UNITS, grid.model_dump(mode="json")) == expected


def test_outputs_have_a_value_and_a_band_and_inputs_are_no_probes(page, tmp_path):
    flow = forced(400)
    options = {"probe_logs": flow.log(tmp_path / "log.csv"), "inputs": "flap", "predict": "lift", "effort": 0}
    model = train(flow.recording, probes=2, folder=tmp_path / "flap", say=lambda _: None, **options)
    frame = model.estimate(flow.samples(model))[200]
    with serving(model.path, tmp_path / "data") as server:
        with Feeder(server.url, "run") as feeder:
            feeder.send(flow.samples(model))
        page.goto(f"{server.url}/#run=run&t=2")
        band = f"{frame.outputs[0]:#.3g} ± {1.96 * frame.output_uncertainty[0]:#.2g} N"
        expect(page.locator("#outputs li")).to_have_text(f"lift{band}")
        expect(page.locator("#probes li[data-input] .name")).to_have_text("flapinput")
        page.locator("#outputs").scroll_into_view_if_needed()
        expect(page.locator("#outputs canvas")).to_be_visible()
        page.goto("about:blank")
