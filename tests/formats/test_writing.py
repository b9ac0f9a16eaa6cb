"""What is written reads back, in our readers and in other people's."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refiner.errors import BadFile
from refiner.evaluation import judgements
from refiner.formats.file import InputFile
from refiner.formats.output import output
from refiner.formats.rankings import read_rankings
from refiner.formats.scores import read_scores
from refiner.formats.verdicts import read_verdicts
from refiner.formats.writing import write_scores, write_verdicts
from refiner.questions import Verdict
from refiner.table import ScoreTable

IDS = ["007", "=1+1", "'=kept", 'x,"y"\nz', "a b%20c", "#1", "-5"]
LABELS = ["sea lion", "@home;away"]


def table(ids=IDS, labels=LABELS):
    """Its first column would tie in float32."""
    scores = np.random.default_rng(0).random((len(ids), len(labels)))
    scores[:, 0] = 1 - 1e-13 * np.arange(1, len(ids) + 1)
    return ScoreTable(ids, labels, scores, np.ones(scores.shape, bool))


def written(format, pages=None, **options):
    write_scores(pages or [table()], stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def test_csv_keeps_every_bit_and_escapes_formulas():
    report = write_scores([table()], stream := io.BytesIO())
    header, *rows = csv.reader(io.StringIO(stream.getvalue().decode()))
    assert header == ["id", "sea lion", "'@home;away"]
    assert [row[0] for row in rows] == ["007", "'=1+1", "''=kept", *IDS[3:]]
    assert np.array_equal(np.array([row[1:] for row in rows], float), table().scores)
    assert (report.items, report.labels, report.escaped) == (7, 2, 3)


def test_json_lines_and_parquet_are_exact():
    records = [json.loads(line) for line in written("jsonl").splitlines()]
    assert [record["id"] for record in records] == IDS
    assert [[record["scores"][label] for label in LABELS] for record in records] == table().scores.tolist()
    frame = pd.read_parquet(io.BytesIO(written("parquet")))
    assert list(frame["id"]) == IDS
    assert np.array_equal(frame[LABELS], table().scores)


@pytest.mark.parametrize("reached", [False, True])
@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "parquet"])
def test_our_readers_get_the_table_back(saved, format, reached):
    (event,) = read_scores(saved(f"out.{format}", written(format, reached=reached)), "s")
    assert (event.ids, event.labels) == (IDS, LABELS)
    assert np.array_equal(event.scores, table().scores.astype("f4"))


TEXT = st.text("ab0e1.,;|\"'=-@#% \t\né", min_size=1, max_size=6).filter(lambda text: text == text.strip())


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(TEXT, min_size=1, max_size=5, unique=True), st.lists(TEXT, min_size=1, max_size=3, unique=True))
def test_any_text_survives_csv_and_a_trec_run(tmp_path_factory, ids, labels):
    folder = tmp_path_factory.mktemp("out")
    (folder / "out.csv").write_bytes(written("csv", [table(ids, labels)]))
    (folder / "out.run").write_bytes(written("trec", [table(ids, labels)]))
    (scores,) = read_scores(InputFile(folder / "out.csv"), "s")
    rankings = list(read_rankings(InputFile(folder / "out.run"), "s"))
    assert (scores.ids, scores.labels) == (ids, labels)
    assert (rankings[0].ids, [ranking.label for ranking in rankings]) == (ids, labels)


def test_a_run_has_six_fields_and_may_be_cut_short():
    lines = [line.split() for line in written("trec", depth=2).decode().splitlines()]
    assert lines[0] == ["sea%20lion", "Q0", "007", "1", repr(1 - 1e-13), "refiner"]
    assert [len(line) for line in lines] == [6] * 4


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_label_sets_hold_what_evidence_puts_over_the_threshold(saved, format):
    scores = np.array([[0.5, 0.9], [0.1, 0.2], [0.7, 0.7]])
    page = ScoreTable(["a", "b", "c"], LABELS, scores, np.array([[True, True], [True, True], [True, False]]))
    read = judgements(read_verdicts(saved(f"sets.{format}", written(format, [page], threshold=0.5))))
    assert read == {"sea lion": {"a": True, "c": True}, "@home;away": {"a": True}}


def test_silent_cells_and_flags():
    pages = [
        ScoreTable([id], ["cat"], np.array([[score]]), np.array([[id == "a"]]))
        for id, score in [("a", 1), ("b", np.nan)]
    ]
    assert written("csv", pages, reached=True) == b"id,cat,reached:cat\na,1,true\nb,,false\n"
    assert written("jsonl", pages).endswith(b'{"id":"b","scores":{"cat":null}}\n')


def test_verdicts_read_back(saved):
    write_verdicts([Verdict("=a", "cat", True, "me", 0), Verdict("b", "cat", False, None, 0)], stream := io.BytesIO())
    assert judgements(read_verdicts(saved("v.csv", stream.getvalue()))) == {"cat": {"=a": True, "b": False}}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(BadFile, match="labels changed"), output(path) as stream:
        write_scores([table(), table(labels=["other"])], stream)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_replacing_a_file_keeps_it_private(tmp_path):
    (path := tmp_path / "out.csv").touch(0o600)
    with output(path) as stream:
        stream.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
