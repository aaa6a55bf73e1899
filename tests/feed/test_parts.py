"""The pieces under `flumecast feed`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flumecast.errors import FlumecastError
from flumecast.feed.spool.spool import Spool
from flumecast.instruments.sources.lines import LONGEST_LINE, LineCutter
from flumecast.instruments.sources.opening import open_source
from flumecast.wire import samples_from


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("1,.µ ", min_size=1)), st.sampled_from(["\n", "\r", "\r\n"]), st.integers(1, 9))
def test_lines_are_whole_however_the_bytes_are_cut(sent, end, size):
    data, lines = "".join(line + end for line in sent).encode(), LineCutter()
    assert [line for at in range(0, len(data), size) for line in lines.add(data[at : at + size]) if line] == sent


@pytest.mark.parametrize("first", ["5,2", ".5,2", "2", ",2", "e-01,2", "1.5,2"])
def test_a_line_joined_midway_is_dropped(first):
    assert LineCutter(may_start_midway=True).add(f"{first}\n-1.5,2\n".encode()) == ["-1.5,2"]


@pytest.mark.parametrize("first", ["time,p1_u", "-1.4,3"])
def test_a_first_line_that_is_whole_is_kept(first):
    cutter = LineCutter(may_start_midway=True)
    assert cutter.add(f"{first}\n".encode()) + cutter.add(b"-1.5,2\n") == [first, "-1.5,2"]


def test_an_endless_line_is_refused():
    with pytest.raises(FlumecastError, match="without a line end"):
        LineCutter().add(b"1" * (LONGEST_LINE + 1))


def test_a_replaced_file_is_read_to_its_end_and_then_the_new_one(tmp_path):
    (path := tmp_path / "a.csv").write_text("1\n")
    portions = open_source(f"tail:{path}", lambda _: None).portions
    assert next(filter(None, portions)).lines == ["1"]
    with path.open("a") as file:
        file.write("2\n2.5")
    path.unlink()
    path.write_text("3\n")
    rest = [next(filter(None, portions)) for _ in range(3)]
    assert [(list(portion.lines), portion.unended) for portion in rest] == [(["2"], ""), ([], "2.5"), (["3"], "")]
    portions.close()


def test_the_spool_keeps_what_is_not_acknowledged_for_one_feeder(tmp_path):
    spool = Spool(path := tmp_path / "a.db", print)
    spool.begin("id", next_seq=0, last_t=None)
    for start in (0, 3):
        spool.append(samples_from(np.arange(start, start + 3), 0.5, np.ones((3, 2))))
    spool.release(3)
    with pytest.raises(FlumecastError, match="already sending"):
        Spool(path, print)
    spool.close(is_finished=True)
    again = Spool(path, print)
    assert (again.run_id, again.feeder, again.next_seq, again.last_t) == ("id", spool.feeder, 6, 0.5)
    assert again.after(3)["seq"].tolist() == [4, 5]
    again.release(5)
    again.close(is_finished=True)
    assert not path.exists()
