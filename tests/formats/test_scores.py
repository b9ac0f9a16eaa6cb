"""A file of scores gives the same cells however it was saved, or a message with the line and the cause."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from refiner.errors import BadFile
from refiner.events import checked
from refiner.formats.scores import read_scores

CLEAN = "id,cat,dog\n007,0.5,0.25\nNA,0.125,\n1e3,1,0.75\n"
CELLS = {("007", "cat"): 0.5, ("007", "dog"): 0.25, ("NA", "cat"): 0.125, ("1e3", "cat"): 1, ("1e3", "dog"): 0.75}
LONG = pd.DataFrame([(id, label, score) for (id, label), score in CELLS.items()], columns=["id", "label", "score"])
WIDE = LONG.pivot(index="id", columns="label", values="score")


def cells(file):
    """What the source would hold after the file's events, in which NaN erases."""
    held = {}
    for event in map(checked, read_scores(file, "s")):
        for id, row in zip(event.ids, event.scores, strict=True):
            held |= {(id, label): float(score) for label, score in zip(event.labels, row, strict=True)}
    return {cell: score for cell, score in held.items() if not np.isnan(score)}


def parquet(**columns):
    pyarrow.parquet.write_table(pa.table(columns), stream := io.BytesIO())
    return stream.getvalue()


SAME = {
    "r-table.tsv": '"cat"\t"dog"\n"007"\t0.5\t0.25\n"NA"\t0.125\tNA\n"1e3"\t1\t0.75\n',
    "r-twice.csv": WIDE.reset_index().rename_axis("X").reset_index().to_csv(),
    "readr.csv": WIDE.reset_index().to_csv(index_label="...1"),
    "polars.csv": WIDE.reset_index().to_csv(index_label="row_nr"),
    "joined.csv": CLEAN.replace("NA,", '\ufeff"id",cat,dog\nNA,'),
    "second-id.csv": WIDE.assign(album_id=[7, 7, 12]).to_csv(),
    "predicted.csv": LONG.set_axis(["id", "pred_label", "pred_score"], axis=1).to_csv(index=False),
    "pandas.json": WIDE.reset_index().to_json(),
    "struct.parquet": parquet(id=list(WIDE.index), scores=WIDE.to_dict("records"), size=[{"width": 9}] * 3),
    "map.parquet": parquet(**LONG, meta=pa.array([[("k", "v")]] * 5, pa.map_(pa.string(), pa.string()))),
    "bad-caption.parquet": parquet(**LONG, caption=pa.array([b"caf\xe9"] * 5).view(pa.string())),
    "bytes.parquet": LONG.assign(id=LONG.id.str.encode("utf-8"), image=b"\xff\xd8").to_parquet(),
    "polars.parquet": parquet(
        id=["007", "NA", "1e3", "none"],
        labels=pa.array([["cat", "dog"], ["cat"], ["cat", "dog"], None], pa.large_list(pa.large_string())),
        scores=[[0.5, 0.25], [0.125], [1, 0.75], None],
    ),
    "clean.csv": CLEAN,
    "zipped.csv.gz": CLEAN,
    "no-extension": CLEAN,
    "mark.csv": "\ufeff" + CLEAN,
    "windows.csv": CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "german.csv": CLEAN.replace(",", ";").replace(".", ","),
    "german-quoted.csv": 'id,cat,dog\n007,"0,5","0,25"\nNA,"0,125",\n1e3,1,"0,75"\n',
    "title.csv": "Scores of run 7, final\n\n" + CLEAN,
    "padded-title.csv": "Scores,,\nFile,run7.csv,\n,,\n" + CLEAN,
    "marked-title.csv": "\ufeffScores\r\n\r\n" + CLEAN,
    "sep.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "groups.csv": ",animals,animals\n" + CLEAN,
    "blank.csv": CLEAN.replace("\nNA", "\n\n   \n,,\nNA") + ",,\n\n",
    "spaced.csv": CLEAN.replace(",", ", ").replace("cat", '"cat"'),
    "margin.csv": CLEAN.replace("\n", ",\n"),
    "named.csv": CLEAN.replace("id", "Image_ID"),
    "last.csv": "dog,cat,id\n0.25,0.5,007\n,0.125,NA\n0.75,1,1e3\n",
    "words.csv": "id,cat,dog\n007,50%,2.5E-1\nNA,.125,n/a\n1e3,TRUE,+0.75\n",
    "notes.csv": "id,cat,dog,comment\n007,0.5,0.25,blurred\nNA,0.125,,\n1e3,1,0.75,fine\n",
    "summed-up.csv": WIDE.assign(prediction="cat", confidence=0.5).to_csv(),
    "with-class.csv": WIDE.assign(label=[0, 1, 0]).to_csv(),
    "melted.csv": WIDE.rename_axis(columns=None).reset_index().melt("id").to_csv(index=False),
    "index-is-id.csv": WIDE.rename_axis(None).to_csv(),
    "index.csv": WIDE.reset_index().to_csv(),
    "index-twice.csv": WIDE.reset_index().rename_axis("Unnamed: 0").reset_index().to_csv(),
    "long.csv": LONG.to_csv(),
    "long-named.csv": LONG.set_axis(["File Name", "Class", "Confidence"], axis=1).to_csv(index=False),
    "long.jsonl": LONG.to_json(orient="records", lines=True),
    "wide.jsonl.gz": WIDE.reset_index().to_json(orient="records", lines=True),
    "array.json": LONG.to_json(orient="records", indent=2),
    "nested.jsonl": '{"id":"007","scores":{"cat":0.5,"dog":0.25}}\n\n'
    '{"id":"NA","scores":{"cat":0.125,"dog":NaN}}\n{"scores":{"dog":0.75,"cat":1},"id":1e3}\n',
    "parallel.jsonl": "".join(
        json.dumps({"id": id, "labels": list(rows.label), "scores": list(rows.score)}) + "\n"
        for id, rows in LONG.groupby("id")
    ),
    "wide.parquet": WIDE.to_parquet(),
    "long.parquet.gz": LONG.astype({"label": "category"}).iloc[[3, 0, 4, 1, 2]].to_parquet(),
}


@pytest.mark.parametrize("name", SAME)
def test_each_way_of_saving_gives_the_same_cells(saved, name):
    assert cells(saved(name, SAME[name])) == CELLS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("id,cat,dog\n", "no rows"),
        ("a.jpg,0.5,0.25\nb.jpg,0.1,0.2\n", "line 1: the table has no header"),
        ('T\n\nid,cat,dog\n"a\nb",1,0\n\nc,0.5,about 1\n', "line 7: 'about 1' in column 'dog' is not a number"),
        ("id,cat,dog\na,0.5,#DIV/0!\nb,0.1,0.2\n", "line 2: '#DIV/0!' in column 'dog' is not a number"),
        ("id,cat,dog\na,0.5,0.1\nb,-inf,0.2\n", "line 3: '-inf' in column 'cat' is infinite"),
        ("id,cat,dog\na,0.5,0.1\nb,1e39,0.2\n", "line 3: .* too large"),
        ("id,cat,dog\na,0.5,0.1\nb,0.5\nc,1,1\n", "line 3: the table has 3 columns but this row has 2"),
        ('"id","cat"\n"a",0,5\n"b",0,2\n', "line 2: the table has 2 columns but this row has 3"),
        ("id,cat,dog\na,0,5,0,1\nb,0,2,0,3\n", "line 2: the table has 3 columns but this row has 5"),
        ('id,cat,dog\na,0.5,0.1\n"b,0.5,0.2\nc,1,1\n', "line 3: the table has 3 columns"),
        ('id,cat,note\na,0.5,"5 inch\nb,0.5,x\nc,1,x\n', "line 2: a quote is opened here and never closed"),
        ("id;cat;dog\na;1,234;12\nb;2,500;13\n", "line 2: '1,234' .* thousands separator"),
        ("id;cat;dog\na;12;1.234\nb;2.500;13\n", "line 3: '2.500' .* thousands separator"),
        ("id;cat;dog\na;0,5;0,25\nb;1.234;0,1\n", "line 3: '1.234' .* decimal commas"),
        ("id,cat,dog\na,0.5,0.1\n,0.5,0.2\n", "line 3: column 'id' is empty"),
        (f"id,cat\n{'a' * 1025},0.5\n", "line 2: column 'id' is over the limit"),
        ("id,cat,dog\na,0.5,0.1\nb,0.5,0.2\nTotal,1,0.3\n", "line 4: 'Total' looks like a row of totals"),
        ("id,cat,cat\na,0.5,0.1\n", "2 columns are named 'cat'"),
        ("id,cat,,dog\na,0.5,0.1,0.2\n", "column 3 has values but no name"),
        ("cat,dog\n0.5,0.1\n", "--column id=NAME"),
        ("id,score\na,0.5\n", "--label"),
        ("id,label,prediction,score\na,cat,dog,0.5\n", "both 'label' and 'prediction' .* --column label=NAME"),
        ("id,comment\na,blurred\n", "no column of scores"),
        ("id,café\na,0.5\n".encode("cp1252"), "not UTF-8 text.*--encoding"),
        (CLEAN.encode("utf-16"), "not UTF-8 text.*--encoding"),
        (b"PK\x03\x04 a workbook", "save it as CSV"),
        (b"PAR1 cut short", "not a whole Parquet file"),
        (b"\x1f\x8b\x08\x00 cut short", "cannot be read"),
        ('{"id":"a","cat":1}\n{"id":"b","cat":1,}\n', "line 2, column 19: not valid JSON"),
        ('{"id":"a","cat":1}\n\n{"id":"b","cat":"high"}\n', "line 3: 'high' in column 'cat' is not a number"),
        ('{"id":"a","cat":1}\n{"cat":0}\n', "line 2: column 'id' is empty"),
    ],
)
def test_a_bad_or_ambiguous_file_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(BadFile, match=message):
        cells(saved("scores.csv", content))


def test_a_table_past_a_limit_is_refused_by_the_reader(saved):
    transposed = "id," + ",".join(f"{at}.jpg" for at in range(30_000)) + "\ncat" + ",0.5" * 30_000
    with pytest.raises(BadFile, match="it has 30,001 columns"):
        cells(saved("a.csv", transposed))
    with pytest.raises(BadFile, match="more labels than the limit of 10,000"):
        cells(saved("b.csv", "id,label,score\n" + "".join(f"cat,{at}.jpg,0.5\n" for at in range(10_001))))
    with pytest.raises(BadFile, match="over the limit of 256 characters"):
        cells(saved("c.csv", f"id,{'x' * 257}\na,0.5\n"))


def test_hints_settle_what_is_ambiguous(saved):
    assert cells(saved("a.csv", "id;cat\na;1,250\n", decimal=",")) == {("a", "cat"): 1.25}
    assert cells(saved("b.csv", "id cat\na 0.5\n", delimiter=" ")) == {("a", "cat"): 0.5}
    assert cells(saved("c.csv", "id,score\na,0.5\n", label="cat")) == {("a", "cat"): 0.5}
    assert cells(saved("d.csv", CLEAN.encode("utf-16"), encoding="utf-16")) == CELLS
    assert cells(saved("e.csv", "id,café\né,0.5\n".encode("cp1252"), encoding="cp1252")) == {("é", "café"): 0.5}
    columns = {"id": "sku", "label": "prediction"}
    assert cells(saved("f.csv", "sku,label,prediction,p\n7,cat,dog,0.5\n", columns=columns)) == {("7", "dog"): 0.5}


def test_a_comma_in_an_id_does_not_mislead_the_sniffer(saved):
    rows = "".join(f"{'x,y' if row == 3 else row};0,5;0,25\n" for row in range(80))
    read = cells(saved("scores.csv", "id;cat;dog\n" + rows))
    assert (len(read), read["x,y", "dog"]) == (160, 0.25)


def test_labels_may_be_named_like_the_columns_of_a_long_table(saved):
    labels = ["image", "class", "score", "place", "worker", "cat"]
    read = cells(saved("votes.csv", f"id,{','.join(labels)}\na,1,1,1,1,1,1\n"))
    assert read == {("a", label): 1 for label in labels}


def test_classes_may_be_numbers(saved):
    assert cells(saved("a.csv", "id,label,score\na,3,0.5\n")) == {("a", "3"): 0.5}
    assert cells(saved("b.csv", ",0,1\na,0.25,0.75\n")) == {("a", "0"): 0.25, ("a", "1"): 0.75}
    assert cells(saved("c.csv", "id,label\n1,0.25\n2,0.5\n", label="dog")) == {("1", "dog"): 0.25, ("2", "dog"): 0.5}


@pytest.mark.parametrize(
    "content",
    [
        "image,class_id,confidence\n7,3,0.5\n",
        "id,label,score,seconds\n7,3,0.5,0.25\n",
        '[{"image_id": 7, "category_id": 3, "score": 0.5}]',
        "id,class_id,class_name,score\n7,12,3,0.5\n",
    ],
)
def test_a_table_with_numbered_classes_and_a_score_is_long(saved, content):
    assert cells(saved("scores", content)) == {("7", "3"): 0.5}


def test_one_labels_scores_are_not_given_to_the_predicted_label(saved):
    assert cells(saved("s.csv", "id,pred_label,p_dog\na,cat,0.25\n")) == {("a", "p_dog"): 0.25}


def test_whole_ids_survive_pandas_parquet(saved):
    ranged = pd.DataFrame({"label": "cat", "score": [0.5, 0.25]}, pd.RangeIndex(1, 3, name="id"))
    assert cells(saved("a.parquet", ranged.to_parquet())) == {("1", "cat"): 0.5, ("2", "cat"): 0.25}
    assert cells(saved("b.parquet", parquet(id=[12345678901234.0], cat=[0.5]))) == {("12345678901234", "cat"): 0.5}


def test_a_range_index_displaces_a_column_of_text_only_when_chosen(saved, notes):
    content = pd.DataFrame({"photo_name": ["a.jpg"], "cat": [0.5]}).rename_axis("id").to_parquet()
    assert cells(saved("a.parquet", content)) == {("a.jpg", "cat"): 0.5}
    assert "--column id=id" in notes[0]
    assert cells(saved("a.parquet", content, columns={"id": "id"})) == {("0", "cat"): 0.5}


@pytest.mark.parametrize("column", ["id", "label", "worker"])
def test_parquet_text_that_is_not_utf8_is_refused(saved, column):
    columns = {"id": ["a", "b"], "label": ["cat", "dog"], "worker": ["v", "w"], "score": [0.5, 0.25]}
    columns[column] = pa.array([b"a", b"b\xff"]).view(pa.string())
    with pytest.raises(BadFile, match=r"b'b\\xff' is not UTF-8"):
        list(read_scores(saved("a.parquet", parquet(**columns)), "s"))


@pytest.mark.parametrize("label", ["national_id", "Student ID"])
def test_a_label_among_whole_percentages_may_end_in_id(saved, notes, label):
    assert cells(saved("a.csv", f"id,passport,{label}\na,80,20\n")) == {("a", "passport"): 80, ("a", label): 20}
    assert f"if they are ids, delete the column {label!r}" in notes[0]
    assert cells(saved("b.csv", f"id,{label}\na,20\n")) == {("a", label): 20}


@pytest.mark.parametrize("content", ["id,cat,album_id\n7,1,20\n", "id,label,album_id\n7,cat,20\n"])
def test_a_second_id_beside_votes_is_left_out(saved, content):
    assert cells(saved("a.csv", content)) == {("7", "cat"): 1}


@pytest.mark.parametrize(("header", "label"), [(",0", "0"), ('"","x"', "x")])
@pytest.mark.parametrize("first", [0, 101])
def test_a_series_of_whole_scores_keeps_its_ids(saved, header, label, first):
    read = cells(saved("a.csv", f"{header}\n{first},55\n{first + 1},70\n"))
    assert read == {(str(first), label): 55, (str(first + 1), label): 70}


@pytest.mark.parametrize("scores", [{"1": 0.75, "2": 0.5}, {"0": 0.75, "1": 0.5}, {"1": 90, "2": 50}, {"0": 1, "1": 0}])
def test_a_label_in_ranx_json_may_be_named_like_an_id(saved, scores):
    read = cells(saved("a.json", json.dumps({"photo_id": scores, "passport": scores})))
    assert read == {(id, label): score for id, score in scores.items() for label in ("photo_id", "passport")}


def test_pandas_json_may_hold_only_numbers(saved):
    content = pd.DataFrame({"id": [17, 19], "cat": [0.5, 0.25]}).to_json()
    assert cells(saved("a.json", content)) == {("17", "cat"): 0.5, ("19", "cat"): 0.25}


def test_a_column_that_is_unlike_the_scores_is_reported(saved, notes):
    cells(saved("s.csv", "id,width,cat,dog,bird\na,640,0.5,0.25,0\n"))
    assert notes == [
        "s.csv: whole numbers among fractions are taken as scores too; if they are not, delete the column 'width'"
    ]


def test_a_mechanical_turk_batch_gives_each_workers_answers(saved):
    batch = (
        "HITId,Reward,AssignmentId,WorkerId,WorkTimeInSeconds,Input.image_url,Answer.category.label,Approve,Reject\n"
        "3A,$0.01,3X,w1,12,a.jpg,cat\n3A,$0.01,3Y,w2,15,a.jpg,dog\n"
    )
    said = [
        (each.source, each.ids, each.labels, each.scores.item()) for each in read_scores(saved("b.csv", batch), "s")
    ]
    assert said == [("s/w1", ["a.jpg"], ["cat"], 1), ("s/w2", ["a.jpg"], ["dog"], 1)]


def test_each_worker_in_a_crowd_file_is_a_source(saved):
    events = read_scores(saved("crowd.csv", "task,worker,label\na,w1,cat\na,w2,dog\nb,w1,cat\n"), "crowd")
    said = {event.source: (event.labels, event.ids, event.scores.tolist()) for event in events}
    assert said == {"crowd/w1": (["cat"], ["a", "b"], [[1], [1]]), "crowd/w2": (["dog"], ["a"], [[1]])}


def test_what_is_left_out_or_repeated_is_reported(saved, notes):
    read = cells(saved("s.csv", "Run 7\nid,cat,comment\na,0.5,x\nb,0.5,y\na,0.25,z\n"))
    assert read == {("a", "cat"): 0.25, ("b", "cat"): 0.5}
    assert notes == [
        "s.csv, line 2: the table starts here; the text above is left out",
        "s.csv: left out the column 'comment'",
        "s.csv, line 5: repeats an earlier row's id; the last one stands",
    ]


def test_a_large_long_file_streams_without_erasing_earlier_cells(saved):
    rows = "".join(f"image-{row:020},{label},0.5\n" for label in ("cat", "dog") for row in range(50_000))
    file = saved("long.csv", "id,label,score\n" + rows)
    assert len(list(read_scores(file, "s"))) > 2
    assert len(cells(file)) == 100_000


def test_a_fault_deep_in_a_large_file_is_named_by_line(saved):
    rows = "".join(f"image-{row:040},0.5\n" for row in range(60_000)).encode()
    with pytest.raises(BadFile, match="line 60002: 'x' in column 'cat'"):
        cells(saved("a.csv", b"id,cat\n" + rows + b"last,x\n"))
    long = "".join(f"{row:040},label{row % 500},0.5\n" for row in range(60_000))
    with pytest.raises(BadFile, match="line 60002: 'x' in column 'score'"):
        cells(saved("long.csv", "id,label,score\n" + long + "last,cat,x\n"))
    with pytest.raises(BadFile, match="not UTF-8"):
        cells(saved("b.csv", b"id,cat\n" + rows + b"caf\xe9,1\n"))


def test_a_label_may_first_appear_late_in_json_lines(saved):
    early = "".join(f'{{"id":"{row:0100}","cat":1}}\n' for row in range(20_000))
    assert cells(saved("late.jsonl", early + '{"dog":0.5,"id":"last"}\n'))["last", "dog"] == 0.5


def test_a_kaggle_submission_reads_as_in_pandas(samples, opened):
    path = samples / "kaggle" / "submission.csv"
    frame = pd.read_csv(io.StringIO(path.read_text()), index_col="image_id")
    assert cells(opened(path)) == frame.astype("f4").stack().to_dict()


def test_a_column_taken_for_rs_row_numbers_is_named(saved, notes):
    assert cells(saved("r.csv", "X,id,cat\n1,a,0.5\n2,b,0.25\n")) == {("a", "cat"): 0.5, ("b", "cat"): 0.25}
    assert notes == ["r.csv: left out the column 'X' as row numbers; rename it if it is data"]
