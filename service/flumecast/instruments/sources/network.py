"""Lines that other programs send to a TCP or UDP port."""

import re
import selectors
import socket
from contextlib import closing

from flumecast.errors import FlumecastError
from flumecast.instruments.sources.lines import LONGEST_LINE, LineCutter
from flumecast.instruments.sources.source import READ_BYTES, TICK, LineReader, Portion
from flumecast.instruments.track import Note

MOST_CONNECTIONS = 16  # one more closes the oldest, which was most likely left by a program that crashed
UDP_BUFFER_BYTES = 2**22  # the system drops datagrams that do not fit
_HTTP_REQUEST = re.compile(r"[A-Z]+ \S+ HTTP/\d")


def read_tcp(place: str, note: Note) -> LineReader:
    """Listens at PORT or HOST:PORT. Programs may connect, leave and come back."""
    family, address = socket_address(place)
    with (
        socket.create_server(address, family=family) as server,
        closing(_TcpSenders(server, f"tcp:{place}", note)) as senders,
    ):
        host, port, *_ = server.getsockname()
        note(f"Listening on tcp:{host}:{port}")
        while True:
            yield from senders.poll()


def read_udp(place: str, note: Note) -> LineReader:
    """Listens at PORT or HOST:PORT. A datagram holds whole lines; the last needs no line end."""
    family, address = socket_address(place)
    with socket.socket(family, socket.SOCK_DGRAM) as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, UDP_BUFFER_BYTES)
        receiver.bind(address)
        receiver.settimeout(TICK)
        host, port, *_ = receiver.getsockname()
        note(f"Listening on udp:{host}:{port}")
        while True:
            try:
                yield Portion(LineCutter().add(receiver.recv(READ_BYTES).rstrip(b"\r\n\0") + b"\n"))
            except TimeoutError:
                yield Portion()


def socket_address(place: str) -> tuple[socket.AddressFamily, tuple[str, int]]:
    """Of PORT or HOST:PORT. The default host is this computer alone."""
    host, _, port = place.rpartition(":")
    if not (port.isascii() and port.isdigit() and int(port) < 2**16):
        raise FlumecastError(f"{port!r} is no port. Write PORT or HOST:PORT, with a port from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return family, (host.strip("[]") or "127.0.0.1", int(port))


class _TcpSenders:
    """The connections to one listening socket."""

    def __init__(self, server: socket.socket, name: str, note: Note) -> None:
        self._server = server
        self._name = name
        self._note = note
        self._cutters: dict[socket.socket, LineCutter] = {}  # oldest first
        self._selector = selectors.DefaultSelector()
        self._selector.register(server, selectors.EVENT_READ)

    def poll(self) -> LineReader:
        """The lines that come within a tick."""
        ready = {key.fileobj for key, _ in self._selector.select(TICK)}
        for sender in [sender for sender in self._cutters if sender in ready]:
            yield self._read(sender)
        if self._server in ready:
            self._accept()
        if not ready:
            yield Portion()

    def close(self) -> None:
        for sender in list(self._cutters):
            self._drop(sender)
        self._selector.close()

    def _read(self, sender: socket.socket) -> Portion:
        cutter = self._cutters[sender]
        try:
            data = sender.recv(READ_BYTES)
            lines = cutter.add(data)
        except (OSError, FlumecastError) as error:
            self._note(f"Closed a connection to {self._name}: {error}")
            data = b""
        if not data:
            self._drop(sender)
            return Portion(unended=cutter.rest if len(cutter.unfinished) <= LONGEST_LINE else "")
        if lines and _HTTP_REQUEST.match(lines[0]):  # any web page can make a browser post text to a local port
            self._drop(sender)
            return Portion()
        return Portion(lines)

    def _accept(self) -> None:
        if len(self._cutters) == MOST_CONNECTIONS:
            self._drop(next(iter(self._cutters)))
        sender, _ = self._server.accept()
        self._cutters[sender] = LineCutter()
        self._selector.register(sender, selectors.EVENT_READ)

    def _drop(self, sender: socket.socket) -> None:
        self._selector.unregister(sender)
        sender.close()
        del self._cutters[sender]
