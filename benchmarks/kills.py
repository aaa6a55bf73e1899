"""`kill -9` of the server, and now and then of Redis, while a client feeds at 750 Hz."""

import random
import threading
import time

import numpy as np

from flumecast.client import Feeder
from live import PAPER_RATE, options, row, samples, server
from support.servers import RedisServer, eventually


def feed(feeder, values, done):
    started, sent = time.monotonic(), 0
    while not done.wait(0.004):
        due = int((time.monotonic() - started) * PAPER_RATE)
        sent = feeder.send(values[np.arange(sent, due) % len(values)]) + 1


def main():
    given, done, chance = options(__doc__, kills=50), threading.Event(), random.Random(0)
    values, lost = samples(given, "control", 3000)["values"], 0
    with RedisServer() as redis, server(given, "control", "--redis", redis.url) as running:
        with Feeder(running.url, "run", on_notice=lambda _: None, patience=None) as feeder:
            (feeding := threading.Thread(target=feed, args=(feeder, values, done))).start()
            try:
                for kill in range(given.kills):
                    eventually(lambda before=feeder.acked: feeder.acked > before)
                    if kill % 5 == 0:
                        redis.kill()
                        redis.start()
                    time.sleep(chance.uniform(0, 0.5))
                    running.kill()
                    acked = feeder.acked
                    running.start()
                    lost += max(0, acked + 1 - running.http.get("/v1/runs/run").json()["samples"])
            finally:
                done.set()
                feeding.join()
        total, right = feeder.acked + 1, 0
        for first in range(0, total, 30_000):
            kept = running.http.get("/v1/runs/run/samples", params={"from": first, "to": first + 29_999}).json()
            seqs = np.arange(first, min(total, first + 30_000))
            right += len(seqs) * (
                np.array_equal(kept["seq"], seqs) and np.array_equal(kept["values"], values[seqs % len(values)])
            )
    measured = f"{lost} acknowledged samples lost; {right:,} of {total:,} recorded once, unchanged"
    path = f"{given.kills} kills of the server, {-(-given.kills // 5)} of Redis"
    row(path, measured, "", "none lost or doubled", not lost and right == total)


if __name__ == "__main__":
    main()
