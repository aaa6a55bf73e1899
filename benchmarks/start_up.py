"""Whole processes: `flumecast --help`, and a server until it is ready with a model of the paper's size."""

import subprocess
import sys
import time
import urllib.request

import numpy as np

from live import ms, options, row, server, timings

LOAD = "import onnxruntime, sys; [onnxruntime.InferenceSession(file) for file in sys.argv[1:]]"


def main():
    given = options(__doc__, repeats=7)

    def python(*arguments):
        command = [sys.executable, *arguments]
        return np.median(timings(lambda _: subprocess.run(command, check=True, capture_output=True), given.repeats))

    usage, numpy = python("-m", "flumecast", "--help"), python("-c", "import numpy")
    row("`flumecast --help`", ms(usage), f"`import numpy` {ms(numpy)}", "no longer", usage <= numpy)
    bare, seconds = python("-c", LOAD, *(given.models / "paper").glob("*.onnx")), []
    with server(given, "paper") as running:
        for _ in range(given.repeats):
            running.stop()
            started = time.perf_counter()
            running.start()
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{running.url}/health/ready").close()
            seconds.append(time.perf_counter() - started)
    ready = np.median(seconds)
    beside = f"loading it in onnxruntime {bare:.2f} s"
    row("server ready, paper's size", f"{ready:.2f} s = {ready / bare:.1f}x", beside, "3x", ready <= 3 * bare)


if __name__ == "__main__":
    main()
