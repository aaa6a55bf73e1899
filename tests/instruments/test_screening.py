"""Probe logs are told from PIV data without the readers, and no field file is taken for a log."""

import numpy as np
import pytest

from flumecast.instruments.logs.screening import could_hold_fields
from flumecast_offline.readers import ReadOptions, holds_fields

RANDOM = np.random.default_rng(0)
READINGS = RANDOM.normal(0.4, 0.1, (300, 6))
TIMED = np.column_stack((np.arange(300) / 100, READINGS))
PLACES = np.stack(np.meshgrid(np.arange(15.0), np.arange(20.0)), -1).reshape(-1, 2)
VECTORS = np.column_stack((PLACES, READINGS[:, :2]))


def written(folder, header, rows, decimals=5):
    np.savetxt(folder / "a.csv", rows, f"%.{decimals}f", ",", header=header, comments="")
    return folder / "a.csv"


@pytest.mark.parametrize("decimals", [2, 3, 5])
@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("", READINGS),
        ("", TIMED),
        ("p1_u,p1_v,p2_u,p2_v,p3_u,p3_v", READINGS),
        ("Zeit,Vx,Vy,u,v,ai0,ai1", TIMED),
        ("time,u", TIMED[:1, :2]),
    ],
)
def test_a_usual_log_needs_no_reader(tmp_path, header, rows, decimals):
    assert not could_hold_fields(written(tmp_path, header, rows, decimals))


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("", VECTORS),
        ("", RANDOM.permutation(VECTORS)),
        ("", VECTORS + RANDOM.normal(0, 0.001, VECTORS.shape)),
        ("u,v,x/D,y/D", VECTORS[:, [2, 3, 0, 1]]),
        ("time,u,v,lon,lat", np.column_stack((np.zeros(300), VECTORS[:, [2, 3, 0, 1]]))),
        ("Vx,Vy,Position X [mm],Position Y [mm]", VECTORS[:, [2, 3, 0, 1]]),
        ('VARIABLES = "x", "y", "u", "v"\nZONE I=15, J=20, F=BLOCK', VECTORS.T.reshape(-1, 3)),
    ],
)
def test_a_table_of_vectors_is_left_to_the_readers(tmp_path, header, rows):
    path = written(tmp_path, header, rows)
    assert holds_fields(path, ReadOptions())
    assert could_hold_fields(path)


def test_no_real_field_file_is_taken_for_a_log(shared):
    files = [path for path in (shared / "formats").rglob("*") if path.is_file()]
    taken_for_logs = [path for path in files if not could_hold_fields(path)]
    assert taken_for_logs
    assert [path.name for path in taken_for_logs if holds_fields(path, ReadOptions())] == []
