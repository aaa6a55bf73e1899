"""A controller's round trip with the default model of 14 channels, and its throughput in batched messages."""

import asyncio
import time

import numpy as np

import flumecast
from flumecast.client import Feeder
from flumecast.wire import header_dtype
from live import Bare, ms, options, p99, row, samples, server, socket, stream, timings


async def round_trips(url, records):
    seconds = []
    async with socket(url) as connection:
        for message in [record.tobytes() for record in records]:
            started = time.perf_counter()
            await connection.send(message)
            while isinstance(await connection.recv(), str):
                pass
            seconds.append(time.perf_counter() - started)
    return seconds


def loop_rows(given, running, name, queries):
    """Each beside a bare echo and the model's own inference, timed just before it."""
    model, few = flumecast.load(given.models / name), samples(given, name, given.trips)
    for reply, query in queries.items():
        in_process = model.stream()
        inference = p99(
            timings(lambda n, push=in_process.push: push(few["values"][n : n + 1], [n / model.rate]), len(few))
        )
        with Bare() as bare:
            size = header_dtype(len(model.channels)).itemsize + 4 * model.manifest.n_modes
            echo = p99(asyncio.run(round_trips(f"{bare.ws}/{size}", few)))
        seconds = asyncio.run(round_trips(f"{running.ws}/v1/runs/{reply}/feed?{query}", few))
        measured = f"p99 {ms(p99(seconds))}; median {ms(np.median(seconds))}"
        beside = f"p99 of echo {ms(echo)}, of inference {ms(inference)}"
        is_met = p99(seconds) <= 2 * echo + inference
        row(f"control loop, {reply} back", measured, beside, "2 echoes + 1 inference", is_met)


def main():
    given = options(__doc__, trips=10_000, batched=200_000)
    with server(given, "lift") as running:
        loop_rows(given, running, "lift", {"outputs": "reply=outputs"})
    model, records = flumecast.load(given.models / "control"), samples(given, "control", given.batched)
    few = records[: given.trips]
    points = "&".join(f"point={channel.x},{channel.y}" for channel in model.channels[:6:2])
    with server(given, "control") as running:
        loop_rows(given, running, "control", {"coefficients": "reply=coefficients", "points": points})
        with Feeder(running.url, "client", reply="coefficients", on_notice=lambda _: None) as feeder:
            seconds = timings(lambda n: (feeder.send(few["values"][n]), feeder.receive()), len(few))
        row("the same through `Feeder`", f"p99 {ms(p99(seconds))}; median {ms(np.median(seconds))}")
        url = f"{running.ws}/v1/runs/batched/feed?reply=coefficients"
        rate = len(records) / asyncio.run(stream(url, records, batch=100))[0]
    row("100 samples a message, coefficients back", f"{rate:,.0f} samples/s", "", "20,000", rate >= 20_000)


if __name__ == "__main__":
    main()
