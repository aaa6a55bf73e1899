"""The live view's frame rate at the paper's grid size, beside the 750 Hz feed's latency with and without it.

Chromium runs on the same machine and draws without a graphics card, which is the worst case for both.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import flumecast
from live import PAPER_RATE, ms, options, p99, row, samples, server, stream
from support.browser import chromium, tab, wait_for_state

COUNT_FRAMES = """async seconds => {
    let frames = 0;
    const context = document.querySelector(".plot canvas").getContext("2d"), draw = context.drawImage;
    context.drawImage = (...given) => (frames++, draw.apply(context, given));
    const start = performance.now();
    await new Promise(done => setTimeout(done, 1000 * seconds));
    return 1000 * frames / (performance.now() - start);
}"""
WARM_UP_SECONDS = 5


def latencies(running, run, records):
    url = f"{running.ws}/v1/runs/{run}/feed?reply=coefficients"
    return asyncio.run(stream(url, records, PAPER_RATE))[1][WARM_UP_SECONDS * PAPER_RATE :]


def describe(seconds):
    return f"median {ms(np.median(seconds))}, p99 {ms(p99(seconds))}"


def main():
    given = options(__doc__, seconds=20.0)
    for name in ("paper", "control"):
        model = flumecast.load(given.models / name)
        records = samples(given, name, int((given.seconds + WARM_UP_SECONDS + 2) * PAPER_RATE))
        with server(given, name) as running, ThreadPoolExecutor(1) as pool:
            alone = latencies(running, "alone", records)
            with chromium() as browser, tab(browser) as page:
                page.goto(f"{running.url}/#run=watched&points=1.5,0")
                wait_for_state(page, "empty")
                watched = pool.submit(latencies, running, "watched", records)
                wait_for_state(page, "live")
                page.wait_for_timeout(1000)
                rate = page.evaluate(COUNT_FRAMES, given.seconds)
                assert not page.errors, page.errors
            path = f"live view, {model.grid.size:,} values, {len(model.channels)} channels at 750 Hz"
            measured = f"{rate:.1f} frames/s drawn; coefficients back in {describe(watched.result())}"
            row(path, measured, f"with no viewer: {describe(alone)}", "30 frames/s", rate >= 30)


if __name__ == "__main__":
    main()
