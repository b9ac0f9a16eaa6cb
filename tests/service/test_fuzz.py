import json
import subprocess
import sys


def test_every_entry_is_applied_or_rejected_within_the_caps(pytestconfig):
    command = [sys.executable, "-m", "tests.service.fuzz", "--cases", "150"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert done.returncode == 0, done.stderr[-3000:]
    assert min(json.loads(done.stdout).values()) > 1000
