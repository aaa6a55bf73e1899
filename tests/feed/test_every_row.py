"""Every row is recorded once, or is kept and counted; the summary and the exit code say which."""

import re
import resource
import shlex
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flumecast.client import Feeder
from flumecast.model import Calibration
from support.feeding import COUNT, Feed, append
from support.flows import RATE
from support.servers import serving

UNTIL_IDLE = ("--stop-after-idle", 0.3)


def from_time_zero(lines):
    return [f"{number / RATE},{line.partition(',')[2]}" for number, line in enumerate(lines)]


def some_columns(lines, columns):
    return [",".join(line.strip().split(",")[column] for column in columns) + "\n" for line in lines]


@pytest.fixture
def daq(tmp_path):
    return tmp_path / "daq.csv"


def test_another_file_under_the_same_name_starts_another_run(feed, daq, lines, samples):
    append(daq, *lines[:101])
    with feed.running(f"tail:{daq}", named=False) as process:
        first = feed.run = feed.says(r"Feeding run (\S+)")[1]
        feed.has(samples[:100])
        process.terminate()
        assert process.wait(30) == 0
    daq.write_text("".join([lines[0], *from_time_zero(lines[121:])]))
    feed.to_end(f"tail:{daq}", *UNTIL_IDLE, named=False)
    feed.run = feed.says(r"Feeding run (\S+)")[1]
    feed.has(samples[120:])
    feed.run = first
    feed.has(samples[:100])


@pytest.mark.parametrize("source", ["", "tail:"])
def test_a_run_takes_the_rest_of_its_log_or_a_later_one_but_no_other(feed, daq, tmp_path, lines, samples, source):
    options = ("--speed", 0, *UNTIL_IDLE)
    append(daq, *lines[:51])
    feed.to_end(f"{source}{daq}", *options)
    append(daq, *lines[51:101])
    feed.to_end(f"{source}{daq}", *options)
    append(other := tmp_path / "other.csv", lines[0], *from_time_zero(lines[21:]))
    feed.to_end(f"{source}{other}", *options, code=1)
    assert "already has other samples" in feed.log
    append(later := tmp_path / "later.csv", lines[0], *lines[101:])
    feed.to_end(f"{source}{later}", *options)
    feed.has(samples)


def test_a_log_is_fed_whole_to_a_run_that_was_deleted(feed, daq, lines, samples):
    append(daq, *lines)
    feed.to_end(daq, "--speed", 0)
    feed.server.http.delete(f"/v1/runs/{feed.run}").raise_for_status()
    feed.to_end(daq, "--speed", 0)
    feed.has(samples)


def test_rotations_while_the_feed_is_down_are_followed_with_their_headers(feed, daq, lines, samples):
    backwards = some_columns(lines, range(len(samples[0]), -1, -1))
    append(daq, *lines[:41])
    with feed.running(f"tail:{daq}"):
        feed.has(samples[:40])
    append(daq, *lines[41:81])
    daq.rename(daq.with_name("daq.csv.2"))
    time.sleep(0.02)  # files are ordered by their times, which some disks round
    append(daq.with_name("daq.csv.1"), backwards[0], *backwards[81:121])
    append(daq, *backwards[121:161])
    with feed.running(f"tail:{daq}"):
        feed.has(samples[:160])
    append(daq, *backwards[161:])
    feed.to_end(f"tail:{daq}", *UNTIL_IDLE)
    feed.has(samples)


def test_a_file_that_is_saved_anew_gives_each_row_once(feed, daq, lines, samples):
    with feed.running(f"tail:{daq}") as process:
        for count in (50, 100, COUNT):
            with daq.open("w") as file:
                file.write("".join(lines[:20]))
                file.flush()
                time.sleep(0.05)
                file.write("".join(lines[20 : count + 1]))
            feed.has(samples[:count])
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_a_file_that_is_overwritten_leaves_a_gap(feed, daq, lines, samples):
    append(daq, *lines[:101])
    with feed.running(f"tail:{daq}") as process:
        feed.has(samples[:100])
        daq.write_text("".join([lines[0], *from_time_zero(lines[101:])]))
        t, values = feed.recorded(COUNT, gaps=1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 3
    assert_allclose(t, np.arange(COUNT) / RATE, atol=1e-9)
    assert_allclose(values, samples, rtol=1e-6)
    assert "Gaps where a file could not be followed: 1." in feed.log


def test_broken_lines_are_kept_and_counted_and_a_whole_last_one_is_recorded(feed, daq, lines, samples):
    broken = lines[50][:30] + "\n"
    append(daq, *lines[:51], broken, *lines[51:100], "5" + lines[100], *lines[101:-1], lines[-1].strip())
    feed.to_end(f"tail:{daq}", *UNTIL_IDLE, code=3)
    feed.has(samples)
    assert "Rows set aside: 1 unreadable." in feed.log
    assert [(row["line"], row["row"]) for row in feed.set_aside()] == [("52", broken.strip())]
    feed.to_end(f"tail:{daq}", *UNTIL_IDLE)
    feed.has(samples)


def test_a_file_that_is_flushed_once_a_second_is_waited_for(feed, tmp_path, lines, samples):
    fast, slow = tmp_path / "fast.csv", tmp_path / "slow.csv"
    fast_lines, slow_lines = some_columns(lines, range(len(samples[0]))), some_columns(lines, (0, -1))
    with feed.running(f"tail:{fast}", f"tail:{slow}"):
        feed.says("Waiting for")
        for second in (slice(0, 101), slice(101, None)):
            append(fast, *fast_lines[second])
            time.sleep(1)
            append(slow, *slow_lines[second])
        feed.has(samples)


def test_a_source_that_never_speaks_is_missing(feed, lines, samples):
    with feed.running("-", "udp:0") as process:
        process.stdin.write("".join(some_columns(lines, range(len(samples[0])))).encode())
        process.stdin.flush()
        feed.says("Listening")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    feed.has(np.column_stack((samples[:, :-1], np.full(COUNT, np.nan))))


def test_refused_samples_are_kept_and_counted(feed, lines):
    stamped = [f"{133_500_000_000_000_000 + 100_000 * n},{line.partition(',')[2]}" for n, line in enumerate(lines[1:])]
    feed.to_end("-", text="".join([lines[0], *stamped]), code=3)
    assert f"has 0 of them on disk. Rows set aside: {COUNT} refused by the server." in feed.log
    assert len(feed.set_aside()) == COUNT


def test_an_instrument_that_listens_may_begin_with_its_header(feed, lines, samples):
    backwards = some_columns(lines, range(len(samples[0]), -1, -1))
    with socket.create_server(("127.0.0.1", 0)) as instrument:
        instrument.settimeout(60)
        with feed.running(f"serial:socket://127.0.0.1:{instrument.getsockname()[1]}"):
            for part in (backwards[:101], [lines[0], *lines[101:]]):
                with instrument.accept()[0] as connection:
                    connection.sendall("".join(part).encode())
            feed.has(samples)


def test_spooled_samples_outlast_another_feeder(bundle, tmp_path, lines, samples):
    with serving(bundle.parent, tmp_path / "record") as server:
        feed = Feed(server, tmp_path)
        with feed.running("-") as process:
            feed.says("Feeding run")
            server.kill()
            process.stdin.write("".join(lines).encode())
            process.stdin.flush()
            feed.says(f"{COUNT} not yet acknowledged")
        server.start()
        with Feeder(server.url, feed.run) as other:
            other.send(samples[:50] + 1)
        feed.to_end("-", code=1)
        feed.has(samples[:50] + 1)
        remedy = shlex.split(re.search("new run: flumecast (.*)", feed.log)[1])
        command = [sys.executable, "-m", "flumecast", *remedy, "--spool", tmp_path / "spool"]
        feed.run = re.search(r"run (\S+) has them", subprocess.check_output(command, text=True))[1]
        feed.has(samples)


def test_the_feed_goes_on_when_its_disk_is_full_and_a_kill_then_doubles_nothing(feed, daq, lines, samples):
    with feed.running(f"tail:{daq}") as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        for count in range(10, 151, 10):
            append(daq, *lines[0 if count == 10 else count - 9 : count + 1])
            feed.has(samples[:count])
        assert "The feed goes on" in feed.log
    append(daq, *lines[151:])
    feed.to_end(f"tail:{daq}", *UNTIL_IDLE)
    feed.has(samples)


def test_the_feed_goes_on_without_a_spool(feed, lines, samples):
    (feed.folder / "spool").write_text("a file where the folder should be")
    feed.to_end("-", text="".join(lines), named=False)
    feed.run = feed.says(r"Feeding run (\S+)")[1]
    feed.has(samples)
    assert "The feed goes on" in feed.log


def test_a_calibration_holds_until_it_is_changed(feed, model, tmp_path, lines):
    names = [channel.name for channel in model.channels]
    calibration = Calibration(channels=names, probes=[{"channels": names[:1], "offset": [0.1], "gain": [1]}])
    (tmp_path / "c.json").write_text(calibration.model_dump_json())
    feed.to_end("-", "--calibration", tmp_path / "c.json", text="".join(lines[:50]))
    feed.to_end("-", text="".join([lines[0], *lines[50:]]))
    changes = feed.server.http.get(f"/v1/runs/{feed.run}").json()["calibrations"]
    assert [Calibration(**change["calibration"]) for change in changes] == [calibration]
    assert "keeps the calibration" in feed.log
