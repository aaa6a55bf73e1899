"""Clocks that jump or are coarse, headers that change and lines that are cut, however the lines are portioned."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from flumecast.errors import FlumecastError
from flumecast.instruments.clocks.timeline import Timeline
from flumecast.instruments.logs.cut_numbers import looks_cut
from flumecast.instruments.merging import PlainReceiver
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import joined, read_samples
from flumecast.instruments.track import LogColumn, Track
from flumecast.model import Channel

CHANNELS = [Channel.logged("u", "m/s"), Channel.logged("v", "m/s")]
TRUE = 50 + np.arange(600) / 100
PORTIONS = [1, 7, 10**6]


def timed(stamps, portion, use="live"):
    """Checks that every row comes out once, in order, and later than the one before."""
    track = Track("log", (LogColumn("u", "", 1),), "s")
    timeline = Timeline(track, PlainReceiver(CHANNELS, 100, "s"), LogOptions(), lambda _: None, use)
    numbers = np.arange(float(len(stamps)))[:, None]
    blocks = [(stamps[at : at + portion], numbers[at : at + portion]) for at in range(0, len(stamps), portion)]
    t, rows = joined(timeline.through(blocks))
    assert_array_equal(rows, numbers)
    assert (np.diff(t) > 0).all()
    return t


def read(folder, text):
    (folder / "a.csv").write_text(text)
    return read_samples(folder / "a.csv", CHANNELS, 100, "s")


@pytest.mark.parametrize("portion", PORTIONS)
@pytest.mark.parametrize(
    ("rows", "added"),
    [(np.s_[300:], -0.5), (np.s_[300:], -53), (300, 1e6), (300, 0.5), (300, -50), (1, 1e6), (598, -50)],
    ids=["set back", "started again", "far ahead", "ahead", "half written", "second row", "last but one"],
)
def test_times_are_right_after_a_fault_of_the_clock(rows, added, portion):
    stamps = TRUE.copy()
    stamps[rows] += added
    assert_allclose(timed(stamps, portion), TRUE, atol=1e-9)


@pytest.mark.parametrize("portion", PORTIONS)
def test_pauses_and_uneven_times_are_left_alone(portion):
    stamps = np.cumsum(np.random.default_rng(0).exponential(0.01, 600) + 30 * (np.arange(600) % 100 == 50))
    assert_array_equal(timed(stamps, portion), stamps)


@pytest.mark.parametrize("portion", [7, 10**6])
@pytest.mark.parametrize(("rate", "tick"), [(1200, 1e-3), (750, 1 / 64), (100, 1)])
def test_rows_that_come_faster_than_the_clock_ticks_get_their_true_spacing(rate, tick, portion):
    true = np.arange(6000) / rate
    t = timed(np.floor(true / tick + 1e-9) * tick, portion)
    settled = slice(1000 if portion < 1000 else 0, None)  # a live clock must first be seen to tick
    assert_allclose(t[settled], true[settled], atol=0.25 / rate)
    assert_allclose(np.diff(t[settled]), 1 / rate, rtol=0.1)


def test_a_row_that_is_written_twice_moves_no_other():
    stamps = np.insert(TRUE, 300, TRUE[300])
    assert_array_equal(np.delete(timed(stamps, 7), 301), TRUE)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([0, 1, 2, 3, 2.5, 100, -7, 1e9]), min_size=1, max_size=40), st.integers(1, 9))
def test_no_stamps_lose_a_row(stamps, portion):
    assert len(timed(np.array(stamps, float), portion)) == len(stamps)


def test_a_log_that_runs_backwards_is_not_replayed():
    with pytest.raises(FlumecastError, match="often fall"):
        timed(TRUE[::-1], 10**6, use="replay")


@pytest.mark.parametrize(
    "later",
    [
        "time,u [m/s],v [m/s]\n2,5,6",
        "v,u,time\n6,5,2",
        "# V, T, U\n6,2,5",
        "t [ms],v [cm/s],u\n2000,600,5",
        "time,other,v,u\n2,9,6,5",
    ],
)
def test_a_later_header_is_followed(tmp_path, later):
    t, values, _ = read(
        tmp_path, "time [s],u [m/s],v [m/s]\n" + "".join(f"{n / 10},3,4\n" for n in range(12)) + later + "\n"
    )
    assert (t[-1], *values[-1]) == (2, 5, 6)
    assert len(t) == 13


def test_a_column_that_a_later_header_lacks_is_missing(tmp_path):
    _, values, notes = read(tmp_path, "time,u,v\n" + "0,1,2\n" + "time,v,w\n1,4,9\n")
    assert_array_equal(values, [[1, 2], [np.nan, 4]])
    assert "lacks u" in notes[0]


@pytest.mark.parametrize("spelling", ["%.2e", "%.18e", "%.4f", "%g", "%r", "%d"])
def test_a_last_number_that_is_cut_is_never_taken_for_another(spelling):
    scale = 1e4 if spelling == "%d" else 1
    *earlier, last = (spelling % (scale * value) for value in np.random.default_rng(0).uniform(-0.9, -0.2, 16).tolist())
    assert not looks_cut(last, earlier)
    for length in range(2, len(last)):
        assert looks_cut(last[:length], earlier) or float(last[:length]) == pytest.approx(float(last), rel=1e-6)


def test_a_log_that_is_cut_inside_a_number_says_so(tmp_path):
    text = "time,u,v\n" + "".join(f"{n},1.00e+00,-2.35e-01\n" for n in range(6))
    assert len(read(tmp_path, text[:-1])[0]) == 6
    _, values, notes = read(tmp_path, text[:-5])
    assert_allclose(values[:, 1], [-0.235] * 5)
    assert "line 7: skipped a row that has no line end" in notes[0]
