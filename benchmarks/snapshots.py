"""Snapshots as npy, beside a bare HTTP reply; and from the disk, in a long run and a short one."""

import http.client
from contextlib import closing

import numpy as np

from flumecast.client import Feeder
from live import Bare, decode_seconds, ms, options, row, samples, server, timings


def fetch(port, paths):
    """The median seconds, and the size of a reply."""
    sizes = []

    def get(index):
        connection.request("GET", paths[index])
        reply = connection.getresponse()
        sizes.append(len(reply.read()))
        assert reply.status == 200

    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        return float(np.median(timings(get, len(paths)))), sizes[0]


def record(running, run, values):
    with Feeder(running.url, run, on_notice=lambda _: None) as feeder:
        for start in range(0, len(values), 20_000):
            feeder.send(values[start : start + 20_000])
            feeder.flush()


def anywhere(run, length, count):
    return [
        f"/v1/runs/{run}/snapshot?format=npy&seq={n}" for n in np.random.default_rng(0).integers(length, size=count)
    ]


def main():
    given, d = options(__doc__, requests=300, long_run=1_000_000), decode_seconds()
    with server(given, "paper") as running, Bare() as bare:
        record(running, "run", samples(given, "paper", 1000)["values"])
        recent, size = fetch(running.port, anywhere("run", 1000, given.requests))
        running.stop()
        running.start()
        old, _ = fetch(running.port, anywhere("run", 1000, given.requests))
        limit, _ = fetch(bare.port, [f"/{size}"] * given.requests)
    for name, seconds in {"a recent frame": recent, "recomputed from the disk": old}.items():
        measured, beside = f"{ms(seconds)} = bare + {(seconds - limit) / d:.2f} D", f"bare {ms(limit)}; D = {ms(d)}"
        row(f"snapshot as npy, {name}", measured, beside, "bare + 2 D", seconds <= limit + 2 * d)

    values, lengths = (
        samples(given, "control", given.long_run)["values"],
        {"short": 1000, "long": given.long_run},
    )
    with server(given, "control") as running:
        for run, length in lengths.items():
            record(running, run, values[:length])
        running.stop()
        running.start()
        short, long = (fetch(running.port, anywhere(*run, given.requests))[0] for run in lengths.items())
        disk = (running.data / "runs" / "long.sqlite").stat().st_size / given.long_run
    path = f"snapshot in a run of {given.long_run:,} samples, default model"
    row(path, ms(long), f"{ms(short)} in one of 1,000", "as quick, within 25%", long <= 1.25 * short)
    row("the record of that run", f"{disk:.0f} bytes a sample", f"{16 + 4 * values.shape[1]} on the wire")


if __name__ == "__main__":
    main()
