"""Hands a run's outputs to LabVIEW or Simulink as text: one line a sample, over TCP or UDP."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from flumecast.client import Feeder, Frame, Watcher
from flumecast.errors import FlumecastError
from flumecast.instruments.sources.network import MOST_CONNECTIONS, socket_address
from flumecast.instruments.track import Note
from flumecast.model.output import UNCERTAINTY

LINE_END = "\r\n"  # what LabVIEW's TCP Read waits for
QUIET_SECONDS = 0.5  # without a frame after the feed has ended: the last seqs were gaps, or the server is away


class Outlet(Protocol):
    def write(self, line: bytes) -> None:
        """Never waits for a reader."""


@contextmanager
def open_outlet(text: str, note: Note) -> Iterator[Outlet]:
    """`tcp:PORT` listens for readers, and `udp:PORT` sends to one. Either may have `HOST:` before its port."""
    kind, _, place = text.partition(":")
    if kind not in ("tcp", "udp"):
        raise FlumecastError(f"`outputs=` is {text!r}. Write tcp:PORT to listen, or udp:HOST:PORT to send.")
    family, address = socket_address(place.removeprefix("//"))
    if kind == "udp":
        with socket.socket(family, socket.SOCK_DGRAM) as sender:
            sender.connect(address)
            yield _UdpOutlet(sender)
        return
    with socket.create_server(address, family=family) as server:
        host, port, *_ = server.getsockname()
        note(f"Outputs can be read at tcp:{host}:{port}")
        readers = _TcpOutlet(server, note)
        try:
            yield readers
        finally:
            readers.close()


@contextmanager
def relaying(feeder: Feeder, url: str, token: str | None, outlet: Outlet, note: Note) -> Iterator[None]:
    """Writes the outputs of all that `feeder` sends in the block. They come by a socket of their own."""
    hello = feeder.hello
    names = [output.name for output in hello.outputs]
    if not names:
        raise FlumecastError(f"The model {hello.model} has no outputs. Train it with `predict=` or a recipe's outputs.")
    note(f"Each line of outputs is: {','.join(['t', 'status', *names, *(name + UNCERTAINTY for name in names)])}")
    has_ended = threading.Event()
    watcher = Watcher(url, hello.run, "outputs", start=hello.next_seq, token=token, patience=None, on_notice=_ignore)

    def relay() -> None:
        seq = hello.next_seq - 1
        while not (has_ended.is_set() and seq >= feeder.acked):
            was_last_chance = has_ended.is_set()
            try:
                frame = watcher.receive(QUIET_SECONDS)
            except TimeoutError:
                if was_last_chance:
                    return
            except FlumecastError as error:
                note(f"No more outputs are sent: {error}")
                return
            else:
                outlet.write(_line(frame))
                seq = frame.seq

    with watcher:
        thread = threading.Thread(target=relay, name="flumecast outputs", daemon=True)
        thread.start()
        try:
            yield
        finally:
            has_ended.set()
            thread.join()


def _line(frame: Frame) -> bytes:
    numbers = [f"{value:.7g}" for value in frame.data.ravel().tolist()]
    return (",".join([f"{frame.t:.15g}", f"{frame.status:d}", *numbers]) + LINE_END).encode()


def _ignore(_: object) -> None:
    """The feeder's own socket has told the user."""


class _UdpOutlet:
    def __init__(self, sender: socket.socket) -> None:
        self._sender = sender
        sender.setblocking(False)

    def write(self, line: bytes) -> None:
        # An earlier datagram that found nobody listening makes this one fail, so it is tried twice.
        for _ in range(2):
            with suppress(OSError):
                self._sender.send(line)
                return


class _TcpOutlet:
    """A reader that falls far behind is cut off, since old values would mislead a controller."""

    def __init__(self, server: socket.socket, note: Note) -> None:
        self._server = server
        self._note = note
        self._readers: list[socket.socket] = []  # oldest first
        server.setblocking(False)

    def write(self, line: bytes) -> None:
        self._accept_waiting()
        for reader in list(self._readers):
            try:
                is_behind = reader.send(line) < len(line)
            except BlockingIOError:
                is_behind = True
            except OSError:  # it has left
                self._drop(reader)
                continue
            if is_behind:
                self._note("Closed a connection that did not read its outputs.")
                self._drop(reader)

    def close(self) -> None:
        for reader in list(self._readers):
            self._drop(reader)

    def _accept_waiting(self) -> None:
        with suppress(OSError):  # nobody is waiting
            while True:
                reader, _ = self._server.accept()
                reader.setblocking(False)
                reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                self._readers.append(reader)
                if len(self._readers) > MOST_CONNECTIONS:
                    self._drop(self._readers[0])

    def _drop(self, reader: socket.socket) -> None:
        self._readers.remove(reader)
        reader.close()
