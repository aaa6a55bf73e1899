"""An input is never replaced; an earlier output of the same command may be; anything else needs --overwrite."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import flumecast
from flumecast.cli.common.terminal import command_line
from flumecast.cli.main import main
from flumecast.errors import FlumecastError
from flumecast.outputs.drafts import new_files
from flumecast.store.entries import Changes
from flumecast.store.folder import pin, record_path
from flumecast.store.record import Record
from flumecast.wire import samples_from
from flumecast_offline.simulator import cylinder
from support.flows import RATE, write_netcdf
from support.servers import eventually

TRAIN = "train piv.nc --probes 2 --effort 0"
COMMANDS = [
    ("convert piv.nc", "out.nc", "out.nc"),
    ("reconstruct model probes.csv", "out.nc", "out.nc"),
    ("export run", "out.nc", "out.nc"),
    ("export run", "out", "out/run_000000.vtk"),
    ("check model probes.csv --calibrate", "out.json", "out.json"),
    ("inspect piv.nc", "out.png", "out.png"),
    ("inspect piv.nc", "out.pdf", "out.pdf"),
    ("evaluate model piv.nc", "out.html", "out.html"),
    ("evaluate model piv.nc", "out", "out/scores.csv"),
    (TRAIN, "out", "out/manifest.json"),
]


def run(command):
    """None, or the error."""
    with pytest.raises(SystemExit) as end:
        main(command.split())
    return end.value.code or None


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def lab(tmp_path, bundle, model, unseen, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_netcdf(tmp_path / "piv.nc", unseen[:200])
    shutil.copytree(bundle, "model")
    samples, t = model.read_channels(unseen), np.arange(len(unseen)) / RATE
    header = ",".join(["time", *(channel.name for channel in model.channels)])
    np.savetxt("probes.csv", np.column_stack((t, samples)), delimiter=",", header=header, comments="")
    pin(data := Path("flumecast-data"), model)
    record_path(data, "run").parent.mkdir()
    with closing(Record.create(record_path(data, "run"), model, RATE)) as record:
        record.commit(Changes(bytearray(samples_from(np.arange(5), t[:5], samples[:5])), next_seq=5))
    return tmp_path


@pytest.mark.parametrize(("command", "output", "mine"), COMMANDS)
def test_another_file_needs_overwrite_and_an_earlier_output_does_not(lab, command, output, mine):
    (lab / mine).parent.mkdir(exist_ok=True)
    (lab / mine).write_text("mine")
    before = contents(lab)
    assert "--overwrite" in run(f"{command} -o {output}")
    assert contents(lab) == before
    assert run(f"{command} -o {output} --overwrite") is None
    assert (lab / mine).read_bytes() != b"mine"
    assert run(f"{command} -o {output}") is None
    assert not list(lab.rglob(".*"))


def test_another_commands_output_needs_it_too():
    assert run("convert piv.nc -o out.nc") is None
    assert "--overwrite" in run("reconstruct model probes.csv -o out.nc")


@pytest.mark.parametrize(
    "command",
    [
        "convert runs --frames 0:5 -o runs/wake.nc",
        "convert runs/*.nc -o link.nc",
        "evaluate model piv.nc --probe-log probes.csv -o .",
        "evaluate model piv.nc -o model",
        "check model probes.csv --calibrate -o model/manifest.json",
        f"{TRAIN} --probe-log probes.csv -o .",
    ],
)
def test_an_input_is_never_replaced(lab, command):
    assert run("convert piv.nc -o runs/wake.nc") is None
    (lab / "link.nc").symlink_to("runs/wake.nc")
    before = contents(lab)
    assert "one of the inputs" in run(f"{command.replace('--probes 2 ', '')} --overwrite")
    assert contents(lab) == before


def test_training_deletes_nothing_that_is_no_part_of_a_model(lab):
    shutil.copy("model/estimator.onnx", "model/detector.onnx")
    assert "--overwrite" in run(f"{TRAIN} -o model")
    assert run(f"{TRAIN} -o model --overwrite") is None
    assert (lab / "model" / "detector.onnx").exists()
    assert len(flumecast.load("model").channels) == 4


def test_a_simulation_does_not_replace_a_recording():
    with pytest.raises(FlumecastError, match="`overwrite=True`"):
        cylinder(frames=2).write("piv.nc")


@pytest.mark.parametrize(
    "command",
    [
        "convert piv.nc -o r.mat",
        "reconstruct model probes.csv -o r.mat",
        "export run -o a.avi",
        "evaluate model piv.nc -o r.pdf",
        "check model probes.csv --calibrate -o c.csv",
        "inspect piv.nc -o a.nc",
        f"{TRAIN} -o m.onnx",
    ],
)
def test_a_suffix_of_another_format_is_refused(lab, command):
    before = set(lab.iterdir())
    assert "cannot be written as" in run(command)
    assert set(lab.iterdir()) == before


@pytest.mark.parametrize("command", [f"{TRAIN} -o model", "convert piv.nc -o out.nc"])
def test_a_result_is_kept_if_the_old_one_is_open_elsewhere(lab, monkeypatch, command):
    def as_on_windows(rename):
        def refusing(source, target):
            if {Path(source).name, Path(target).name} & {"model", "out.nc"}:
                raise PermissionError(errno.EACCES, "Access is denied")
            return rename(source, target)

        return refusing

    assert run("convert piv.nc -o out.nc") is None
    before = contents(lab)
    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, as_on_windows(getattr(os, name)))
    kept = Path(run(command).rpartition("kept as ")[2].removesuffix("."))
    assert kept.name in ("model-new", "out-new.nc")
    assert kept.exists()
    assert before.items() < contents(lab).items()
    assert not list(lab.rglob(".*"))


def test_no_file_is_replaced_until_all_are_written(lab):
    before = contents(lab)
    with pytest.raises(KeyboardInterrupt), new_files([lab / "probes.csv", lab / "b"]) as drafts:
        drafts[0].write_text("new")
        raise KeyboardInterrupt
    assert contents(lab) == before


@pytest.mark.parametrize(
    ("command", "sign_of_work"),
    [
        ("flumecast train piv.nc --probes 4 --effort 50 --scratch . -o out", "flumecast-????????/*"),
        ("flumecast_offline.simulator cylinder out.nc --frames 100000", ".*.nc"),
    ],
)
def test_sigterm_leaves_nothing_behind(lab, command, sign_of_work):
    before = set(lab.rglob("*"))
    with subprocess.Popen([sys.executable, "-m", *command.split()], stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: list(lab.glob(sign_of_work)), 60)
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 143
    assert set(lab.rglob("*")) == before


def test_redirected_output_is_utf_8_whatever_the_code_page(lab):
    (lab / "piv.nc").rename(lab / "α.nc")  # noqa: RUF001
    command = [sys.executable, "-m", "flumecast", "convert", "α.nc", "-o", "β.nc"]  # noqa: RUF001
    assert "Wrote β.nc" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode()


def test_a_command_is_quoted_for_its_shell():
    words = ["flumecast", r"C:\piv\a.nc", r"R&D\my piv", "--forbid=0,1,0,1"]
    assert command_line(words, "nt") == r'flumecast C:\piv\a.nc "R&D\my piv" "--forbid=0,1,0,1"'
    assert command_line(words[::2], "posix") == r"flumecast 'R&D\my piv'"
