"""Lines from a serial port. pyserial loads on use."""

import time
from typing import Any

from flumecast.errors import FlumecastError
from flumecast.instruments.sources.lines import LineCutter
from flumecast.instruments.sources.source import TICK, LineReader
from flumecast.instruments.track import Note

USUAL_BAUD = 115_200
FIRST_LISTEN = 0.03  # seconds; longer than a USB adapter holds bytes back
REOPEN_WAIT = 0.5  # seconds between tries at a port that was unplugged


def read_serial(place: str, note: Note) -> LineReader:
    """`place` is DEVICE or DEVICE@BAUD. A port that goes away is waited for."""
    import serial

    device, baud = _device_and_baud(place)
    try:
        port = serial.serial_for_url(device, baud, timeout=TICK, exclusive=True)
    except ValueError as error:
        raise FlumecastError(f"{error}. Write serial:DEVICE@BAUD, as in serial:COM3@9600.") from None
    with port:
        while True:
            try:
                yield from _until_unplugged(port, place, note)
            except OSError as error:
                if port.is_open:
                    note(f"{device} is gone ({error}); waiting for it to come back.")
                port.close()
                yield []
                time.sleep(REOPEN_WAIT)


def _device_and_baud(place: str) -> tuple[str, int]:
    device, has_baud, baud = place.rpartition("@")
    return (device, int(baud)) if has_baud and baud.isdecimal() else (place, USUAL_BAUD)


def _until_unplugged(port: Any, place: str, note: Note) -> LineReader:
    if not port.is_open:
        port.open()
    time.sleep(FIRST_LISTEN)  # an instrument that is talking already is most likely within a line
    cutter = LineCutter(starts_midway=bool(port.in_waiting))
    note(f"Listening on serial:{place}")
    yield []
    while True:
        yield cutter.add(port.read(port.in_waiting or 1))
