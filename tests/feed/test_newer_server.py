"""A client ignores the types and keys that a newer server adds. What users send and write stays strict."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import ValidationError
from websockets.sync.server import serve

from flumecast.client import Feeder, fetch_model
from flumecast.errors import FlumecastError
from flumecast.model import Calibration
from flumecast.wire import COMMAND, Ack, Change, Error, Gap, Heartbeat, Hello, Sample, parse_notice

EVENT = Change(t=1, status="ok", condition="flow", channels={}, uses_memory=True, cause="")
REMARKS = [EVENT, Gap(first=1, last=2, reason="skipped"), Error(code="conflict", message="Another sample.")]


def with_new_keys(content):
    """In every object but an empty one, which is a mapping of names."""
    if isinstance(content, list):
        return [with_new_keys(item) for item in content]
    if isinstance(content, dict) and content:
        return {name: with_new_keys(value) for name, value in content.items()} | {"new": {"a": 1}}
    return content


def newer(message):
    return json.dumps(with_new_keys(message.model_dump(mode="json")))


@contextmanager
def running(server):
    thread = threading.Thread(target=server.serve_forever)
    thread.start()
    try:
        yield f"127.0.0.1:{server.socket.getsockname()[1]}"
    finally:
        server.shutdown()
        thread.join()


@pytest.fixture
def hello(model):
    names = [channel.name for channel in model.channels]
    return Hello(
        run="run",
        model="flow",
        digest=model.digest,
        next_seq=0,
        last_t=None,
        rate=model.rate,
        time_unit="s",
        channels=model.channels,
        grid=model.grid,
        conditions=model.conditions,
        calibration=Calibration(channels=names, probes=[{"channels": names[:1], "offset": [0], "gain": [2]}]),
        state=EVENT.model_dump(exclude={"type"}),
        header_bytes=80,
        reply="ack",
        shape=(),
        layers=(),
        x=(),
        y=(),
    )


def test_every_message_may_gain_keys_at_any_depth(hello):
    for message in (hello, Ack(seq=3), Heartbeat(live=True, next_seq=1, acked=0), *REMARKS):
        assert parse_notice(newer(message)).model_dump() == message.model_dump()
    with pytest.raises(ValidationError):
        parse_notice('{"type": "ack", "seq": "soon"}')


def test_a_feeder_works_through_unknown_types_and_keys(hello):
    def answer(socket):
        unknown = '{"type": "weather", "seq": "none"}'
        for text in (unknown, newer(hello), unknown, *map(newer, REMARKS)):
            socket.send(text)
        for message in socket:
            if isinstance(message, bytes):
                socket.send(newer(Ack(seq=0)))

    remarks = []
    with running(serve(answer, "127.0.0.1", 0)) as url, Feeder(url, "run", on_notice=remarks.append) as feeder:
        feeder.send([0.5] * len(hello.channels))
    assert feeder.acked == 0
    assert [remark.model_dump() for remark in remarks] == [remark.model_dump() for remark in REMARKS]


def test_rest_replies_may_gain_keys(model, bundle):
    manifest = with_new_keys(model.manifest.model_dump(mode="json")) | {"files": model.manifest.files}
    replies = {f"/v1/models/{model.digest}/files/{file.name}": file.read_bytes() for file in bundle.iterdir()}
    replies["/v1/models/flow"] = json.dumps({"digest": model.digest, "manifest": manifest, "new": 1}).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in replies else 404)
            self.end_headers()
            self.wfile.write(replies.get(self.path, newer(Error(code="not_found", message="No such model.")).encode()))

    with HTTPServer(("127.0.0.1", 0), Handler) as server, running(server) as url:
        fetched = fetch_model(url, "flow")
        assert (fetched.digest, fetched.path) == (model.digest, None)
        with pytest.raises(FlumecastError, match=r"^No such model\.$"):
            fetch_model(url, "other")


def test_what_users_send_and_write_stays_strict(hello):
    calibration = with_new_keys(hello.calibration.model_dump(mode="json"))
    with pytest.raises(ValidationError, match="new"):
        Calibration.model_validate(calibration)
    with pytest.raises(ValidationError, match="new"):
        COMMAND.validate_python({"type": "calibration", "calibration": calibration})
    with pytest.raises(ValidationError, match="time"):
        Sample.model_validate({"values": [1.0], "time": 0})
