"""Logs as instruments and spreadsheets save them, written here with planted values."""

# ruff: noqa: E501

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nptdms import ChannelObject, TdmsWriter

from flumecast.errors import FlumecastError
from flumecast.instruments.logs.text import TextLog
from flumecast.instruments.options import LogOptions
from flumecast_offline.logs import read_log
from support.damage import damaged

T, A, B = [0, 0.5, 1], [1.5, -2.25, 3], [999.5, 1200.25, 7]
LVM = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\t\n"
SEGMENT = "Channels\t2\t\t\nSamples\t99\t99\t\nY_Unit_Label\tV\tV\t\nX0\t0\t0\t\nDelta_X\t0,5\t0,5\t\n***End_of_Header***\nX_Value\ta\tb\tComment\n"
SAME = {
    "plain": "time,a,b\n0,1.5,999.5\n0.5,-2.25,1200.25\n1,3,7",
    "titles, units and a total": "\ufeffRun 7;;\nGain;1;1\n;;\nTime;a;b\ns;V;V\n0;1,5;999,5\n\n0,5;-2,25;1.200,25\n1;3;7\nTotal;2;3\n",
    "quoted": '"b","t (ms)","a","Remarks",\r\n"999.5","0","1.5","ok",\r\n"1,200.25","500","-2.25","",\r\n"7","1000","3","run 2",\r\n',
    "one column of decimal commas": "time\ta\tb\n0,0\t1.5\t999.5\n0,5\t-2.25\t1200.25\n1,0\t3\t7\n",
    "blanks": "% probes\n# t [s]  a [V]  b [V]\n 0.0  1.5D0  999.5\n 0.5 -2.25 1200.25\n# pause\n 1.0  3  7\n",
    "units in cells": "time,a,b\n0 s,1.5 V,999.5\n0.5 s,-2.25 V,1200.25\n1 s,3 V,7\n",
    "a logger's four lines": '"TOA5","CR1000"\n"TIMESTAMP","RECORD","a","b"\n"TS","RN","V","V"\n"","","Smp","Smp"\n"00:00.0",1,1.5,999.5\n"00:00.5",2,-2.25,1200.25\n"00:01.0",3,3,7\n',
    "labelled": "3 probes ready\nmillis:0,a:1.5,b:999.5\nmillis:500,a:-2.25,b:1200.25\nmillis:1000,a:3,b:7\n",
    "milliseconds since 1970": "timestamp,a,b\n1700000000000,1.5,999.5\n1700000000500,-2.25,1200.25\n1700000001000,3,7\n",
    "pandas": ",time,a,b\n0,0,1.5,999.5\n1,0.5,-2.25,1200.25\n2,1,3,7\n",
    "a stated rate": "Sampling rate: 2 Hz\na,b\n1.5,999.5\n-2.25,1200.25\n3,7\n",
    "ISO dates": "when,a,b\n2024-03-01T23:59:59.5Z,1.5,999.5\n2024-03-02T01:00:00+01:00,-2.25,1200.25\n2024-03-02 00:00:00.5,3,7\n",
    "month first past midnight": "Date,Time,a,b\n3/4/2024,11:59:59.5 PM,1.5,999.5\n3/5/2024,12:00:00 AM,-2.25,1200.25\n3/5/2024,12:00:00.5 AM,3,7\n",
    "day first between blanks": "time a b\n04.03.2024 23:59:59,5 1.5 999.5\n05.03.2024 00:00:00,0 -2.25 1200.25\n05.03.2024 00:00:00,5 3 7\n",
    "time of day": "Time;a;b\n23:59:59.5;1.5;999.5\n00:00:00;-2.25;1200.25\n00:00:00.5;3;7\n",
    "LabVIEW in segments": f"{LVM}{SEGMENT}\t1,5\t999,5\tstart\n\t-2,25\t1200,25\n\t\n{SEGMENT}\t3\t7\n",
    "Dantec LDA": 'DXEX v3\nC:\\a.lda\n5:32:17 AM\n1;0,00 mm;2,00 mm\nRegion1\n"Row#"\t"AT [ms]"\t"TT [us]"\t"a [m/s]"\t"b [m/s]"\t\n'
    "1\t0,0\t9,1\t1,5\t999,5\t\n2\t500,0\t8,2\t-2,25\t1200,25\t\n3\t1000,0\t9,9\t3,0\t7,0\t\n",
}
BEAMS = "150 150 150 150 20.0 20.0 20.0 20.0 95 {} 95 95"


def read(folder, text, name="log.txt", **options):
    (folder / name).write_bytes(text.encode())
    return read_log(folder / name, LogOptions(**options))


@pytest.mark.parametrize("form", SAME)
def test_every_spelling_gives_the_same_log(tmp_path, form):
    log = read(tmp_path, SAME[form])
    assert dict(zip(log.names, log.values.T.tolist(), strict=True)) == {"a": A, "b": B}
    assert (log.t - log.t[0]).tolist() == T
    assert len(log.notes) == ("total" in form)


def test_vectrino_takes_its_rate_from_the_header_and_drops_poor_samples(tmp_path):
    (tmp_path / "v.hdr").write_text("Sampling rate     25 Hz\nCoordinate system   XYZ\n")
    text = "".join(
        f" {n} 01000011 0.4{n} 0.02 -0.01 -0.011 {BEAMS.format(c)}\n" for n, c in ((1, 95), (2, 69), (4, 70))
    )
    log = read(tmp_path, text, "v.dat")
    assert (log.names, log.units[0], log.t.tolist()) == (("u", "v", "w", "w2"), "m/s", [0, 0.04, 0.12])
    np.testing.assert_allclose(log.values[:, 0], [0.41, np.nan, 0.44])
    assert np.isfinite(read(tmp_path, text, "v.dat", min_correlation=50).values).all()
    (tmp_path / "v.hdr").write_text("Coordinate system   BEAM\n")
    with pytest.raises(FlumecastError, match="XYZ"):
        read(tmp_path, text, "v.dat")


def test_vna_has_its_own_times(tmp_path):
    log = read(
        tmp_path, "".join(f" 0 47.{n}50 949{n} 00000011 0.3{n} 0.1 0.2 0.0 {BEAMS.format(90)}\r\n" for n in (1, 2))
    )
    np.testing.assert_allclose([log.t, log.values[:, 0]], [[47.15, 47.25], [0.31, 0.32]])


def test_lda_channels_with_their_own_arrival_times_are_merged(tmp_path):
    header = '"Row#"\t"AT [ms]"\t"LDA1 [m/s]"\t"AT [ms]"\t"LDA2 [m/s]"\n'
    log = read(tmp_path, header + "1\t0\t1\t5\t10\n2\t10\t2\t12\t20\n3\t20\t3\t\t\n")
    assert log.t.tolist() == [0, 0.005, 0.01, 0.012, 0.02]
    np.testing.assert_array_equal(log.values.T, [[1, 1, 2, 2, 3], [np.nan, 10, 10, 20, 20]])


def test_tdms_channels_at_two_rates_are_merged(tmp_path):
    with TdmsWriter(tmp_path / "a.tdms") as writer:
        fast = ChannelObject("rig", "a", np.arange(4.0), {"wf_increment": 0.25, "unit_string": "V"})
        writer.write_segment([fast, ChannelObject("rig", "b", np.array([7.0, 8.0]), {"wf_increment": 0.5})])
    log = read_log(tmp_path / "a.tdms")
    assert (log.names, log.units, log.t.tolist()) == (("a", "b"), ("V", ""), [0, 0.25, 0.5, 0.75])
    assert log.values.T.tolist() == [[0, 1, 2, 3], [7, 7, 8, 8]]


def test_what_cannot_be_read_is_missing_and_named_by_line(tmp_path):
    log = read(tmp_path, "t,a,b\n0,about 1,5\n1,n/a,6\n2,inf,#DIV/0!\n3,4,8\n4,5,9\n5,6")
    np.testing.assert_array_equal(log.values.T, [[np.nan] * 3 + [4, 5], [5, 6, np.nan, 8, 9]])
    assert "line 2: 'about 1'" in log.notes[0]
    assert "line 7: skipped a row of 2 cells" in log.notes[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("time,a\n", "no rows"),
        ("\0\1", "neither"),
        ("time,a\n0,1\n2,1\n1,1\n", "falls from 2 to 1"),
        ("time,a\n" + "".join(f"10:00:{n // 10:02},1\n" for n in range(19)), "too coarse.*`log_rate=`"),
        ("time,a\n01/02/2024 10:00,1\n03/02/2024 10:00,2\n", "`date_order=`"),
    ],
)
def test_an_unusable_log_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(FlumecastError, match=cause):
        read(tmp_path, text)


def test_text_logs_need_only_the_light_install(tmp_path):
    (tmp_path / "a.csv").write_text(SAME["ISO dates"])
    code = (
        "import sys, pathlib, flumecast.cli.feed, flumecast_offline.logs as logs, flumecast_offline.readers as readers;"
        "path = pathlib.Path(sys.argv[1]); logs.read_log(path); readers.holds_fields(path, readers.ReadOptions());"
        "print({'scipy', 'pandas', 'netCDF4', 'h5py', 'matplotlib', 'nptdms', 'joblib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.csv"], text=True) == "set()\n"


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    values=st.lists(st.tuples(*[st.floats(allow_infinity=False, width=32)] * 2), min_size=1, max_size=12),
    separator=st.sampled_from([",", ";", "\t", " ", "|", ", "]),
    comma=st.booleans(),
    portion=st.integers(1, 13),
)
def test_lines_give_back_their_numbers_in_whatever_portions_they_come(values, separator, comma, portion):
    lines = [separator.join(map(repr, (n / 4, *row))) for n, row in enumerate(values)]
    lines = [line.replace(".", ",") if comma and "," not in separator else line for line in lines]
    lines = ["Rig A", separator.join(["time", "a", "b"]), *lines]
    log = TextLog("live", LogOptions(), pytest.fail)
    t, read, _ = zip(
        *filter(None, (log.take(lines[at : at + portion]) for at in range(0, len(lines), portion))), strict=True
    )
    np.testing.assert_array_equal(np.concatenate(read), values)
    np.testing.assert_array_equal(np.concatenate(t), np.arange(len(values)) / 4)


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(text=damaged(SAME.values()))
def test_a_damaged_log_is_read_or_refused_and_never_crashes(tmp_path_factory, text):
    try:
        log = read(tmp_path_factory.getbasetemp(), text)
    except FlumecastError as error:
        assert "log.txt" in str(error) or "`date_order=`" in str(error)
    else:
        assert log.values.shape[1] == len(log.names)
        assert log.t is None or (np.diff(log.t) > 0).all()
