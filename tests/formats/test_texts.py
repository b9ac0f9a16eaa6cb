"""Columns of text give in their own bytes what their strings would give."""

import json

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from refiner.formats.texts import are_bare, hashes, vetted_ids

cells = st.text("ab\"\\' \n\0é語", max_size=20) | st.text("ab", max_size=30)
columns = given(st.lists(cells, max_size=12), st.integers(0, 3))
seeded = settings(derandomize=True, deadline=None)


@seeded
@columns
def test_hashes_are_equal_just_where_the_texts_are(texts, skipped):
    found = hashes(pa.array(texts, pa.string())[skipped:]).tolist()
    assert found == [hashes(pa.array([text]))[0] for text in texts[skipped:]]
    assert len(set(found)) == len(set(texts[skipped:]))


def test_numbered_ids_do_not_collide():
    ids = [f"{folder}/{number}.jpg" for folder in ("a", "photos/2020", "x" * 13) for number in range(100_000)]
    assert len(set(hashes(pa.array(ids)).tolist())) == len(ids)


@seeded
@columns
def test_ids_come_out_of_their_json_unchanged(texts, skipped):
    ids = vetted_ids(pa.array(texts, pa.string()))[skipped:]
    assert json.loads(ids.json()) == list(ids) == texts[skipped:]


@seeded
@columns
def test_bare_cells_have_nothing_to_trim(texts, skipped):
    plain = all(text and text[0] in "ab\\" and text[-1] in "ab\\" for text in texts[skipped:])
    assert are_bare(pa.array(texts, pa.string())[skipped:]) == plain
