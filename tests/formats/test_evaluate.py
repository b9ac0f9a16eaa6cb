"""`refiner evaluate` measures as trec_eval does."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from refiner.evaluation import Evaluation
from refiner.table import ScoreTable


def measure(scores, truth, known=(), **options):
    column = np.array(list(scores.values()), float)[:, None]
    table = ScoreTable(list(scores), ["q"], column, np.ones(column.shape, bool))
    return Evaluation({"q": truth}, {"q": set(known)}, [2], **options).measure(table)


def test_ties_go_by_id_descending_and_missed_items_count():
    measures = measure({"a": 1, "b": 1, "c": 1, "d": np.nan}, {"a": True, "c": True, "d": True, "e": True})
    assert measures.map == pytest.approx((1 + 2 / 3) / 4)
    assert measures.precision_at == {2: 0.5}
    assert [measures.curve[at] for at in (0, 25, 26, 50, 51)] == pytest.approx([1, 1, 2 / 3, 2 / 3, 0])


def test_unjudged_items_are_wrong_unless_left_out():
    scores, truth = {"a": 3, "b": 2, "c": 1}, {"b": True, "c": False}
    assert (measure(scores, truth).map, measure(scores, truth, judged_only=True).map) == (0.5, 1)


def test_items_given_as_verdicts_earn_nothing():
    assert measure({"a": 3, "b": 2, "c": 1}, {"a": True, "c": True}, known=["a"]).map == 0.5


def test_without_ties_it_is_scikit_learns_average_precision():
    random = np.random.default_rng(0)
    truth, scores = random.random(500) < 0.2, random.random(500)
    ids = list(map(str, range(500)))
    measures = measure(dict(zip(ids, scores, strict=True)), dict(zip(ids, truth, strict=True)))
    assert measures.map == pytest.approx(average_precision_score(truth, scores))


def test_it_prints_and_plots_input_against_refined(refiner, files):
    table = refiner("evaluate", *files, "--truth", "truth.csv", "--k", 10, "--plot", "curves.png").stdout
    header, given, refined = (line.split() for line in table.splitlines())
    assert (header, given[:2], refined[0]) == (["mAP", "P@10"], ["input:", "cnn"], "refined")
    assert float(given[2]) < 0.9 < float(refined[1])
    assert Image.open("curves.png").size == (960, 660)


@pytest.mark.parametrize(
    ("option", "content"), [("--scores", "id,q\na,1\nb,2\n"), ("--ranking", "q Q0 a 1 1 t\nq Q0 b 2 2 t\n")]
)
def test_a_source_of_distances_is_measured_lowest_first(refiner, option, content):
    Path("near").write_text(content)
    Path("qrels").write_text("q 0 a 1\nq 0 b 0\n")
    result = refiner("evaluate", option, "near", "--lower-is-better", "near", "--truth", "qrels", "--json")
    assert json.loads(result.stdout)["input"]["map"] == 1


def test_truth_about_other_things_is_refused(refiner, files):
    Path("other.csv").write_text("id,label\n000,bird\n")
    assert "match none" in refiner("evaluate", *files, "--truth", "other.csv", status=1).stderr


def test_it_agrees_with_trec_evals_own_results(refiner, samples):
    folder = samples / "trec_eval"
    expected = {}
    for line in (folder / "out.test.aq").read_text().splitlines():
        name, query, value = line.split()
        if name == "map" or (name.startswith("P_") and query == "all"):
            expected[name, query] = value
    cutoffs = [f"--k={name[2:]}" for name, _ in expected if name != "map"]
    inputs = ["--ranking", folder / "results.test", "--truth", folder / "qrels.test"]
    ours = json.loads(refiner("evaluate", *inputs, *cutoffs, "--json").stdout)["input"]
    found = {("map", query): value for query, value in (ours["average_precision"] | {"all": ours["map"]}).items()}
    found |= {(f"P_{k}", "all"): value for k, value in ours["precision_at"].items()}
    assert {key: f"{value:.4f}" for key, value in found.items()} == expected
    assert len(expected) == 13
