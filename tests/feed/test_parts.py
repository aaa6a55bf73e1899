"""The pieces under `flumecast feed`."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flumecast.errors import FlumecastError
from flumecast.feed.spool import DiskBacklog
from flumecast.instruments.sources.lines import LONGEST_LINE, LineCutter
from flumecast.instruments.sources.opening import open_source
from flumecast.wire import samples_from


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("1,.µ ", min_size=1)), st.sampled_from(["\n", "\r", "\r\n"]), st.integers(1, 9))
def test_lines_are_whole_however_the_bytes_are_cut(sent, end, size):
    data, lines = "".join(line + end for line in sent).encode(), LineCutter()
    assert [line for at in range(0, len(data), size) for line in lines.add(data[at : at + size]) if line] == sent


def test_a_line_joined_midway_is_dropped_and_an_endless_one_refused():
    assert LineCutter(starts_midway=True).add(b"5,2\n1.5,2\n") == ["1.5,2"]
    with pytest.raises(FlumecastError, match="without a line end"):
        LineCutter().add(b"1" * (LONGEST_LINE + 1))


def test_a_replaced_file_is_read_to_its_end_and_then_the_new_one(tmp_path):
    (path := tmp_path / "a.csv").write_text("1\n")
    lines = open_source(f"tail:{path}", lambda _: None).lines
    assert next(filter(None, lines)) == ["1"]
    with path.open("a") as file:
        file.write("2\n")
    path.rename(tmp_path / "old.csv")
    path.write_text("3\n")
    assert [next(filter(None, lines)) for _ in range(2)] == [["2"], ["3"]]
    lines.close()


def test_the_backlog_keeps_what_is_not_acknowledged_for_one_feeder(tmp_path):
    backlog = DiskBacklog(path := tmp_path / "a.db", "first")
    for start in (0, 3):
        backlog.append(samples_from(np.arange(start, start + 3), 0.5, np.ones((3, 2))))
    backlog.release(3)
    with pytest.raises(FlumecastError, match="already sending"):
        DiskBacklog(path, "second")
    backlog.close(finished=True)
    again = DiskBacklog(path, "second")
    assert (again.run, again.feeder, again.next_seq, again.last_t) == ("first", backlog.feeder, 6, 0.5)
    assert again.after(3)["seq"].tolist() == [4, 5]
    again.release(5)
    again.close(finished=True)
    assert not path.exists()
