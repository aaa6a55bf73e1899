"""From a folder of files to recordings."""

import numpy as np
import pytest

from flumecast.errors import FlumecastError
from flumecast_offline.readers import ReadOptions, open_recordings
from flumecast_offline.readers.folders import parsing


def write(path, value, columns=3, head=""):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text(head + "x,y,u,v\n" + "".join(f"{x},{y},{value},{x}\n" for y in range(2) for x in range(columns)))
    return path


def values(recording):
    return recording.read(0, len(recording))[:, 0, 0, 0].tolist()


def test_frames_sort_naturally_and_strays_are_named(tmp_path):
    for number in (10, 9, 11, 8):
        write(tmp_path / f"B{number}.txt", number)
    write(tmp_path / "mean.txt", 99)
    (tmp_path / "notes.txt").write_text("laser at 80%\n")
    (tmp_path / "B8.png").write_bytes(b"\x89PNG\0\0")
    (recording,) = open_recordings([tmp_path])
    assert values(recording) == [8, 9, 10, 11]
    assert all(name in " ".join(recording.notes) for name in ("mean.txt", "notes.txt", "B8.png"))


def test_missing_frames_leave_a_jump_and_are_named(tmp_path):
    paths = [write(tmp_path / f"cam1_{number:04}.txt", number) for number in (8, 2, 4, 14, 6)]
    (recording,) = open_recordings(paths, ReadOptions(rate=10))
    np.testing.assert_allclose(recording.times, [0, 0.1, 0.2, 0.3, 0.6])
    assert "Missing frames: 2 between cam1_0008.txt and cam1_0014.txt." in recording.notes


def test_timestamps_outrank_names_and_duplicates_are_named(tmp_path):
    for number, (stamp, value) in enumerate([(0.5, 3), (0.0, 1), (0.25, 2), (0.25, 2), (0.75, 1)]):
        write(tmp_path / f"d.{number}.csv", value, head=f">>*HEADER*<<\nTimeStamp:{stamp}\n>>*DATA*<<\n")
    (recording,) = open_recordings([tmp_path])
    assert (values(recording), recording.times.tolist()) == ([1, 2, 3, 1], [0, 0.25, 0.5, 0.75])
    assert "d.3.csv: it is a duplicate of d.2.csv" in recording.notes[0]
    assert "d.4.csv repeats d.1.csv" in recording.notes[1]


def test_a_changed_grid_names_the_odd_file(tmp_path):
    for number in range(4):
        write(tmp_path / f"B{number}.txt", number, columns=4 if number == 0 else 3)
    with pytest.raises(FlumecastError, match=r"grid changes: B0\.txt differs .* 2 by 4"):
        open_recordings([tmp_path])


def test_a_broken_frame_is_no_stray(tmp_path):
    for number in range(3):
        write(tmp_path / f"B{number}.txt", number)
    (tmp_path / "B3.txt").touch()
    with pytest.raises(FlumecastError, match=r"B3\.txt: It is empty"):
        open_recordings([tmp_path])


def test_two_series_in_a_folder_are_not_mixed(tmp_path):
    for number in range(3):
        write(tmp_path / f"left{number}.txt", number)
        write(tmp_path / f"right{number}.txt", -number)
    with pytest.raises(FlumecastError, match=r"several series: left\*\.txt, right\*\.txt"):
        open_recordings([tmp_path])
    assert values(open_recordings([tmp_path / "right*.txt"])[0]) == [0, -1, -2]


def test_runs_that_share_a_folder_stay_apart(tmp_path):
    for run in (1, 2):
        for number in range(3):
            write(tmp_path / f"run{run}_{number}.txt", 10 * run + number)
    assert [values(recording) for recording in open_recordings([tmp_path])] == [[10, 11, 12], [20, 21, 22]]


def test_each_folder_is_its_own_recording(tmp_path):
    for run in ("a", "b"):
        for number in range(2):
            write(tmp_path / run / f"B{number}.txt", number + 5 * (run == "b"))
    for paths in ([tmp_path], [tmp_path / "a", tmp_path / "b"], sorted(tmp_path.glob("*/*"))):
        assert [(r.name, values(r)) for r in open_recordings(paths)] == [("a", [0, 1]), ("b", [5, 6])]


def test_frames_are_parsed_once_and_the_same_on_several_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(parsing, "PARALLEL_BYTES", 0)
    monkeypatch.setattr(parsing, "BATCH_BYTES", 200)
    paths = [write(tmp_path / f"B{number}.txt", number) for number in range(20)]
    (recording,) = open_recordings([tmp_path])
    for path in paths:
        path.unlink()
    assert values(recording) == values(recording) == list(range(20))
