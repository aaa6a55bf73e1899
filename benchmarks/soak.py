"""Ten minutes at 750 Hz at the paper's size, with 20 viewers at 30 Hz and snapshot queries."""

import asyncio
import itertools
import random
import time

import httpx
import numpy as np
import psutil

from live import PAPER_RATE, ms, options, p99, row, samples, server, stream, watch


async def query(running, seconds, memory):
    """Five snapshots a second: the latest, and any that is on disk, by turns."""
    process = psutil.Process(running.process.pid)
    async with httpx.AsyncClient(base_url=f"{running.url}/v1/runs", trust_env=False, timeout=60) as http:
        for turn in itertools.count():
            await asyncio.sleep(0.2)
            if kept := (await http.get("/soak")).json().get("samples"):
                started, which = time.perf_counter(), {"seq": random.randrange(kept)} if turn % 2 else {}
                (await http.get("/soak/snapshot", params=which | {"format": "npy"})).raise_for_status()
                seconds.append(time.perf_counter() - started)
                memory.append(process.memory_info().rss / 1e6)


async def soak(running, records, viewers):
    counts, snapshots, memory = [0] * viewers, [], []
    others = [watch(f"{running.ws}/v1/runs/soak/watch?rate=30", counts, n) for n in range(viewers)]
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(work) for work in (*others, query(running, snapshots, memory))]
        seconds, frames, acks = await stream(f"{running.ws}/v1/runs/soak/feed?reply=field", records, PAPER_RATE)
        for task in tasks:
            task.cancel()
    kept = running.http.get("/v1/runs/soak").json()["samples"]
    measured = f"{len(frames):,} frames in order, {kept:,} recorded; p99 {ms(p99(frames))}; ack p99 {ms(p99(acks))}"
    row(f"soak: {seconds:.0f} s at 750 Hz, full fields", measured, "", "none lost", kept == len(records))
    row(
        f"its {viewers} viewers",
        f"least {min(counts) / seconds:.1f} frames/s",
        "",
        "30, within 5%",
        min(counts) / seconds > 28.5,
    )
    row(f"its {len(snapshots):,} snapshots", f"median {ms(np.median(snapshots))}; p99 {ms(p99(snapshots))}")
    _, early, _, late = (np.median(part) for part in np.array_split(memory, 4))
    row(
        "its memory",
        f"{late:.0f} MB in the last quarter",
        f"{early:.0f} MB in the second",
        "flat, within 5%",
        late < 1.05 * early,
    )


def main():
    given = options(__doc__, seconds=600.0, viewers=20)
    records = samples(given, "paper", int(given.seconds * PAPER_RATE))
    with server(given, "paper") as running:
        asyncio.run(soak(running, records, given.viewers))


if __name__ == "__main__":
    main()
