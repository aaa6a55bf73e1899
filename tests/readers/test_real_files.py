"""Files as labs saved them. They are not ours to keep, so these tests need FLUMECAST_SHARED."""

import numpy as np
import pytest

from flumecast_offline.logs import read_log
from flumecast_offline.readers import open_recordings

FIELDS = [
    ("davis_txt/v8_decimal_comma", (1, 2, 64, 64), 2530, (1.1839, 12.5376), (-1.11569, -1.68375)),
    ("davis_txt/v84_crlf", (1, 2, 129, 154), 0, (5.09675, -2.06597), (0.000163762, 9.05704e-05)),
    ("davis_vc7/jet_davis7", (2, 2, 128, 128), 985, (-15.586, 115.391), (0.371387, 10.529563)),
    ("davis_vc7/dtau04.0", (4, 2, 64, 64), 252, None, None),
    ("davis_vc7/stereo", (1, 3, 30, 42), 137, None, None),
    ("tsi_vec/mm", (3, 2, 63, 63), 353, (9.99936, -9.99936), (0.059294, -0.010218)),
    ("openpiv_txt/exp1_001_b.txt", (1, 2, 22, 30), 0, (32, 192), (-0.7973, 4.8093)),
    ("openpiv_txt/seq5col", (3, 2, 42, 48), 383, (0.3, 2.2), (np.nan, np.nan)),
    ("openpiv_txt/vortex.txt", (1, 2, 59, 63), 2, (264, 240), (0.81739, 3.1629)),
    ("pivlab_mat", (10, 2, 64, 86), 0, (497, 337), (-0.064459, 0.250489)),
    ("tecplot/avg.dat", (1, 2, 15, 31), 0, (13.9399, 137.165), (-1.27012, -0.271357)),
    ("plain_table", (3, 2, 60, 114), 0, (-0.99167, 9.7917), (-0.80122, 2.0388)),
    ("mat/test.mat", (12, 2, 39, 38), 0, (2211, 842), (0.255218, -0.128135)),
    ("mat_per_frame", (3, 2, 71, 36), 0, None, None),
    ("hdf5", (1, 2, 150, 319), 0, (160, 75), (11.81481, 0.00161354)),
]
LOGS = [
    ("vectrino/8_46.5_6_T3.vna", (2000, 4), 0.005, 0.31, 656),
    ("lvm/short.lvm", (10, 2), 3.90625e-5, 0.914018, 0),
    ("lvm/multi_time_column.lvm", (3, 2), 1.953125e-5, -0.035229, 0),
    ("lvm/with_empty_fields.lvm", (7, 7), 0.001, -0.011923, 0),
    ("lvm/with_comments.lvm", (9, 3), 0.328878, 1.833787, 0),
    ("lvm/long_single_header_multi_ch.lvm", (16384, 3), 0.000977, 0.05253, 0),
    ("tdms/raw1.tdms", (2000, 7), 2e-5, -0.18402661, 0),
    ("openfoam_probes/U", (10, 12), 0.0002, 0.00301986, 0),
]


@pytest.mark.parametrize(("name", "shape", "invalid", "spot", "vector"), FIELDS)
def test_fields(shared, name, shape, invalid, spot, vector):
    (recording,) = open_recordings([shared / "formats" / name])
    fields = recording.read(0, len(recording))
    assert (fields.shape, np.isnan(fields[0, 0]).sum()) == (shape, invalid)
    if spot:
        (column,), (row,) = (
            np.flatnonzero(np.isclose(*pair)) for pair in zip((recording.grid.x, recording.grid.y), spot, strict=True)
        )
        np.testing.assert_allclose(fields[0, :, row, column], vector, rtol=1e-5)


def test_pivviews_frames_average_to_its_own_mean(shared):
    frames, mean = open_recordings([shared / "formats/netcdf/pivview", shared / "formats/tecplot"])
    np.testing.assert_allclose(frames.read(0, 8).mean(0), mean.read(0, 1)[0], atol=1e-4)
    np.testing.assert_allclose(frames.grid.y, mean.grid.y, rtol=1e-5)


@pytest.mark.parametrize(("name", "shape", "step", "first", "missing"), LOGS)
def test_logs(shared, name, shape, step, first, missing):
    log = read_log(shared / "formats" / name)
    assert (log.values.shape, np.isnan(log.values[:, 0]).sum()) == (shape, missing)
    assert (log.t[1] - log.t[0], log.values[0, 0]) == pytest.approx((step, first))
