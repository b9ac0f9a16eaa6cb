"""The commands that talk to a running service."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from refiner import Client
from refiner.cli import sending


@pytest.fixture
def live(refiner, service, collection):
    """Runs a command on the test's collection."""

    def run(command, *args, **options):
        return refiner(command, collection.name, *args, "--redis-url", service.url, **options)

    return run


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str}, index_col="id")


def test_pushing_and_exporting_gives_what_refine_gives(refiner, live, files):
    assert "pushed cnn.csv: 160 scores" in live("push", *files, "--no-wait").stdout
    exported = frame(live("export", "--out", "-").stdout)
    refined = frame(refiner("refine", *files, "--out", "-").stdout)
    assert exported.shape == refined.shape
    assert (exported - refined).abs().to_numpy().mean() < 0.01
    measures = json.loads(live("evaluate", "--truth", "truth.csv", "--json").stdout)
    assert measures["input"]["map"] < 0.9 < measures["refined"]["map"]


def test_a_source_is_exported_as_it_was_sent(live):
    Path("s.csv").write_text(sent := "id,cat,dog\n007,0.9,\nNA,-12.3,1e-7\n")
    result = live("push", "--scores", "s.csv")
    assert "2 of 2 ids match no image or vector" in result.stderr
    assert live("export", "--source", "s", "--out", "-").stdout == sent
    assert "the sources are 's'" in live("export", "--source", "t", "--out", "t.csv", status=1).stderr
    assert not Path("t.csv").exists()


def test_exporting_a_retracted_source_says_so_and_keeps_the_old_file(live):
    Path("s.csv").write_text(sent := "id,cat\na,0.9\n")
    live("push", "--scores", "s.csv")
    live("retract", "s", "--yes")
    refusal = live("export", "--source", "s", "--out", "s.csv", status=1).stderr
    assert "holds nothing from 's', which was retracted or never sent; it has no sources" in refusal
    assert Path("s.csv").read_text() == sent


def test_a_source_declared_as_distances_stays_so_for_later_rankings(live):
    Path("a.run").write_text("cat Q0 near 1 0.1 t\ncat Q0 far 2 0.9 t\n")
    live("push", "--lower-is-better", "s", "--no-wait")
    live("push", "--ranking", "s=a.run")
    assert frame(live("export", "--source", "s", "--out", "-").stdout).cat.to_dict() == {"near": 1, "far": 0.5}


def test_a_misspelt_name_does_not_pass_for_a_deletion(live, files):
    live("push", *files)
    remarks = live("delete", "000", "zzz", "--label", "cta", "--view", "veiw", "--yes").stderr
    assert all(f"shows no {what};" in remarks for what in ("item 'zzz'", "label 'cta'", "view 'veiw'"))
    assert "shows no label 'cta'" in live("retract", "cnn", "--label", "cta", "--yes").stderr


def test_a_bad_file_pushes_nothing(live, service, collection, files):
    Path("bad.csv").write_text("id,cat\na,0.5\nb,high\n")
    result = live("push", *files, "--scores", "bad.csv", status=1)
    assert "nothing was pushed" in result.stderr
    assert "bad.csv, line 3" in result.stderr
    live("push", *files, "--check")
    assert collection.name not in service.client.collections()


def test_a_large_push_that_fails_says_how_far_it_came(live, files, monkeypatch):
    monkeypatch.setattr(sending, "_HELD_BYTES", 0)
    Path("bad.csv").write_text("id,cat\na,0.5\nb,high\n")
    assert "already pushed cnn.csv: 160 scores" in live("push", *files, "--scores", "bad.csv", status=1).stderr


def test_what_the_service_rejects_fails_the_push(live, files):
    live("push", *files)
    Path("short.csv").write_text("id,x,y\na,0.5,0.25\n")
    result = live("push", "--vectors", "view=short.csv", "--scores", "cnn.csv", "--json", status=1)
    assert "the service rejected short.csv" in result.stderr
    assert json.loads(result.stdout)["rejected"] == 1


def test_a_push_needs_no_worker(refiner, redis_server, files):
    assert "no worker is running" in refiner("push", "c", *files, "--redis-url", redis_server.url).stderr
    with Client(redis_server.url) as client:
        assert client.collection("c").status().backlog == 3
    assert "published yet" in refiner("export", "c", "--out", "-", "--redis-url", redis_server.url, status=1).stderr


def test_questions(live, files):
    live("push", *files, "--wait")
    assert [source["name"] for source in json.loads(live("sources", "--json").stdout)] == ["cnn"]
    assert live("sources", "--per-label").stdout.splitlines()[1].startswith("cnn")
    explanation = live("explain", "005", "dog").stdout
    assert explanation.startswith("005 scores ")
    assert "neighbour" in explanation
    assert all(int(line.split()[0]) % 5 == 0 for line in live("suspects", "dog", "-n", 5).stdout.splitlines()[1:])
    assert "no item" in live("explain", "absent", "dog", status=1).stderr


def test_rerank_takes_ids_a_file_or_examples(live, files):
    live("push", *files, "--wait")
    ids = ["001", "000", "003", "005", "007", "009", "011"]
    Path("list.txt").write_text("\n".join(ids))
    reranked = live("rerank", *ids, "--json").stdout
    assert reranked == live("rerank", "--ranking", "list.txt", "--json").stdout
    assert json.loads(reranked)[0]["id"] != "000"
    assert "2 of 9 ids match no item, and keep their places: 'x', 'y'" in live("rerank", "x", *ids, "y").stderr
    alike = json.loads(live("rerank", "--positive", "001", "--negative", "000", "-n", 10, "--json").stdout)
    assert [int(each["id"]) % 2 for each in alike] == [1] * 10


def test_images_are_pushed_and_searched_by_example(live):
    Path("photos").mkdir()
    random = np.random.default_rng(0)
    for number in range(9):
        noise = random.normal(128, 60 if number % 2 else 3, (64, 64)).clip(0, 255).astype("u1")
        Image.fromarray(noise).save("example.png" if number == 8 else f"photos/{number}.png")
    Path("photos/cut.png").write_bytes(Path("photos/1.png").read_bytes()[:2000])
    assert "left out image 'cut.png'" in live("push", "--images", "photos", "--extractor", "cdf97", "--wait").stderr
    found = json.loads(live("rerank", "--image", "example.png", "-n", 2, "--json").stdout)
    assert [int(each["id"][0]) % 2 for each in found] == [0, 0]


def test_a_push_fails_if_none_of_its_images_could_be_used(live):
    Path("photos").mkdir()
    Image.effect_noise((64, 64), 60).save(stream := io.BytesIO(), "png")
    Path("photos/cut.png").write_bytes(stream.getvalue()[:2000])
    assert "none of its images" in live("push", "--images", "photos", "--extractor", "cdf97", "--wait", status=1).stderr


def test_thumbnails_may_go_with_ones_own_vectors(live, collection):
    Path("photos").mkdir()
    Image.new("RGB", (640, 480), "red").save("photos/a.png")
    Path("rows.csv").write_text("id,x,y\na.png,0.5,0.25\n")
    live("push", "--vectors", "rows.csv", "--thumbnails", "photos", "--wait")
    assert Image.open(io.BytesIO(collection.thumbnail("a.png"))).width < 640


def test_settings_can_be_pushed_alone(live, collection, files):
    live("push", *files, "--mute", "cnn", "--metric", "view=l2", "--method", "lgc", "--trust", "cnn=0.9")
    summary = collection.status().summary
    assert (summary.sources[0].muted, summary.views[0].metric, summary.method) == (True, "l2", "lgc")
    live("push", "--unmute", "cnn")
    assert not collection.sources()[0].muted
    assert "is it misspelt?" in live("push", "--exclusive-group", "cat,dgo").stderr


def test_what_was_pushed_can_be_taken_back(live, collection, files):
    live("push", *files, "--scores", "copy=cnn.csv")
    live("delete", "000", input="n\n", status=1)
    live("delete", "001", "--label", "cat", "--yes")
    assert "the sources are" in live("retract", "cpy", "--yes", status=1).stderr
    live("retract", "copy", input="y\n")
    summary = collection.status().summary
    assert (summary.items, summary.labels, [source.name for source in summary.sources]) == (79, ["dog"], ["cnn"])
