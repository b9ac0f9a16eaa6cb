"""Vectors, ids and tags."""

import io

import numpy as np
import pandas as pd
import pytest

from refiner.errors import BadFile
from refiner.events import checked
from refiner.formats.ids import read_ids, read_tags
from refiner.formats.vectors import read_vectors

IDS = ["007", "NA", "1e3"]
ROWS = np.array([[0.5, -1.5], [0.25, 2], [3, 0.125]])
EXPECTED = dict(zip(IDS, ROWS.tolist(), strict=True))
FRAME = pd.DataFrame(ROWS, index=IDS)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def npz(**arrays):
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def vectors(file, ids=None):
    events = map(checked, read_vectors(file, "view", ids))
    return {id: row for event in events for id, row in zip(event.ids, event.vectors["view"].tolist(), strict=True)}


WITH_IDS = {
    "one.npz": npz(ids=IDS, embeddings=ROWS),
    "two.npz": npz(filenames=np.array(IDS, "S"), other=ROWS * 2, view=ROWS),
    "lists.parquet": pd.DataFrame({"id": IDS, "embedding": list(ROWS.astype("f4")), "width": 7}).to_parquet(),
    "columns.parquet": FRAME.rename(columns=str).to_parquet(),
    "lists.jsonl": pd.DataFrame({"id": IDS, "vector": list(ROWS)}).to_json(orient="records", lines=True),
    "lists.csv": pd.DataFrame({"id": IDS, "embedding": ROWS.tolist()}).to_csv(),
    "arrays.csv": pd.DataFrame({"id": IDS, "embedding": list(ROWS)}).to_csv(index=False),
    "pandas.csv": FRAME.to_csv(),
    "headless.csv": FRAME.to_csv(header=False),
    "german.csv": FRAME.rename_axis("Image_ID").to_csv(sep=";", decimal=","),
    "with-class.csv": FRAME.assign(label=[1, 2, 1]).rename_axis("id").to_csv(),
}
WITHOUT_IDS = {
    "rows.npy": npy(ROWS),
    "half.npy.gz": npy(np.asfortranarray(ROWS, ">f2")),
    "rows.npz": npz(arr_0=ROWS),
    "rows.csv": FRAME.to_csv(header=False, index=False),
    "headed.csv": FRAME.to_csv(index=False),
    "indexed.csv": pd.DataFrame(ROWS).to_csv(),
    "named.csv": FRAME.add_prefix("d").to_csv(index=False),
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_a_file_may_name_its_rows(saved, name):
    assert vectors(saved(name, WITH_IDS[name])) == EXPECTED


@pytest.mark.parametrize("name", WITHOUT_IDS)
def test_a_list_of_ids_names_the_rows_of_others(saved, name):
    assert vectors(saved(name, WITHOUT_IDS[name]), IDS) == EXPECTED


def test_the_count_shows_that_a_list_of_ids_has_a_header(saved):
    assert vectors(saved("rows.npy", npy(ROWS)), ["image_id", *IDS]) == EXPECTED


def test_an_empty_row_lacks_the_view(saved):
    assert vectors(saved("v.csv", "id,x,y\na,1,2\nb,,\n")) == {"a": [1, 2], "b": [0, 0]}


@pytest.mark.parametrize(
    ("name", "content", "ids", "message"),
    [
        ("v.npy", npy(ROWS), None, "--ids"),
        ("v.npy", npy(ROWS), IDS[:2], "3 rows, but there are 2 ids"),
        ("v.npy", npy(ROWS[0]), IDS, r"shape \(2,\)"),
        ("v.npy", npy(ROWS).replace(b"{", b"[{"), IDS, "not a whole NumPy file"),
        ("v.json", "[{}]", None, "entry 1: expected an object with an id"),
        ("v.npy", npy(ROWS)[:-8], IDS, "not a whole NumPy file"),
        ("v.npy", npy(ROWS * [[1], [np.nan], [1]]), IDS, "row 2: the vector of 'NA' has a missing"),
        ("v.npy", npy(ROWS.astype(object)), IDS, "pickled"),
        ("v.npz", npz(ids=np.array(IDS, object), rows=ROWS), None, "pickled"),
        ("v.npz", npz(a=ROWS, b=ROWS), IDS, "one of its matrices: a, b"),
        ("v.csv", "id,x,y\na,1,2\nb,,3\n", None, "line 3: the vector of 'b' has a missing"),
        ("v.txt", "0.5 1.5\n0.25 2\n", IDS[:2], "--delimiter ' '"),
        ("v.csv", "0.5,1.5\n0.25,2\n", None, "--ids"),
        ("v.jsonl", '{"id":"a","v":[1,2]}\n{"id":"b","v":[1]}\n', None, "line 2: its vector has 1 numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_vectors_are_refused_with_the_cause(saved, name, content, ids, message):
    with pytest.raises(BadFile, match=message):
        vectors(saved(name, content), ids)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", "\ufeff007\r\nNA \r\n\r\n1e3"),
        ("ids.csv", "007\nNA\n1e3\n"),
        ("ids.csv", "width,file_name\n1,007\n2,NA\n3,1e3\n"),
        ("ids.json", '["007", "NA", "1e3"]'),
        ("ids.npy", npy(np.array(IDS))),
    ],
)
def test_ids_stay_as_typed(saved, name, content):
    assert read_ids(saved(name, content)) == IDS


@pytest.mark.parametrize("content", [",0\n0,17\n1,19\n", '"","x"\n"1",17\n"2",19\n'])
def test_row_numbers_are_not_taken_for_a_list_of_numbered_ids(saved, content):
    assert read_ids(saved("ids.csv", content)) == ["17", "19"]


def test_a_series_whose_index_does_not_count_its_rows_gives_that_index(saved):
    assert read_ids(saved("ids.csv", ",0\n101,55\n102,70\n")) == ["101", "102"]


def test_a_dimension_named_x_is_no_row_number(saved):
    assert vectors(saved("v.csv", "X,Y,id\n1,5,a\n2,6,b\n")) == {"a": [1, 5], "b": [2, 6]}


def test_a_text_list_of_ids_is_never_split(saved):
    ids = ["id", "tile,1", "tile,2", "#3", "a 0 b 1"]
    assert read_ids(saved("ids.txt", "\n".join(ids))) == ids


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tags.csv", 'id,tags\na,"sea, sky"\nb,sea\n'),
        ("tags.csv", "id,tags\na,\"['sea', 'sky']\"\nb,['sea']\n"),
        ("tags.tsv", "id\tkeywords\na\tsea sky\nb\tsea\n"),
        ("tags.csv", "id,label,tags\na,cat,sea sky\nb,dog,sea\n"),
        ("tags.csv", "id,tag\na,sea\nb,sea\na,sky\n"),
        ("tags.jsonl", '{"id":"a","tags":["sea","sky"]}\n{"id":"b","tags":["sea"]}\n'),
    ],
)
def test_tags(saved, name, content):
    assert read_tags(saved(name, content)) == {"a": ["sea", "sky"], "b": ["sea"]}
