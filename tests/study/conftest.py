import csv

import pytest

from flumecast.cli.main import main


@pytest.fixture(scope="session")
def table():
    """Reads the rows of one of a page's tables."""

    def read(page, name):
        return list(csv.DictReader((page.with_suffix(".tables") / f"{name}.csv").read_text("utf-8").splitlines()))

    return read


@pytest.fixture(scope="session")
def run():
    """Runs a command that must succeed."""

    def succeed(arguments):
        with pytest.raises(SystemExit) as end:
            main(arguments)
        assert not end.value.code

    return succeed
