"""Full fields at the paper's size over a real socket, recording on: at 750 Hz, with flickering channels, flat out."""

import asyncio

import numpy as np

import flumecast
from flumecast.wire import header_dtype
from live import PAPER_RATE, Bare, decode_seconds, ms, options, p99, row, samples, server, stream


def paced(running, name, records, d, most):
    url = f"{running.ws}/v1/runs/{name.replace(' ', '').replace(',', '-')}/feed?reply=field"
    _, frames, acks = asyncio.run(stream(url, records, PAPER_RATE))
    measured = f"p99 {ms(p99(frames))} = {p99(frames) / d:.2f} D; median {ms(np.median(frames))}; none lost"
    row(f"750 Hz, full fields, {name}", measured, f"D = {ms(d)}", f"p99 at most {most} D", p99(frames) <= most * d)
    return acks


def main():
    given = options(__doc__, seconds=60.0, flat_out=10_000)
    d, count = decode_seconds(), int(given.seconds * PAPER_RATE)
    model, records = flumecast.load(given.models / "paper"), samples(given, "paper", max(count, given.flat_out))
    with server(given, "paper") as running:
        acks = paced(running, "500 channels", records[:count], d, 3)
        row("ack, at 750 Hz", f"p99 {ms(p99(acks))}; longest {ms(acks.max())}", "", "100 ms", acks.max() <= 0.1)
        flat = records[: given.flat_out]
        rate = len(flat) / asyncio.run(stream(f"{running.ws}/v1/runs/flat/feed?reply=field", flat))[0]
    with Bare() as bare:
        size = header_dtype(len(model.channels)).itemsize + 4 * model.grid.size
        limit = len(flat) / asyncio.run(stream(f"{bare.ws}/{size}", flat))[0]
    measured, beside = f"{rate:,.0f} frames/s = {rate * d:.1f}/D", f"bare socket {limit:,.0f}"
    row("flat out, full fields", measured, beside, "7/D, or 80% of bare", rate >= min(7 / d, 0.8 * limit))

    records = samples(given, "control", count)
    with server(given, "control") as running:
        paced(running, "default model", records, d, 3)
        records["values"][np.random.default_rng(0).random(records["values"].shape) < 0.02] = np.nan
        paced(running, "default model, 2 in 100 values missing", records, d, 4)


if __name__ == "__main__":
    main()
