"""What can be checked of docker/ without an engine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCKER = Path(__file__).parents[2] / "docker"


def compose(**env):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    command = ["docker-compose", "--env-file", os.devnull, "--profile", "demo", "config", "--format", "json"]
    return subprocess.run(command, cwd=DOCKER, env={"PATH": os.environ["PATH"]} | env, capture_output=True, text=True)


def test_compose_keeps_redis_private_and_the_runs_on_a_volume():
    services = json.loads(compose(REDIS_PASSWORD="secret").stdout)["services"]
    assert "ports" not in services["redis"]
    assert services["server"]["environment"]["FLUMECAST_REDIS"] == "redis://:secret@redis:6379/0"
    assert {volume["target"]: volume["type"] for volume in services["server"]["volumes"]} == {
        "/models": "bind",
        "/data": "volume",
    }
    for name in ("server", "demo"):
        assert services[name]["ports"][0]["host_ip"] == "127.0.0.1"
        assert f" AS {services[name]['build']['target']}\n" in (DOCKER / "Dockerfile").read_text()


def test_compose_has_no_default_password():
    assert "REDIS_PASSWORD" in compose().stderr


def test_the_health_check_passes_on_a_ready_server(server):
    env = os.environ | {"FLUMECAST_PORT": str(server.port)}
    assert '"ok"' in subprocess.check_output([sys.executable, DOCKER / "healthcheck.py"], env=env, text=True)
