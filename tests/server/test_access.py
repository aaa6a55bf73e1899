"""Hosts, origins, tokens, TLS and limits. Every connection here is to loopback."""

import shutil
import ssl
import subprocess
import sys

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from flumecast.client import Feeder
from flumecast.errors import FlumecastError
from flumecast.server.settings import Settings
from flumecast.server.tokens import Tokens
from support.servers import ServerProcess, serving
from support.sockets import opened, refusal

SECRET = "open-sesame"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def guarded(models, tmp_path_factory):
    options = "--max-watchers", "2", "--max-runs", "3"
    with serving(models, tmp_path_factory.mktemp("data"), *options, env={"FLUMECAST_TOKEN": SECRET}) as server:
        server.read_token = (server.data / "read-token").read_text().strip()
        yield server
        assert SECRET not in server.log
        assert server.read_token not in server.log


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(server, headers):
    assert server.http.get("/v1/runs", headers=headers).json()["code"] == "forbidden"


def test_a_socket_must_come_from_the_servers_own_page(server, run):
    with pytest.raises(InvalidStatus, match="403"), opened(server, run, headers={"Origin": "http://elsewhere.example"}):
        pass
    with opened(server, run, headers={"Origin": server.url}):
        assert server.http.get("/v1/runs", headers={"Host": "[::1]:8000"}).is_success


def test_off_loopback_a_token_is_generated_and_kept(tmp_path):
    assert Tokens(Settings(models=tmp_path, data=tmp_path)).rights("") == "write"
    first, again = (Tokens(Settings(models=tmp_path, data=tmp_path, host="0.0.0.0", token="")) for _ in range(2))
    assert [again.rights(token) for token in (first.write, first.read, "", "é")] == ["write", "read", "none", "none"]
    assert len(first.write) > 40
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0


def test_rest_needs_the_token_which_replaces_the_host_check(guarded):
    get = guarded.http.get
    for path in ("/v1/runs", "/v1/models", "/metrics", f"/v1/runs?token={SECRET}"):
        assert get(path).status_code == get(path, headers=bearer("wrong")).status_code == 401
    assert get("/v1/runs", headers=bearer(SECRET) | {"Host": "rig.lab", "Origin": "https://rig.lab"}).is_success
    assert get("/v1/runs", headers=bearer(SECRET) | {"Origin": "http://elsewhere.example"}).status_code == 403
    assert all(get(path).is_success for path in ("/docs", "/health/live", "/health/ready"))
    assert [get("/v1/access", headers=bearer(t)).json()["role"] for t in ("x", SECRET)] == ["none", "write"]


def test_a_socket_takes_the_token_as_a_header_or_a_first_message(guarded, samples):
    assert refusal(guarded, "run", headers=bearer("wrong"), token=SECRET)["code"] == "unauthorized"
    for first in ({"type": "auth", "token": "wrong"}, {"values": samples[0].tolist()}, b"\0"):
        with opened(guarded, "run", greeted=False) as stranger:
            stranger.send(first)
            assert (stranger.until_closed(), stranger.hello) == (1008, None)
    with opened(guarded, "run", greeted=False) as feeder:
        feeder.send({"type": "auth", "token": SECRET})
        feeder.until(lambda: feeder.hello).until_ack(feeder.feed(samples[:3]))
    with pytest.raises(FlumecastError, match="needs its token"), Feeder(guarded.url, "run", token="wrong"):
        pass


def test_the_read_token_only_reads(guarded):
    reader = bearer(guarded.read_token)
    assert guarded.http.get("/v1/runs", headers=reader).is_success
    for method, path in [("DELETE", "/v1/runs/reconstruct"), ("PATCH", "/v1/runs/run"), ("POST", "/v1/models/reload")]:
        assert guarded.http.request(method, path, headers=reader).status_code == 403
    assert refusal(guarded, "watch", headers=reader)["code"] == "forbidden"
    with opened(guarded, "run", "watch", headers=reader) as watcher:
        assert watcher.hello["run"] == "run"


def test_limits_refuse_watchers_and_runs_but_watchers_never_lock_out_a_feeder(guarded):
    as_writer = {"headers": bearer(SECRET)}
    with opened(guarded, "run", "watch", **as_writer), opened(guarded, "run", "watch", **as_writer):
        assert "--max-watchers" in refusal(guarded, "run", "watch", **as_writer)["message"]
        for name in ("run", "second", "third"):
            with opened(guarded, name, **as_writer):
                pass
    assert "--max-runs" in refusal(guarded, "fourth", **as_writer)["message"]


def test_tls(models, tmp_path, samples, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subject = "-subj /CN=rig -addext subjectAltName=IP:127.0.0.1 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    subprocess.run(["openssl", "req", "-x509", "-nodes", *subject.split(), "-keyout", key, "-out", cert], check=True)
    with ServerProcess(models, tmp_path / "data", "--tls-cert", cert, "--tls-key", key) as server:
        with pytest.raises(FlumecastError, match="certificate"), Feeder(server.url, "run"):
            pass
        monkeypatch.setenv("SSL_CERT_FILE", str(cert))
        with Feeder(server.url, "run") as feeder:
            feeder.send(samples)
        reply = httpx.get(f"{server.url}/v1/runs/run", verify=ssl.create_default_context(), trust_env=False)
    assert reply.json()["samples"] == len(samples)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda server: ["--port", server.port], "Choose another --port"),
        (lambda server: ["--data", server.data], "Another server is using"),
        (lambda server: ["--provider", "Abacus"], "CPUExecutionProvider"),
        (lambda server: ["--redis", "hunter2@nowhere"], "must be a URL"),
        (lambda server: ["--threads", 0], "threads"),
    ],
)
def test_a_server_that_cannot_start_says_why(server, models, tmp_path, options, cause):
    command = [sys.executable, "-m", "flumecast", "serve", models, "--port", 0, "--data", tmp_path, *options(server)]
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=90)
    assert (result.returncode, result.stderr[:6]) == (1, "Error:")
    assert cause in result.stderr
    assert "hunter2" not in result.stderr
