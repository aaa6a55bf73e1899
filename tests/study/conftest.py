import csv
import html
import re

import pytest

from flumecast.cli.main import main


@pytest.fixture(scope="session")
def table():
    """Reads the rows of one of a page's tables."""

    def read(page, name):
        return list(csv.DictReader((page.with_suffix(".tables") / f"{name}.csv").read_text("utf-8").splitlines()))

    return read


@pytest.fixture(scope="session")
def prose():
    """Reads a page's text, without its tags."""
    return lambda page: html.unescape(re.sub("<[^>]*>", "", page.read_text("utf-8")))


@pytest.fixture(scope="session")
def run():
    """Runs a command that must succeed."""

    def succeed(arguments):
        with pytest.raises(SystemExit) as end:
            main(arguments)
        assert not end.value.code

    return succeed
