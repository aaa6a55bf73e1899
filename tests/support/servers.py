"""Real servers in real processes, on free loopback ports."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest


def eventually(probe, seconds=30):
    """What `probe` gives, once that is true."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return result


class Process:
    """A context that calls its subclass's `start`. It can be stopped and started again on the same port."""

    def __init__(self, env=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FLUMECAST_")}
        self.port = 0
        self.process = None
        self._env = inherited | (env or {})
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")

    @property
    def log(self):
        """All that it has printed."""
        return self._log.read_text()

    def launch(self, command, ready):
        """Waits for the pattern `ready` in its output."""
        with self._log.open("a") as log:
            before = len(self.log)
            self.process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=self._env)

        def started():
            assert self.process.poll() is None, self.log
            return re.search(ready, self.log[before:])

        return eventually(started, 90)

    def kill(self):
        """As a crash would."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        """By SIGTERM. Gives the exit code."""
        self.process.terminate()
        return self.process.wait(30)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        if self.process:
            self.kill()
        self._folder.cleanup()


class ServerProcess(Process):
    """`flumecast serve`. Once started, it has a `url`, and `ws` for its sockets."""

    def __init__(self, models, data, *options, env=None):
        super().__init__(env)
        self.data = Path(data)
        self._command = [sys.executable, "-m", "flumecast", "serve", models, "--data", data, *options]

    def start(self):
        """The port is listening by the time it is printed."""
        scheme, port = self.launch([*self._command, "--port", self.port], r" at (https?)://\S+:(\d+),").groups()
        self.port = int(port)
        self.url = f"{scheme}://127.0.0.1:{port}"
        self.ws = self.url.replace("http", "ws")


@contextmanager
def serving(models, data, *options, env=None):
    """`flumecast serve`, with an HTTP client as `.http`. A traceback in its log fails the test."""
    with ServerProcess(models, data, *options, env=env) as server:
        limits = httpx.Limits(keepalive_expiry=2)  # under the server's own, so no request meets a closing socket
        with httpx.Client(base_url=server.url, trust_env=False, timeout=60, limits=limits) as server.http:
            yield server
        assert "Traceback" not in server.log, server.log


class RedisServer(Process):
    """Keeps nothing, so it comes back empty."""

    def __init__(self):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        super().__init__()

    def start(self):
        if not self.port:
            with socket.create_server(("127.0.0.1", 0)) as free:
                self.port = free.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"
        options = ["--port", self.port, "--bind", "127.0.0.1", "--save", "", "--dir", self._folder.name]
        self.launch([shutil.which("redis-server"), *options], "Ready to accept")
