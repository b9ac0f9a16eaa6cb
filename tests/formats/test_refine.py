"""`refiner refine`, from files to a file."""

import gzip
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype={"id": str}, index_col="id")


def test_it_mends_a_classifier_and_honours_rankings_and_verdicts(refiner, files):
    Path("web.run").write_text("".join(f"dog Q0 {row:03} {row} {1 / row} web\n" for row in range(1, 20, 2)))
    Path("verdicts.csv").write_text("id,label,verdict\n000,cat,1\n002,dog,0\n")
    refiner("refine", *files, "--ranking", "web=web.run", "--verdicts", "verdicts.csv", "--out", "out.csv")
    refined = frame(Path("out.csv").read_text())
    assert list(refined.index) == Path("ids.txt").read_text().split()
    assert list(refined) == ["cat", "dog"]
    assert (refined.cat["000"], refined.dog["002"]) == (1, 0)
    assert np.mean((refined.dog > refined.cat) == np.arange(80) % 2) > 0.9


def test_ids_without_an_image_are_kept_counted_and_shown(refiner, files):
    Path("more.csv").write_text("id,Cat\n7.jpg,0.9\n")
    result = refiner("refine", *files, "--scores", "more.csv", "--out", "-")
    assert "7.jpg" in frame(result.stdout).index
    assert "1 of 81 ids matches no image or vector" in result.stderr
    assert "'7.jpg' (ids that do look like '000')" in result.stderr
    assert "the labels 'cat' and 'Cat' look alike" in result.stderr


def test_a_pipe_is_an_input_and_an_output_may_be_compressed(refiner, files):
    direct = refiner("refine", *files, "--out", "-").stdout
    piped = [option.replace("cnn.csv", "-") for option in files]
    refiner("refine", *piped, "--out", "out.csv.gz", input=Path("cnn.csv").read_text())
    assert gzip.decompress(Path("out.csv.gz").read_bytes()).decode() == direct


def test_distances_are_turned_round(refiner):
    Path("near.csv").write_text("id,cat\na,9\nb,2\nc,5\n")
    refined = frame(refiner("refine", "--scores", "near.csv", "--lower-is-better", "near", "--out", "-").stdout)
    assert list(refined.cat.sort_values().index) == ["a", "c", "b"]


def test_each_unlabelled_file_takes_the_next_label(refiner):
    Path("one.txt").write_text("a\nb\n")
    Path("two.txt").write_text("b\na\n")
    rankings = ["--ranking", "web=one.txt", "--ranking", "web=two.txt", "--out", "-", "--label", "cat"]
    assert frame(refiner("refine", *rankings, "--label", "dog").stdout).idxmax().to_dict() == {"cat": "a", "dog": "b"}
    assert "would replace the ranking of 'cat' in one.txt" in refiner("refine", *rankings, status=1).stderr


def test_escaping_is_announced(refiner):
    Path("s.csv").write_text("id,cat\n=1+1,0.9\nb,0.1\n")
    result = refiner("refine", "--scores", "s.csv", "--out", "-")
    assert "\n'=1+1," in result.stdout
    assert "1 cell that a spreadsheet would run" in result.stderr


def test_images_and_tags_are_views(refiner):
    Path("photos/sub").mkdir(parents=True)
    for name in "a.png", "sub/b.PNG":
        Image.effect_noise((64, 64), 40).save(f"photos/{name}")
    Path("photos/broken.jpg").write_text("not an image")
    Path("tags.csv").write_text("id,tags\na.png,sea sky\nc.png,sea\n")
    Path("web.txt").write_text("a.png\n")
    views = ["--images", "photos", "--extractor", "cdf97", "--tags", "tags.csv"]
    result = refiner("refine", *views, "--ranking", "web.txt", "--label", "sea", "--out", "-")
    assert sorted(frame(result.stdout).index) == ["a.png", "c.png", "sub/b.PNG"]
    assert "left out broken.jpg" in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "cnn.csv"], "is also an input"),
        (["--out", "absent/out.csv"], "the folder absent is missing"),
        (["--out", "out.xlsx"], "--format"),
        (["--out", "-", "--scores", "b=absent.csv"], "'absent.csv' does not exist"),
        (["--out", "-", "--mute", "cn"], "the sources are cnn"),
        (["--out", "-", "--trust", "cnn=2"], "trust"),
        (["--out", "-", "--metric", "l2"], "VIEW=METRIC"),
        (["--out", "-", "--set", '{"neighbors": 5}'], "unknown field `neighbors`"),
        (["--out", "-", "--column", "item=x"], "ROLE is one of"),
        (["--out", "-", "--encoding", "klingon"], "not a known text encoding"),
    ],
)
def test_a_mistaken_option_stops_it_before_any_work(refiner, files, options, message):
    assert message in refiner("refine", *files, *options, status=2).stderr


def test_help_loads_nothing_heavy():
    code = "import sys; from refiner.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pyarrow", "faiss", "numba", "redis", "clevercsv", "matplotlib"} & set(loaded)


def test_hints_that_no_file_used_are_reported(refiner, files):
    remarks = refiner("refine", *files, "--column", "id=imgae", "--label", "cat", "--out", "-").stderr
    assert "no file has a column named 'imgae'" in remarks
    assert "--label 'cat' had no effect" in remarks
    Path("list.txt").write_text("000\n002\n")
    used = ["--ranking", "list.txt", "--column", "id=ID", "--label", "cat"]
    assert "no effect" not in refiner("refine", *files, *used, "--out", "-").stderr


def test_options_that_cannot_work_are_refused(refiner, files):
    twice = refiner("refine", "--scores", "a=-", "--scores", "b=-", "--out", "-", input="id,cat\na,1\n", status=2)
    assert "only once" in twice.stderr
    assert "must be a number" in refiner("refine", *files, "--threshold", "nan", "--out", "-", status=2).stderr


@pytest.mark.parametrize("command", [["refine", "--out", "-"], ["push", "pets", "--check"]])
def test_a_folder_of_which_no_image_can_be_read_is_a_failure(refiner, files, command):
    Path("photos").mkdir()
    Path("photos/a.heic").write_bytes(b"ftypheic")
    result = refiner(*command, *files, "--images", "photos", "--extractor", "cdf97", status=1)
    assert "photos: none of its images could be used" in result.stderr


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_scores_near_the_largest_float32_keep_their_order_without_a_warning(refiner):
    Path("s.csv").write_text("id,cat,dog,bird\na,3e38,2e38,1e38\nb,1e38,2e38,3e38\n")
    refined = frame(refiner("refine", "--scores", "s.csv", "--exclusive", "--out", "-").stdout)
    assert list(refined.idxmax(axis=1)) == ["cat", "bird"]
