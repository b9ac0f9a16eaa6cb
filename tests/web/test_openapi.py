"""The OpenAPI document, and schemathesis driving the service from it."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.web.calling import CATS, TOKEN, add_pets, call

EXAMPLES = os.environ.get("FUZZ_EXAMPLES", "12")  # per route
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Mostly names that exist, so that requests get past the 404s.
CONFIGURATION = f"""
[dictionaries]
labels = {{ values = ["cat", "dog"] }}
ids = {{ values = {CATS[:3]} }}

[parameters]
"path.name" = "fuzzed"
"query.label" = {{ dictionary = "labels", probability = 0.7 }}
"query.id" = {{ dictionary = "ids", probability = 0.7 }}
"query.after" = "0-0"
"""


def test_the_docs_name_every_route(service):
    manual = (Path(__file__).parents[2] / "docs/http.md").read_text()
    paths = call(f"{service.http}/openapi.json").json["paths"]
    routes = {path.removeprefix("/v1/collections/{name}") for path in paths}
    assert "/ranking" in routes and routes <= set(re.findall(r"(/[\w./]+)`", manual))


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(closed_service, tmp_path):
    add_pets(closed_service.client.collection("fuzzed"))
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{closed_service.http}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--checks", CHECKS, "--phases", "fuzzing"]
    command += ["--seed", "1", "--max-examples", EXAMPLES, "--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not [line for line in closed_service.lines() if line["level"] == "error"]
