"""A raw websocket client that knows only the documented layout, as an outside script would."""

import json
import socket
import struct
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlencode

import numpy as np
import pytest
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.uri import parse_uri


def records(seqs, times, values):
    """Binary samples."""
    rows = zip(seqs, times, values, strict=True)
    return b"".join(struct.pack(f"<Qd{len(row)}f", seq, t, *row) for seq, t, row in rows)


class RawSocket:
    """Keeps what it has read: the `hello`, the seq `acked`, the `frames`, and all other `notices`."""

    def __init__(self, connection):
        self.connection = connection
        self.hello = None
        self.notices = []
        self.frames = []
        self.acked = -1

    def send(self, message):
        """A dict goes as JSON."""
        self.connection.send(json.dumps(message) if isinstance(message, dict) else message)

    def feed(self, values, first=0, t=None):
        """One binary message. Gives its last seq."""
        seqs = range(first, first + len(values))
        self.send(records(seqs, [np.nan] * len(values) if t is None else t, values))
        return seqs[-1]

    def read(self):
        """One message."""
        message = self.connection.recv(30)
        if isinstance(message, bytes):
            self.frames.append(self._frame(message))
            return
        notice = json.loads(message)
        if notice["type"] == "hello":
            self.hello = notice
        elif notice["type"] == "ack":
            self.acked = notice["seq"]
        else:
            self.notices.append(notice)

    def until(self, condition):
        """Reads until `condition()` holds. Gives itself."""
        while not condition():
            self.read()
        return self

    def until_ack(self, seq):
        return self.until(lambda: self.acked >= seq)

    def until_frame(self, seq):
        """Gives all the frames so far."""
        return self.until(lambda: self.frames and self.frames[-1].seq >= seq).frames

    def until_closed(self):
        """Gives the close code."""
        with pytest.raises(ConnectionClosed) as closed:
            self.until(lambda: False)
        return closed.value.rcvd.code

    def said(self, kind):
        """The notices of this type."""
        return [notice for notice in self.notices if notice["type"] == kind]

    def _frame(self, message):
        names = ["seq", "t", "skipped", "misfit", "uncertainty", "scale", "history", "status", "condition"]
        count = len(self.hello["channels"])
        return SimpleNamespace(
            **dict(zip(names, struct.unpack_from("<QdI4fBB", message), strict=True)),
            values=np.frombuffer(message, "<f4", count, 40),
            health=np.frombuffer(message, "u1", count, 40 + 4 * count),
            data=np.frombuffer(message, "<f4", offset=self.hello["header_bytes"]).reshape(self.hello["shape"]),
        )


def address(server, run, route, query):
    """In `query`, `from_` stands for `from`."""
    parameters = urlencode({name.rstrip("_"): value for name, value in query.items()}, doseq=True)
    return f"{server.ws}/v1/runs/{run}/{route}?{parameters}"


@contextmanager
def opened(server, run, route="feed", *, greeted=True, headers=None, **query):
    """A `RawSocket`, which has read its hello if it is `greeted`."""
    options = {"proxy": None, "max_size": None, "max_queue": None, "additional_headers": headers}
    with connect(address(server, run, route, query), **options) as connection:
        raw = RawSocket(connection)
        if greeted:
            raw.read()
            assert raw.hello, raw.notices
        yield raw


def refusal(server, run, route="feed", **query):
    """The error with which the socket is closed."""
    with opened(server, run, route, greeted=False, **query) as raw:
        assert raw.until_closed() != 1000
        return raw.said("error")[-1]


@contextmanager
def deaf(server, run, route, **query):
    """A socket that reads nothing after the handshake. Gives a function that sends a binary message."""
    protocol = ClientProtocol(parse_uri(address(server, run, route, query)))
    with socket.create_connection(("127.0.0.1", server.port), 30) as stream:
        protocol.send_request(protocol.connect())
        stream.sendall(b"".join(protocol.data_to_send()))
        while not protocol.events_received():
            protocol.receive_data(stream.recv(1))

        def send(message):
            protocol.send_binary(message)
            stream.sendall(b"".join(protocol.data_to_send()))

        yield send
