"""From what the user types, such as tcp:9000, to a live source."""

import re
from pathlib import Path

from flumecast.instruments.sources.files import follow_file, read_standard_input
from flumecast.instruments.sources.network import read_tcp, read_udp
from flumecast.instruments.sources.serial_port import read_serial
from flumecast.instruments.sources.source import LiveSource
from flumecast.instruments.track import Note

_PORT_READERS = {"serial": read_serial, "tcp": read_tcp, "udp": read_udp}
_KIND_AND_PLACE = re.compile(rf"(tail|{'|'.join(_PORT_READERS)}):(?://)?(.*)", re.S)


def is_live(text: str) -> bool:
    """Whether `text` names a live source, rather than a file to replay."""
    return text == "-" or bool(_KIND_AND_PLACE.fullmatch(text))


def open_source(text: str, note: Note) -> LiveSource:
    """The source for a text that `is_live`."""
    match = _KIND_AND_PLACE.fullmatch(text)
    if not match:
        return LiveSource("stdin", read_standard_input())
    kind, place = match.groups()
    if kind == "tail":
        return LiveSource(place, follow_file(Path(place), note), Path(place))
    return LiveSource(text, _PORT_READERS[kind](place, note))
