"""`flumecast feed` as a real process."""

import csv
import re
import subprocess
import sys
from contextlib import contextmanager

import numpy as np

from support.flows import RATE
from support.servers import eventually

COUNT = 200


def append(path, *lines):
    with path.open("a") as file:
        file.write("".join(lines))


class Feed:
    """Runs are named after `folder`, which gets the spool and the output."""

    def __init__(self, server, folder):
        self.server, self.folder, self.run = server, folder, folder.name

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @contextmanager
    def running(self, *arguments, named=True):
        options = ["--url", self.server.url, "--spool", self.folder / "spool", *["--run", self.run] * named]
        command = [sys.executable, "-m", "flumecast", "feed", *map(str, [*arguments, *options])]
        with (self.folder / "log").open("w") as log:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
        with process:
            try:
                yield process
            finally:
                process.kill()
        assert "Traceback" not in self.log, self.log

    def to_end(self, *arguments, text="", code=0, named=True):
        with self.running(*arguments, named=named) as process:
            process.communicate(text.encode(), timeout=90)
            assert process.returncode == code, self.log

    def says(self, pattern):
        return eventually(lambda: re.search(pattern, self.log), 60)

    def set_aside(self):
        """The rows of its list of them."""
        files = (self.folder / "spool").glob("*.set-aside.csv")
        return [row for file in files for row in csv.DictReader(file.read_text("utf-8").splitlines())]

    def recorded(self, count, gaps=0):
        """Times and values, once there are `count` samples. There must be no more, and just so many gaps."""

        def fetch():
            reply = self.server.http.get(f"/v1/runs/{self.run}/samples")
            return reply.is_success and len(reply.json()["seq"]) >= count and reply.json()

        record = eventually(fetch)
        assert (len(record["seq"]), record["seq"][-1]) == (count, count - 1 + gaps), self.log
        return np.array(record["t"]), np.array(record["values"], np.float32)

    def has(self, samples):
        t, values = self.recorded(len(samples))
        np.testing.assert_allclose(values, samples, rtol=1e-6)
        np.testing.assert_allclose(t, np.arange(len(samples)) / RATE, atol=1e-9)
