"""Each analysis through Python, REST and the command line, on a short run and a long one: processor time and memory."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import psutil

import flumecast
from flumecast.client import Feeder
from flumecast_offline.readers import open_recordings

MOVIE_FRAMES = 200
IN_PYTHON = {
    "one pass of estimates": "for _ in run._selection: pass",
    "statistics": "run.statistics()",
    "comparison": "run.between(end=middle).compare(run.between(middle))",
    "spectrum": "run.spectrum([point])",
    "series, one frame in 100": "run.series([point], layers='swirl', every=100)",
    "phase average": "run.phase_average()",
    "conditional average": "run.conditional_average(channel, above=0)",
}
ROUTES = {
    "statistics": "statistics?format=npz",
    "comparison": "comparison?end={middle}&other_start={middle}&format=npz",
    "spectrum": "spectrum?point={point}",
    "series, one frame in 100": "series?point={point}&layers=swirl&every=100",
    "phase average": "phase-average?format=npz",
    "conditional average": "conditional-average?on={channel}&above=0&format=npz",
}
# Each is done on a few frames first, so that imports are not counted.
SCRIPT = """
import time, flumecast
whole = flumecast.open_run({run!r}, {data!r})
point, channel = ({point}), {channel!r}
for statement in {statements!r}:
    for run, middle in ((whole.between(end=400 / whole.model.rate), 200 / whole.model.rate), (whole, {middle})):
        started = time.process_time()
        exec(statement)
    print(time.process_time() - started)
"""
COMMAND = """
import os, sys
words = [sys.executable, "-m", "flumecast", *sys.argv[1:]]
_, status, usage = os.wait4(os.posix_spawn(sys.executable, words, os.environ), 0)
assert not status
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def in_a_process(*arguments):
    return subprocess.check_output([sys.executable, "-c", *map(str, arguments)], text=True).splitlines()


def cell(line):
    seconds, kilobytes = map(float, line.split())
    return f"{seconds:.2f} s, {kilobytes / 1000:.0f} MB"


def url_of(server):
    """Once it is listening, on the port that it was given by the system."""
    while not (ports := [each.laddr.port for each in server.net_connections() if each.status == psutil.CONN_LISTEN]):
        assert server.poll() is None
        time.sleep(0.1)
    return f"http://127.0.0.1:{ports[0]}"


def served_seconds(server, path):
    before = sum(server.cpu_times()[:2])
    httpx.get(f"{url_of(server)}/v1/runs/{path}", timeout=600, trust_env=False).raise_for_status()
    return sum(server.cpu_times()[:2]) - before


def measure(server, model, samples, length, data):
    run = f"run-{length}"
    with Feeder(url_of(server), run, on_notice=lambda _: None) as feeder:
        for start in range(0, length, 10_000):
            feeder.send(samples[np.arange(start, min(length, start + 10_000)) % len(samples)])
            feeder.flush()
    probe = model.channels[1]
    names = {"point": f"{probe.x},{probe.y}", "channel": probe.name, "middle": length / 2 / model.rate}
    script = SCRIPT.format(run=run, data=str(data), statements=list(IN_PYTHON.values()), **names)
    cells = {
        f"Python: {name}": f"{float(line):.2f} s" for name, line in zip(IN_PYTHON, in_a_process(script), strict=True)
    }
    for name, route in ROUTES.items():
        seconds = served_seconds(server, f"{run}/{route.format(**names)}")
        cells[f"REST: {name}"] = f"{seconds:.2f} s, {server.memory_info().rss / 1e6:.0f} MB"
    commands = {
        "`flumecast analyse`": ["analyse", run, "-o", data / "report.html"],
        f"a movie of {MOVIE_FRAMES} frames": ["export", run, "-o", data / "run.mp4", "--every", length // MOVIE_FRAMES],
    }
    return cells | {name: cell(in_a_process(COMMAND, *words, "--data", data)[-1]) for name, words in commands.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("flow", type=Path, help="whose first frames are read by the model's probes, again and again")
    parser.add_argument("--lengths", type=int, nargs="+", default=[3000, 300_000])
    given = parser.parse_args()
    model = flumecast.load(given.model)
    (recording,) = open_recordings([given.flow])
    samples = model.read_channels(recording.read(0, min(3000, len(recording))))
    with tempfile.TemporaryDirectory() as data:
        command = [sys.executable, "-m", "flumecast", "serve", given.model, "--data", data, "--port", "0"]
        with psutil.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                columns = [measure(server, model, samples, length, Path(data)) for length in given.lengths]
            finally:
                server.terminate()
    print("| path |", " | ".join(f"{length:,} samples" for length in given.lengths), "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")


if __name__ == "__main__":
    main()
