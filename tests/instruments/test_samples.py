"""From columns to a model's channels, and from several logs to one series of samples."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flumecast.errors import FlumecastError, as_flags
from flumecast.instruments.logs import files
from flumecast.instruments.options import LogOptions
from flumecast.instruments.samples import read_samples
from flumecast.model import Channel
from flumecast_offline.logs import read_log

CHANNELS = [Channel(name=f"p{n}_u", probe=f"p{n}", component="u", x=n, y=0.5, unit="m/s") for n in (1, 2)]
nan = np.nan


def samples(folder, logs, time_unit="s", **options):
    for name, text in logs.items():
        (folder / name).write_text(text)
    return read_samples([folder / name for name in logs], CHANNELS, 10, time_unit, LogOptions(**options))


@pytest.mark.parametrize(
    ("logs", "options"),
    [
        ({"a.csv": "time,P2 U,other,p1_u\n0,2,9,1\n0.1,4,9,3\n"}, {}),
        ({"a.csv": "1,2\n3,4\n"}, {}),
        ({"a.csv": "0,1,2\n0.1,3,4\n"}, {}),
        ({"a.csv": "t [ms],p1_u [cm/s],p2_u [mm/s]\n0,100,2000\n100,300,4000\n"}, {}),
        ({"p2.csv": "t,u,v\n0,2,9\n0.1,4,9\n", "p1.csv": "u,v\n1,9\n3,9\n"}, {}),
        ({"U": "# Probe 0 (2 0.5 0)\n# Probe 1 (1 0.5 0)\n# Time\n0 (2 9 9) (1 9 9)\n0.1 (4 9 9) (3 9 9)\n"}, {}),
        ({"a.csv": "ai0,ai1\n2,0\n4,1\n"}, {"map": ("p1_u=ai1", "p2_u=1"), "gain": ("p1_u=2",), "offset": ("p1_u=1",)}),
        ({"a.csv": "u\n1\n3\n", "b.csv": "u\n2\n4\n"}, {"map": ("p1_u=a:u", "p2_u=b.csv:u"), "log_rate": ("10",)}),
        ({"a.csv": "t,p1_u\n5,1\n5.1,3\n", "b.csv": "t,p2_u\n70,2\n70.1,4\n"}, {"start_together": True}),
        ({"a.csv": "0,2,1\n100,4,3\n"}, {"log_columns": ("time", "p2_u", "p1_u"), "log_time_unit": "ms"}),
    ],
)
def test_columns_meet_channels(tmp_path, logs, options):
    t, values, _ = samples(tmp_path, logs, **options)
    np.testing.assert_allclose(t, [0, 0.1])
    np.testing.assert_allclose(values, [[1, 2], [3, 4]], rtol=1e-6)


@pytest.mark.parametrize(
    ("logs", "options", "cause"),
    [
        ({"a.csv": "ai0,ai1\n1,2\n"}, {}, "--map p1_u=ai0"),
        ({"a.csv": "p1_u\n1\n"}, {}, "--map p2_u=-"),
        ({"a.csv": "p1_u,p2_u\n1,2\n"}, {"gain": ("p3_u=2",)}, "the channels are p1_u, p2_u"),
        ({"a.csv": "p1_u,p2_u\n1,2\n"}, {"map": ("p1_u=q",)}, "No columns of values fit 'q'"),
        ({"a.csv": "p1_u,p2_u\n1,2\n", "b.csv": "p1_u\n1\n"}, {}, "2 columns fit"),
        ({"a.csv": "t,p1_u\n5,1\n6,3\n", "b.csv": "t,p2_u\n70,2\n71,4\n"}, {}, "--start-together"),
    ],
)
def test_a_doubtful_pairing_is_refused(tmp_path, logs, options, cause):
    with pytest.raises(FlumecastError) as refusal:
        samples(tmp_path, logs, **options)
    assert cause in as_flags(str(refusal.value))
    assert "--" not in str(refusal.value)


def test_a_log_may_be_named_by_text_or_by_a_path(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("time,p1_u,p2_u\n0,1,2\n")
    for paths in (path, str(path), [str(path)]):
        assert read_samples(paths, CHANNELS, 10, "s")[1].tolist() == [[1, 2]]
    assert read_log(str(path)).names == ("p1_u", "p2_u")


def test_a_model_without_a_rate_counts_rows(tmp_path):
    t, values, notes = samples(tmp_path, {"a.csv": "time,p1_u\n0,1\n0.004,2\n"}, time_unit=None, map=("p2_u=-",))
    assert t.tolist() == [0, 1]
    assert "one frame" in notes[0]
    np.testing.assert_array_equal(values, [[1, nan], [2, nan]])


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    times=st.tuples(*[st.sets(st.integers(1, 59), max_size=25).map(lambda own: sorted({0, *own, 60}))] * 2),
    block=st.sampled_from([4, 30, 2**20]),
)
def test_each_sample_holds_the_latest_value_that_is_not_too_old(tmp_path_factory, times, block):
    logs = {f"p{n}.csv": "t,u\n" + "".join(f"{t},{t}\n" for t in own) for n, own in enumerate(times, 1)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_CHARACTERS", block)
        t, values, _ = samples(tmp_path_factory.getbasetemp(), logs, max_age=3)
    assert t.tolist() == sorted({*times[0], *times[1]})
    expected = [[max((s for s in own if now - 3 <= s <= now), default=nan) for own in times] for now in t]
    np.testing.assert_array_equal(values, expected)


def test_by_default_a_value_is_held_for_three_of_its_intervals(tmp_path):
    logs = {"p1.csv": "t,u\n" + "".join(f"{t},1\n" for t in range(12)), "p2.csv": "t,u\n0,5\n2,6\n"}
    np.testing.assert_array_equal(samples(tmp_path, logs)[1][2:, 1], [6] * 7 + [nan] * 3)
