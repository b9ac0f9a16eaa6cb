import re
import urllib.request

import psutil

from tests.support.processes import REFINER, Group, free_port, refiner


class KeptDemo(Group):
    def ready(self):
        return "Ctrl-C" in self.log.read_text()


def test_the_demo_beats_its_input_finds_the_broken_source_and_leaves_nothing(tmp_path):
    elsewhere = f"redis://127.0.0.1:{free_port()}"
    done = refiner("demo", env={"TMPDIR": str(tmp_path), "REFINER_REDIS_URL": elsewhere})
    assert done.returncode == 0, done.stderr
    rows = {name: figures for name, *figures in re.findall(r"^(\S+) +(0\.\d+) +(0\.\d+) +(\S+)", done.stdout, re.M)}
    refined = rows.pop("refined")
    assert float(refined[0]) > max(float(figures[0]) for figures in rows.values()) + 0.05
    assert min(rows.keys() - {"input"}, key=lambda source: float(rows[source][2])) == "broken"
    assert not list(tmp_path.glob("refiner-demo-*"))


def test_a_kept_demo_serves_pictures_until_it_is_stopped(tmp_path):
    with KeptDemo([*REFINER, "demo", "--keep"], tmp_path / "demo.log", {"TMPDIR": str(tmp_path)}) as demo:
        page = re.search(r"(http://[\d.:]+)\S+", demo.log.read_text())
        assert b"<html" in urllib.request.urlopen(page[0]).read()
        thumbnail = urllib.request.urlopen(f"{page[1]}/v1/collections/digits/thumbnail?id=digit-0007").read()
        assert thumbnail.startswith(b"\xff\xd8")
        family = psutil.Process(demo.process.pid).children(recursive=True)
        demo.process.terminate()
        assert demo.process.wait(30) == 0
        assert len(family) >= 4
        assert not [process for process in family if process.is_running()]
    assert not list(tmp_path.glob("refiner-demo-*"))


def test_the_demo_says_how_to_get_redis(tmp_path):
    done = refiner("demo", env={"PATH": str(tmp_path)})
    assert done.returncode == 1 and "apt install redis-server" in done.stderr
