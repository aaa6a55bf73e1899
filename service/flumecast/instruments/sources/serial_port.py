"""Lines from a serial port. pyserial loads on use."""

import select
import socket
import time
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from flumecast.errors import FlumecastError
from flumecast.instruments.sources.lines import LineCutter
from flumecast.instruments.sources.source import READ_BYTES, TICK, LineReader, Portion
from flumecast.instruments.track import Note

USUAL_BAUD = 115_200
FIRST_LISTEN = 0.03  # seconds; longer than a USB adapter holds bytes back
CONNECT_SECONDS = 5  # for an instrument on the lab's network
REOPEN_WAIT = 0.5  # seconds between tries at a port that was unplugged


def read_serial(place: str, note: Note) -> LineReader:
    """`place` is DEVICE or DEVICE@BAUD. A port that goes away is waited for."""
    device, baud = _device_and_baud(place)
    try:
        port = _open(device, baud)
    except ValueError as error:
        raise FlumecastError(f"{error}. Write serial:DEVICE@BAUD, as in serial:COM3@9600.") from None
    with closing(port):
        while True:
            try:
                yield from _until_unplugged(port, place, note)
            except OSError as error:
                if port.is_open:
                    note(f"{device} is gone ({error}); waiting for it to come back.")
                port.close()
                yield Portion()
                time.sleep(REOPEN_WAIT)


def _device_and_baud(place: str) -> tuple[str, int]:
    device, has_baud, baud = place.rpartition("@")
    return (device, int(baud)) if has_baud and baud.isdecimal() else (place, USUAL_BAUD)


def _until_unplugged(port: Any, place: str, note: Note) -> LineReader:
    if not port.is_open:
        port.open()
    time.sleep(FIRST_LISTEN)  # an instrument that is talking already is most likely within a line
    cutter = LineCutter(may_start_midway=bool(port.in_waiting))
    note(f"Listening on serial:{place}")
    try:
        while True:
            yield Portion(cutter.add(port.read(port.in_waiting or 1)))
    except OSError:
        yield Portion(unended=cutter.rest)
        raise


def _open(device: str, baud: int) -> Any:
    if device.lower().startswith("socket://"):
        return _SocketPort(device)
    import serial

    return serial.serial_for_url(device, baud, timeout=TICK, exclusive=True)


class _SocketPort:
    """In place of pyserial's, which throws away what comes first and tells of one waiting byte at most."""

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        if not address.hostname or not address.port:
            raise ValueError(f"{url} is not socket://HOST:PORT")
        self._address = (address.hostname, address.port)
        self.open()

    @property
    def in_waiting(self) -> int:
        readable, _, _ = select.select([self._socket], [], [], 0)
        return READ_BYTES if readable else 0

    def open(self) -> None:
        self._socket = socket.create_connection(self._address, CONNECT_SECONDS)
        self._socket.settimeout(TICK)
        self.is_open = True

    def read(self, _count: int) -> bytes:
        try:
            data = self._socket.recv(READ_BYTES)
        except TimeoutError:
            return b""
        if not data:
            raise ConnectionError("it closed the connection")
        return data

    def close(self) -> None:
        self._socket.close()
        self.is_open = False
