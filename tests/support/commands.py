"""The command line, in this process."""

import pytest

from flumecast.cli.main import main


def run(*arguments):
    """None, or the error."""
    with pytest.raises(SystemExit) as end:
        main(list(map(str, arguments)))
    return end.value.code or None
