"""The command line names flags, where the library names Python arguments."""

import pytest

from flumecast.cli.main import main


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-age", "0"], "--max-age: Input should be greater than 0"),
        (["--log-rate", "fast"], "--log-rate: 'fast' must be NUMBER"),
        (["--gain", "nope=2"], "--gain names 'nope'"),
        (["--log-columns", "a"], "--log-columns gives 1 names"),
        ([], r"Pair them as in --map p1_u=ai0, or give --map p1_u=- for"),
    ],
)
def test_a_refusal_names_the_flag(bundle, tmp_path, flags, cause):
    (tmp_path / "a.csv").write_text("ai0,ai1\n1,2\n")
    with pytest.raises(SystemExit, match=cause):
        main(["check", str(bundle), str(tmp_path / "a.csv"), *flags])
