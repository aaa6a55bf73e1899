"""Generated input, seeded: the feed's parser and the whole OpenAPI surface."""

import json
import subprocess
import sys
import uuid

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.servers import serving
from support.sockets import opened, records

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def messages(channels):
    values = st.lists(st.floats(-3, 3, width=32) | st.floats(width=32), min_size=channels, max_size=channels)
    seq = st.integers(0, 30)
    t = st.floats(0, 10) | st.floats()
    record = st.tuples(seq | st.integers(2**53, 2**64 - 1), t, values)
    kinds = st.sampled_from(["sample", "seen", "auth", "calibration"])
    extras = {"seq": seq | ANY_JSON.filter(lambda seq: not isinstance(seq, int | float)), "t": t | ANY_JSON}
    return st.one_of(
        st.lists(record, min_size=1, max_size=8).map(lambda rows: records(*zip(*rows, strict=True))),
        st.fixed_dictionaries({"values": values | ANY_JSON}, optional=extras).map(json.dumps),
        st.fixed_dictionaries({"type": kinds | ANY_JSON}, optional={"calibration": ANY_JSON}).map(json.dumps),
        st.binary(max_size=15),
        st.text(max_size=20),
    )


@settings(max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_whatever_is_sent_each_seq_ends_as_one_sample_or_one_gap(server, samples, data):
    run = uuid.uuid4().hex
    path = f"/v1/runs/{run}"
    with opened(server, run, reply="coefficients") as feeder:
        for message in data.draw(st.lists(messages(samples.shape[1]), max_size=12)):
            feeder.send(message)
        frames = feeder.until_ack(feeder.feed(samples[:1], 99, [1e15])).frames
        kept = server.http.get(f"{path}/samples").json()
        feeder.until_frame(kept["seq"][-1])
    lost = [
        seq for gap in server.http.get(f"{path}/gaps").json()["gaps"] for seq in range(gap["first"], gap["last"] + 1)
    ]
    assert sorted(kept["seq"] + lost) == list(range(100))
    assert [frame.seq for frame in frames] == kept["seq"]
    assert (np.diff(kept["t"]) > 0).all()
    assert server.http.delete(path).status_code == 204


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(models, tmp_path, samples):
    (tmp_path / "schemathesis.toml").write_text(
        '[dictionaries.runs]\nvalues = ["run"]\n[dictionaries.models]\nvalues = ["flow"]\n[parameters]\n'
        '"path.run" = { dictionary = "runs", probability = 0.9 }\n'
        '"path.model" = { dictionary = "models", probability = 0.9 }\n'
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = f"--checks {checks} --phases coverage,fuzzing --max-examples 15 --seed 1 --generation-database none"
    with serving(models, tmp_path / "data") as server, opened(server, "run") as feeder:
        feeder.until_ack(feeder.feed(samples[:20]))
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options.split()]
        result = subprocess.run([*command, "--exclude-method", "DELETE"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr
