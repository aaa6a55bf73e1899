"""What must hold when a run, a model or a data folder outlasts what began it."""

import asyncio
import inspect
import shutil
import socket
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np
import pytest

from flumecast.client import AsyncFeeder, Feeder, SampleRefused
from flumecast.errors import FlumecastError
from flumecast.server.accepting import accept_one
from flumecast.server.errors import Refusal
from flumecast.server.library import Library
from flumecast.server.runs.registry import RunRegistry
from flumecast.server.settings import Settings
from flumecast.store.database import file_uri
from flumecast.store.folder import record_path, require_new_name
from flumecast.store.record import Record
from flumecast_offline.training import train
from support.servers import serving


def test_a_refused_sample_raises_in_its_turn(server, run, samples):
    with Feeder(server.url, run, reply="coefficients") as feeder:
        feeder.send(samples[:5], t=[0, 1, 1, 1, 2])
        assert [feeder.receive(30).seq for _ in range(2)] == [0, 1]
        for seq in (2, 3):
            with pytest.raises(SampleRefused, match="Times must rise") as refusal:
                feeder.receive(30)
            assert refusal.value.seq == seq
        assert feeder.receive(30).seq == 4
        feeder.send(samples[:2], t=[2, 3])
        assert next(feeder).seq == 6


def test_a_feeder_never_gives_up_by_default():
    assert inspect.signature(AsyncFeeder).parameters["patience"].default is None


def test_a_status_clears_after_a_restart(models, tmp_path, samples):
    without_one = samples[:50].copy()
    without_one[:, 0] = np.nan
    with serving(models, tmp_path) as server:
        with Feeder(server.url, "run") as feeder:
            feeder.send(without_one)
        assert server.http.get("/v1/runs/run").json()["state"]["status"] == "degraded"
        server.stop()
        server.start()
        with Feeder(server.url, "run") as feeder:
            feeder.send(samples[50:])
        assert server.http.get("/v1/runs/run").json()["state"]["status"] == "ok"


def test_a_new_run_gets_the_retrained_model_and_an_old_one_keeps_its_own(bundle, model, flow, tmp_path):
    folder = shutil.copytree(bundle, tmp_path / "models" / "flow")

    def digest_of(run):
        with Feeder(server.url, run, "flow") as feeder:
            return feeder.hello.digest

    with serving(folder.parent, tmp_path / "data") as server:
        assert digest_of("old") == model.digest
        retrained = train(flow, folder=folder, probes=2, effort=0)
        assert server.http.get("/v1/models/flow").json()["digest"] == retrained.digest
        assert (digest_of("new"), digest_of("old")) == (retrained.digest, model.digest)


def test_tiny_time_steps_do_not_fill_the_memory(model, many):
    stream = model.stream()
    held = []
    tracemalloc.start()
    for start in range(0, 4 * len(many), len(many)):
        stream.prime(many, (start + np.arange(len(many))) * 1e-9)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(held) < 30e6


@pytest.mark.parametrize("name", ["aux", "NUL", "com1.old", "Lpt9", "TRIAL"])
def test_a_name_that_another_system_could_not_keep_is_refused(name):
    with pytest.raises(FlumecastError, match="Choose another"):
        require_new_name(name, taken=["trial"])
    require_new_name(f"{name[:3]}2-b", taken=["trial"])


def test_a_run_that_differs_only_in_case_is_not_started(server, recorded):
    with pytest.raises(FlumecastError, match="cannot tell 'Recorded'"), Feeder(server.url, "Recorded"):
        pass


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\nas\lab\a b.sqlite"), "file:////nas/lab/a%20b.sqlite"),
        (PureWindowsPath(r"C:\Müller\a.sqlite"), "file:///C:/M%C3%BCller/a.sqlite"),
        (PurePosixPath("/data/50%?/a.sqlite"), "file:///data/50%25%3F/a.sqlite"),
    ],
)
def test_sqlite_is_given_no_host(path, uri):
    assert file_uri(path) == uri


def test_a_client_that_leaves_while_it_is_accepted_does_not_end_the_accepting():
    outcomes = [ConnectionResetError(), OSError(64, "The specified network name is no longer available"), "a client"]

    async def accept(_listener):
        if isinstance(outcome := outcomes.pop(0), OSError):
            raise outcome
        return outcome

    with socket.socket() as listener:
        assert asyncio.run(accept_one(accept, listener)) == "a client"
    outcomes.append(ConnectionAbortedError())
    with pytest.raises(ConnectionAbortedError):
        asyncio.run(accept_one(accept, listener))


def test_a_run_that_is_open_elsewhere_is_kept_with_a_reason(models, model, tmp_path, monkeypatch):
    def as_on_windows(*_arguments, **_options):
        raise PermissionError("The file is being used by another process")

    settings = Settings(models=models, data=tmp_path)
    (path := record_path(tmp_path, "run")).parent.mkdir()
    Record.create(path, model, model.rate).close()
    registry = RunRegistry(settings, Library(settings))
    with monkeypatch.context() as patch, pytest.raises(Refusal, match="Another program has it open"):
        patch.setattr(Path, "unlink", as_on_windows)
        asyncio.run(registry.remove("run"))
    assert registry.is_recorded("run")


def test_a_run_opens_from_a_read_only_folder():
    script = """
import os, sys
from pathlib import Path
from flumecast.store.record import Record
if os.getuid() == 0:
    os.setuid(65534)
record = Record(Path(sys.argv[1]))
print(len(record.samples(0, 10**9, 10**9)), record.info().samples)
"""
    stored = next((Path(__file__).parents[1] / "stored" / "format_1").rglob("*.sqlite"))
    with tempfile.TemporaryDirectory() as folder:
        record = Path(shutil.copy(stored, folder))
        record.chmod(0o444)
        Path(folder).chmod(0o555)
        n_read, n_stated = subprocess.check_output([sys.executable, "-c", script, record], text=True).split()
    assert int(n_read) == int(n_stated) > 0
