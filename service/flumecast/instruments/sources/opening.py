"""From what the user types, such as tcp:9000, to a live source."""

import re
from pathlib import Path

from flumecast.instruments.sources.marks import FilePlace
from flumecast.instruments.sources.network import read_tcp, read_udp
from flumecast.instruments.sources.serial_port import read_serial
from flumecast.instruments.sources.source import LiveSource
from flumecast.instruments.sources.standard_input import read_standard_input
from flumecast.instruments.sources.tail import follow_file
from flumecast.instruments.track import Note

_PORT_READERS = {"serial": read_serial, "tcp": read_tcp, "udp": read_udp}
_KIND_AND_PLACE = re.compile(rf"(tail|{'|'.join(_PORT_READERS)}):(?://)?(.*)", re.S)


def is_live(text: str) -> bool:
    """Whether `text` names a live source, rather than a file to replay."""
    return text == "-" or bool(_KIND_AND_PLACE.fullmatch(text))


def followed_path(text: str) -> Path | None:
    """The file of a live source, if it has one."""
    match = _KIND_AND_PLACE.fullmatch(text)
    return Path(match[2]) if match and match[1] == "tail" else None


def open_source(text: str, note: Note, resumed: FilePlace | None = None) -> LiveSource:
    """The source for a text that `is_live`. `resumed` is how far its file was read before."""
    match = _KIND_AND_PLACE.fullmatch(text)
    if not match:
        return LiveSource("stdin", read_standard_input())
    kind, place = match.groups()
    if path := followed_path(text):
        return LiveSource(place, follow_file(path, note, resumed), path)
    return LiveSource(text, _PORT_READERS[kind](place, note))
