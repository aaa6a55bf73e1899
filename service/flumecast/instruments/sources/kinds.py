"""The live sources. Each yields lists of whole lines, and an empty one now and then so that it can be stopped."""

import os
import re
import selectors
import socket
import sys
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from flumecast.errors import FlumecastError
from flumecast.instruments.sources.lines import Lines

Note = Callable[[str], None]
Reader = Generator[list[str], None, None]
READ_BYTES = 2**16
TICK = 0.1  # seconds
FILE_POLL = 0.002
SERIAL_LISTEN = 0.03  # longer than a USB adapter holds bytes back
MOST_CONNECTIONS = 16
_LIVE = re.compile(r"(tail|serial|tcp|udp):(?://)?(.*)", re.S)
_HTTP = re.compile(r"[A-Z]+ \S+ HTTP/\d")


@dataclass(frozen=True)
class Source:
    name: str
    lines: Reader
    path: Path | None = None  # a file can be read again after a restart


def is_live(text: str) -> bool:
    return text == "-" or bool(_LIVE.fullmatch(text))


def open_source(text: str, note: Note) -> Source:
    match = _LIVE.fullmatch(text)
    if not match:
        return Source("stdin", _standard_input())
    kind, place = match.groups()
    if kind == "tail":
        return Source(place, _tail(Path(place), note), Path(place))
    return Source(text, {"serial": _serial, "tcp": _tcp, "udp": _udp}[kind](place, note))


def _standard_input() -> Reader:
    lines = Lines()
    yield []
    while data := os.read(sys.stdin.fileno(), READ_BYTES):
        yield lines.add(data)
    yield lines.add(b"\n")


def _tail(path: Path, note: Note) -> Reader:
    """A file from its start, and then what is added to it. A line counts once it has its line end."""
    if not path.exists():
        note(f"Waiting for {path} to appear.")
    while True:
        while not path.exists():
            yield []
            time.sleep(TICK)
        with path.open("rb", buffering=0) as file:
            lines = Lines()
            yield []
            while True:
                replaced = False
                with suppress(FileNotFoundError):  # between a rotation's two steps
                    now = path.stat()
                    replaced = now.st_size < file.tell() or not os.path.samestat(now, os.fstat(file.fileno()))
                if data := file.read(READ_BYTES):
                    yield lines.add(data)
                elif replaced:
                    break
                else:
                    yield []
                    time.sleep(FILE_POLL)
        note(f"{path} was replaced or emptied: reading it from its start.")


def _serial(place: str, note: Note) -> Reader:
    import serial

    device, baud = re.fullmatch(r"(.*?)(?:@(\d+))?", place, re.S).groups()  # type: ignore[union-attr]
    try:
        port = serial.serial_for_url(device, int(baud or 115_200), timeout=TICK, exclusive=True)
    except ValueError as error:
        raise FlumecastError(f"{error}. Write serial:DEVICE@BAUD, as in serial:COM3@9600.") from None
    with port:
        while True:
            try:
                if not port.is_open:
                    port.open()
                time.sleep(SERIAL_LISTEN)  # an instrument that is talking already is most likely within a line
                lines = Lines(starts_midway=bool(port.in_waiting))
                note(f"Listening on serial:{place}")
                yield []
                while True:
                    yield lines.add(port.read(port.in_waiting or 1))
            except OSError as error:
                if port.is_open:
                    note(f"{device} is gone ({error}); waiting for it to come back.")
                port.close()
                yield []
                time.sleep(5 * TICK)


def _address(place: str) -> tuple[socket.AddressFamily, tuple[str, int]]:
    host, _, port = place.rpartition(":")
    if not (port.isascii() and port.isdigit() and int(port) < 2**16):
        raise FlumecastError(f"{port!r} is no port. Write PORT or HOST:PORT, with a port from 0 to 65535.")
    return socket.AF_INET6 if ":" in host else socket.AF_INET, (host.strip("[]") or "127.0.0.1", int(port))


def _tcp(place: str, note: Note) -> Reader:
    family, address = _address(place)
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(address, family=family))
        selector = stack.enter_context(selectors.DefaultSelector())
        selector.register(server, selectors.EVENT_READ)
        peers: dict[socket.socket, Lines] = {}

        def drop(peer: socket.socket) -> None:
            selector.unregister(peer)
            peer.close()
            del peers[peer]

        @stack.callback
        def drop_all() -> None:
            for peer in list(peers):
                drop(peer)

        note("Listening on tcp:{}:{}".format(*server.getsockname()))
        while True:
            yield []
            ready = {key.fileobj for key, _ in selector.select(TICK)}
            for peer in [peer for peer in peers if peer in ready]:
                try:
                    data = peer.recv(READ_BYTES)
                    lines = peers[peer].add(data)
                except (OSError, FlumecastError) as error:
                    note(f"Closed a connection to tcp:{place}: {error}")
                    data, lines = b"", []
                if any(map(_HTTP.match, lines[:1])):  # any web page can make a browser post text to a local port
                    drop(peer)
                elif data:
                    yield lines
                else:
                    if cut := peers[peer].unfinished[:40].strip():
                        note(f"A connection to tcp:{place} closed within a line, which is left out: {cut!r}")
                    drop(peer)
            if server in ready:
                if len(peers) == MOST_CONNECTIONS:
                    drop(next(iter(peers)))  # the oldest, most likely left by a program that crashed
                peer = server.accept()[0]
                peers[peer] = Lines()
                selector.register(peer, selectors.EVENT_READ)


def _udp(place: str, note: Note) -> Reader:
    """A datagram holds whole lines; the last needs no line end."""
    family, address = _address(place)
    with socket.socket(family, socket.SOCK_DGRAM) as port:
        port.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        port.bind(address)
        port.settimeout(TICK)
        note("Listening on udp:{}:{}".format(*port.getsockname()))
        yield []
        while True:
            try:
                yield Lines().add(port.recv(READ_BYTES).rstrip(b"\r\n\0") + b"\n")
            except TimeoutError:
                yield []
