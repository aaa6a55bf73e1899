"""`flumecast feed` as a real process, between real sources and a real server."""

import os
import pty
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import netCDF4
import numpy as np
import pytest

from flumecast.model import Calibration
from support.feeding import COUNT, Feed
from support.flows import RATE, write_netcdf
from support.servers import serving


def test_standard_input_without_a_header_and_a_second_sitting(feed, lines, samples):
    bare = [line.partition(",")[2] for line in lines[1:]]
    feed.to_end("-", text="".join([*bare[:50], "sensor warming up\n", *bare[50:100]]))
    assert "skipped the text 'sensor warming up'" in feed.log
    feed.to_end("-", text="".join(bare[100:]).strip())
    feed.has(samples)
    assert not list((feed.folder / "spool").iterdir())


def test_a_log_is_replayed_at_its_own_rate_with_a_calibration(feed, lines, samples, model):
    (log := feed.folder / "a.csv").write_text("".join(lines))
    names = [channel.name for channel in model.channels]
    calibration = Calibration(channels=names, probes=[{"channels": names[:1], "offset": [0.1], "gain": [1]}])
    (feed.folder / "c.json").write_text(calibration.model_dump_json())
    began = time.monotonic()
    feed.to_end(log, "--calibration", feed.folder / "c.json")
    assert time.monotonic() - began > (COUNT - 1) / RATE
    feed.has(samples)
    field = feed.server.http.get(f"/v1/runs/{feed.run}/snapshot").json()["field"]
    np.testing.assert_allclose(np.array(field, float), model.reconstruct(calibration.apply(samples))[-1], atol=1e-4)


def test_a_dataset_is_replayed_with_the_error_of_what_comes_back(feed, model, unseen):
    feed.to_end(write_netcdf(feed.folder / "a.nc", unseen), "--frames", "100:", "--speed", 0)
    truth = unseen[100:]
    error = model.reconstruct(model.read_channels(truth)) - truth
    expected = np.sqrt(np.nansum(error**2) / np.nansum((truth - model.mean()) ** 2))
    assert float(feed.says(r"Error over 500 frames: (\S+)")[1]) == pytest.approx(expected, abs=1e-3)


def test_a_recording_in_another_unit_of_time_is_refused_before_a_run_starts(feed, unseen):
    path = write_netcdf(feed.folder / "a.nc", unseen[:20])
    with netCDF4.Dataset(path, "a") as file:
        file["time"].units = "convective"
    feed.to_end(path, "--speed", 0, code=1)
    assert "counts time in 'convective' and the model in 's'" in feed.log
    assert "--rate" in feed.log
    assert feed.server.http.get(f"/v1/runs/{feed.run}").status_code == 404
    assert not list((feed.folder / "spool").iterdir())
    feed.to_end(path, "--speed", 0, "--rate", RATE)
    assert "Error over 20 frames" in feed.log


def test_a_serial_port(feed, lines, samples):
    instrument, port = pty.openpty()
    try:
        with feed.running(f"serial:{os.ttyname(port)}@9600") as process:
            feed.says("Listening on serial")
            for line in lines:
                os.write(instrument, line.replace("\n", "\r\n").encode())
            feed.has(samples)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
    finally:
        os.close(instrument)
        os.close(port)


def test_tcp_lines_in_any_pieces_across_connections_but_not_from_a_web_page(feed, lines, samples):
    with feed.running("tcp:0"):
        address = ("127.0.0.1", int(feed.says(r"Listening on tcp:127\.0\.0\.1:(\d+)")[1]))
        with socket.create_connection(address) as peer:
            text = "".join(lines[:101]).encode()
            for at in range(0, len(text), 37):
                peer.sendall(text[at : at + 37])
        feed.has(samples[:100])
        with socket.create_connection(address) as peer:
            peer.sendall(f"POST / HTTP/1.1\r\n\r\n{lines[150]}".encode())
            assert peer.recv(1) == b""
        with socket.create_connection(address) as peer:
            peer.sendall("".join(lines[101:]).encode())
        feed.has(samples)


def test_a_file_and_udp_merge_by_time(feed, lines, samples):
    cells = [line.strip().split(",") for line in lines]
    (file := feed.folder / "fast.csv").write_text("".join(",".join(row[:-1]) + "\n" for row in cells))
    with feed.running(f"tail:{file}", "udp:0", "--max-age", 60), socket.socket(type=socket.SOCK_DGRAM) as peer:
        address = ("127.0.0.1", int(feed.says(r"Listening on udp:127\.0\.0\.1:(\d+)")[1]))
        for row in (cells[0], *cells[1::4]):
            peer.sendto(f"{row[0]},{row[-1]}".encode(), address)
        expected = samples.copy()
        expected[:, -1] = samples[::4, -1].repeat(4)
        feed.has(expected[:-3])  # the rest waits for the slower instrument


def test_killing_either_end_loses_nothing_of_a_growing_file(bundle, tmp_path, lines, samples):
    def append(text):
        with file.open("a") as daq:
            daq.write(text)

    file = tmp_path / "daq.csv"
    with serving(bundle.parent, tmp_path / "record") as server:
        feed = Feed(server, tmp_path)
        with feed.running(f"tail:{file}", named=False):
            feed.run = feed.says(r"Feeding run (\S+)")[1]
            append("".join(lines[:51]) + lines[51][:9])
            feed.has(samples[:50])
            server.kill()
            append(lines[51][9:] + "".join(lines[52:101]))
            server.start()
            feed.has(samples[:100])
        append("".join(lines[101:]))
        feed.to_end(f"tail:{file}", "--stop-after-idle", 1, named=False)
        feed.has(samples)


def test_piped_samples_outlive_both_ends(bundle, tmp_path, lines, samples):
    with serving(bundle.parent, tmp_path / "record") as server:
        feed = Feed(server, tmp_path)
        with feed.running("-") as process:
            feed.says("Feeding run")
            server.kill()
            process.stdin.write("".join(lines).encode())
            process.stdin.flush()
            feed.says(f"{COUNT} not yet acknowledged")
        server.start()
        feed.to_end("-")
        feed.has(samples)


@pytest.mark.parametrize(
    ("source", "text", "cause"),
    [
        ("-", "a,b\n1,2\n", "--map"),
        ("-", "", "nothing was sent"),
        ("tcp:x", "", "no port"),
        ("serial:/none", "", "/none"),
    ],
)
def test_a_source_that_cannot_work_gets_a_message(feed, source, text, cause):
    feed.to_end(source, text=text, code=1)
    assert cause in feed.log


@pytest.mark.parametrize("language", ["python", "javascript"])
def test_the_raw_clients_in_the_manual(server, model, tmp_path, language):
    manual = (Path(__file__).parents[2] / "docs" / "feeding.md").read_text()
    (script := tmp_path / "client").write_text(
        re.search(rf"```{language}\n(.*?)```", manual, re.S)[1].replace("ws://127.0.0.1:8000", server.ws)
    )
    program = sys.executable if language == "python" else "node"
    printed = subprocess.check_output([program, script], text=True, timeout=60)
    assert float(printed) == pytest.approx(
        model.reconstruct(np.full((1, len(model.channels)), 0.5))[0, 0, 0, 0], abs=1e-4
    )
