import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

from refiner.settings import Settings


def test_secrets_are_private_distinct_and_never_overwritten(deploy, secrets):
    written = secrets.read_text()
    assert len(set(re.findall(r"=([0-9a-f]{48})\n", written))) == 4
    assert secrets.stat().st_mode & 0o077 == 0
    assert subprocess.run([deploy / "secrets", secrets], capture_output=True).returncode != 0
    assert secrets.read_text() == written


def test_compose_is_valid_mounts_what_exists_and_publishes_on_loopback_only(tool, deploy, secrets):
    done = tool("docker-compose", "-f", deploy / "compose.yml", "--env-file", secrets, "config", "--format", "json")
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    assert services.keys() == {"redis", "refiner", "prometheus", "grafana"}
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        assert all(Path(volume["source"]).exists() for volume in service["volumes"] if volume["type"] == "bind")


def test_compose_has_no_default_passwords(tool, deploy, tmp_path):
    (tmp_path / "env").touch()
    done = tool("docker-compose", "-f", deploy / "compose.yml", "--env-file", tmp_path / "env", "config", "-q")
    assert done.returncode != 0 and "deploy/secrets" in done.stderr


def test_systemd_accepts_the_units(tool, deploy, tmp_path):
    for unit in (deploy / "systemd").iterdir():  # it also checks that each program exists
        text = unit.read_text().replace("/opt/refiner/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(text.replace("/usr/bin/redis-server", shutil.which("redis-server")))
    done = tool("systemd-analyze", "verify", "--recursive-errors=yes", *tmp_path.iterdir())
    assert done.returncode == 0, done.stderr


def test_the_dockerfile_copies_what_exists_and_names_real_extras(deploy):
    root, dockerfile = deploy.parent, (deploy / "Dockerfile").read_text()
    copied = [source for line in re.findall(r"^COPY (\w.*)", dockerfile, re.M) for source in line.split()[:-1]]
    assert {f"!{source}" for source in copied} <= set((root / ".dockerignore").read_text().split())
    assert all((root / source).exists() for source in copied)
    extras = tomllib.loads((root / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.search(r"ARG EXTRAS=(\S+)", dockerfile)[1].split(",")) <= extras.keys()


def test_every_variable_and_port_is_one_that_refiner_uses(deploy):
    files = [deploy / "Dockerfile", deploy / "compose.yml", *(deploy / "systemd").iterdir()]
    named = {name.lower() for file in files for name in re.findall(r"REFINER_(\w+)", file.read_text())}
    assert named and named <= set(Settings.__struct_fields__)
    (scrape,) = yaml.safe_load((deploy / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert scrape["static_configs"] == [{"targets": [f"refiner:{Settings().port}"]}]
    assert f"EXPOSE {Settings().port}" in files[0].read_text()
