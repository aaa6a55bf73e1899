"""Viewers of full fields at 30 Hz while a run is fed at 750 Hz: on its own server, and over two replicas on Redis."""

import asyncio
import time

import numpy as np
import psutil

from live import PAPER_RATE, ms, options, p99, row, samples, server, stream, watch
from support.servers import RedisServer


async def watch_feed(owner, hosts, viewers, records, run):
    """Frames a second for each viewer, the feeder's latencies, and each server's share of a core."""
    counts, processes = [0] * viewers, [psutil.Process(each.process.pid) for each in dict.fromkeys([owner, *hosts])]
    urls = [f"{hosts[n % len(hosts)].ws}/v1/runs/{run}/watch?rate=30" for n in range(viewers)]
    watching = [asyncio.create_task(watch(url, counts, n)) for n, url in enumerate(urls)]
    feeding = asyncio.create_task(stream(f"{owner.ws}/v1/runs/{run}/feed?reply=coefficients", records, PAPER_RATE))
    while not (all(counts) or feeding.done()):
        await asyncio.sleep(0.05)
    before, started, _ = np.array(counts), time.perf_counter(), [process.cpu_percent() for process in processes]
    _, latencies, _ = await feeding
    rates, loads = (counts - before) / (time.perf_counter() - started), [each.cpu_percent() for each in processes]
    for task in watching:
        task.cancel()
    await asyncio.gather(*watching, return_exceptions=True)
    return rates, latencies, loads


def main():
    given = options(__doc__, seconds=10.0, viewers="20,60,120")
    records = samples(given, "control", int(given.seconds * PAPER_RATE))
    with (
        RedisServer() as redis,
        server(given, "control", "--redis", redis.url) as owner,
        server(given, "control", "--redis", redis.url) as first,
        server(given, "control", "--redis", redis.url) as second,
    ):
        for viewers in map(int, given.viewers.split(",")):
            for name, hosts in {"the run's server": [owner], "two replicas": [first, second]}.items():
                rates, feed, loads = asyncio.run(
                    watch_feed(owner, hosts, viewers, records, f"run-{viewers}-{len(hosts)}")
                )
                measured = f"{rates.mean():.1f} frames/s each, least {rates.min():.1f}; feed p99 {ms(p99(feed))}"
                row(f"{viewers} viewers on {name}", measured, f"CPU {', '.join(f'{load:.0f}%' for load in loads)}")


if __name__ == "__main__":
    main()
