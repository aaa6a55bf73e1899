"""A logger, `flumecast feed` and a server as real processes, through a seeded series of mishaps."""

import os
import random
import shutil
import signal
import time
from contextlib import ExitStack

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.feeding import Feed, append
from support.flows import RATE
from support.servers import eventually, serving

SEEDS = range(int(os.environ.get("FLUMECAST_ROUGH_DAYS", 3)))
MISHAPS = 30


class Logger:
    """Each row's values tell its number. It keeps every file that it rotates, unless it overwrites one."""

    def __init__(self, path, names, choose):
        self.path, self.choose = path, choose
        self.names = ["time", *names]
        self.order = list(range(len(self.names)))
        self.n_rows = self.n_broken = self.n_rotated = 0
        self.clock_offset = 0.0
        self.write_header()

    def write_header(self):
        self._write_cells(self.names)

    def write_rows(self, count, garbled=None):
        for row in range(count):
            stamp = self.n_rows / RATE + self.clock_offset + 1e6 * (row == garbled)
            values = [self.n_rows + channel / 16 for channel in range(len(self.names) - 1)]
            self._write_cells([f"{number:.4f}" for number in (stamp, *values)])
            self.n_rows += 1

    def garble_a_time(self):
        self.write_rows(9, garbled=4)

    def set_clock_back(self):
        self.clock_offset -= self.choose.choice([0.5, self.n_rows / RATE + self.clock_offset + 0.1])

    def break_a_line(self):
        append(self.path, f"{self.n_rows}.5,1\n")
        self.n_broken += 1

    def reorder_columns(self):
        self.choose.shuffle(self.order)
        self.write_header()

    def rename(self):
        self.path.rename(self._rotated_name())
        self._begin_file()

    def copy_and_truncate(self):
        shutil.copy(self.path, self._rotated_name())
        self._begin_file()

    def save_anew(self):
        self.path.write_bytes(self.path.read_bytes())

    def _rotated_name(self):
        self.n_rotated += 1
        return self.path.with_name(f"{self.path.name}.{self.n_rotated}")

    def _begin_file(self):
        time.sleep(0.02)  # files are ordered by their times, which some disks round
        self.path.write_text("")
        self.choose.choice([self.write_header, self.reorder_columns, lambda: None])()

    def _write_cells(self, cells):
        line = ",".join(cells[column] for column in self.order) + "\n"
        cut = self.choose.randrange(len(line))
        append(self.path, line[:cut])
        append(self.path, line[cut:])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_row_is_recorded_once_at_its_true_time(bundle, model, tmp_path, seed):
    choose = random.Random(seed)
    logger = Logger(tmp_path / "daq.csv", [channel.name for channel in model.channels], choose)
    logger.write_rows(20)
    with serving(bundle.parent, tmp_path / "record") as server, ExitStack() as feeds:
        feed = Feed(server, tmp_path)
        process = None

        def start_feed():
            nonlocal process
            if process is None:
                process = feeds.enter_context(feed.running(f"tail:{logger.path}"))
                feed.says("Watch it at")

        def stop_feed():
            nonlocal process
            if process:
                process.send_signal(choose.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))
                assert process.wait(30) in (0, 3, -signal.SIGKILL), feed.log
                feeds.close()
                process = None

        def kill_server():
            server.kill()
            logger.write_rows(10)
            if process and choose.random() < 0.5:
                process.kill()
                stop_feed()
            server.start()

        start_feed()
        feed.recorded(20)
        of_the_logger = "garble_a_time set_clock_back break_a_line reorder_columns rename copy_and_truncate save_anew"
        mishaps = [getattr(logger, name) for name in of_the_logger.split()]
        mishaps += [start_feed, start_feed, stop_feed, stop_feed, kill_server]
        for mishap in choose.choices(mishaps, k=MISHAPS):
            print(mishap.__name__, logger.n_rows)
            mishap()
            logger.write_rows(choose.randint(6, 40))
            time.sleep(choose.choice([0, 0, 0.005, 0.05]))

        start_feed()
        eventually(lambda: server.http.get(f"/v1/runs/{feed.run}").json()["samples"] >= logger.n_rows)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) in (0, 3), feed.log
        t, values = feed.recorded(logger.n_rows)
    assert_array_equal(values, np.arange(logger.n_rows)[:, None] + np.arange(len(model.channels)) / 16)
    assert_allclose(t, np.arange(logger.n_rows) / RATE, atol=1e-6)
    assert [row["kind"] for row in feed.set_aside()] == ["unreadable"] * logger.n_broken
