"""Verdicts and truth, from tables and qrels."""

import pytest

from refiner.errors import BadFile
from refiner.evaluation import judgements
from refiner.events import checked
from refiner.formats.verdicts import read_verdicts


def judged(file):
    return judgements(map(checked, read_verdicts(file)))


SAME = {
    "long.csv": "id,label,verdict\n007,cat,1\nNA,cat,0\nNA,dog,1\n007,dog,\n",
    "words.csv": "Image;Class;Verdict\n007;cat;Yes\nNA;cat;no\nNA;dog;TRUE\n",
    "signs.tsv": "id\tlabel\tverdict\n007\tcat\t+1\nNA\tcat\t-1\nNA\tdog\t1\n",
    "changed.csv": "id,label,verdict\nNA,cat,1\n007,cat,1\nNA,cat,0\nNA,dog,1\n",
    "wide.csv": "id,cat,dog\n007,1.0,\nNA,0.0,1.0\n",
    "wide.jsonl": '{"id":"007","cat":true}\n{"id":"NA","cat":false,"dog":true}\n',
    "qrels.txt": "# graded\ncat 0 007 3\ncat 0 NA 0\ndog 0 NA 1\ndog 0 007 -1\n",
    "qrels.json": '{"cat": {"007": 2, "NA": 0}, "dog": {"NA": 1}}',
}


@pytest.mark.parametrize("name", SAME)
def test_each_form_gives_the_same_verdicts(saved, name):
    assert judged(saved(name, SAME[name])) == {"cat": {"007": True, "NA": False}, "dog": {"NA": True}}


def test_naming_a_label_is_a_positive_verdict(saved):
    both = {"cat": {"a": True}, "sea lion": {"a": True, "b": True}}
    assert judged(saved("a.csv", "id,label\na,cat\na,sea lion\nb,sea lion\n")) == both
    assert judged(saved("b.csv", "id,labels\na,cat; sea lion\nb,sea lion\nc,\n")) == both


@pytest.mark.parametrize(
    "cell",
    ["('café', 'dog')", "{'café', 'dog'}", "[np.str_('café'), np.str_('dog')]", r'["caf\u00e9", "dog"]'],
)
def test_a_set_of_labels_as_python_or_json_writes_it(saved, cell):
    assert judged(saved("a.tsv", f"id\tlabels\na\t{cell}\n")) == {"café": {"a": True}, "dog": {"a": True}}


@pytest.mark.parametrize(
    ("written", "label"),
    [(r"a\b", r"a\b"), (r"c:\temp", r"c:\temp"), ("a\\", "a\\"), (r"a\\b", r"a\b"), (r"men\'s", "men's")],
)
def test_a_backslash_in_a_list_stays_unless_it_is_plainly_an_escape(saved, written, label):
    assert judged(saved("a.tsv", f"id\tlabels\na\t['{written}', 'c']\n")) == {label: {"a": True}, "c": {"a": True}}


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("yes", "no")])
def test_a_choice_of_yes_or_no_is_a_verdict(saved, yes, no):
    assert judged(saved("a.csv", f"id,choice\na,{yes}\nb,{no}\n")) == {"choice": {"a": True, "b": False}}
    export = f"annotation_id,annotator,choice,image,lead_time\n5,1,{yes},a,2.5\n6,1,{no},b,2.5\n"
    assert judged(saved("b.csv", export)) == {yes: {"a": True}, no: {"b": True}}


def test_second_ids_and_repeated_headers_are_no_verdicts(saved):
    rows = "id,label,file_name\n1,cat,a.jpg\nid,label,file_name\n2,cat,b.jpg\n"
    assert judged(saved("a.csv", rows)) == {"cat": {"1": True, "2": True}}


def test_a_label_column_of_ones_and_zeros_may_hold_verdicts(saved, notes):
    rows = "id,label\na,1\nb,0\n"
    assert judged(saved("a.csv", rows)) == {"1": {"a": True}, "0": {"b": True}}
    assert "pass --column score=label --label NAME" in notes[0]
    assert judged(saved("a.csv", rows, label="cat", columns={"score": "label"})) == {"cat": {"a": True, "b": False}}


def test_a_label_studio_export_gives_its_choices(saved):
    export = (
        "annotation_id,annotator,choice,created_at,id,image,lead_time,updated_at\n"
        "5,1,cat,2024-01-01,11,a.jpg,2.5,2024-01-01\n"
        '6,1,"{""choices"": [""cat"", ""dog""]}",2024-01-01,12,b.jpg,3.5,2024-01-01\n'
    )
    assert judged(saved("a.csv", export)) == {"cat": {"a.jpg": True, "b.jpg": True}, "dog": {"b.jpg": True}}
    assert judged(saved("a.csv", export, columns={"id": "id"}))["dog"] == {"12": True}


def test_the_author_is_kept(saved):
    events = read_verdicts(saved("v.csv", "id,label,verdict,by\na,cat,1,first\nb,cat,1,\n"))
    assert [(event.positive, event.by) for event in events] == [(["a"], "first"), (["b"], None)]


def test_the_last_row_stands_whoever_wrote_it(saved):
    rows = "id,label,verdict,by\nb,cat,1,first\na,cat,1,second\na,cat,0,first\n"
    assert judged(saved("v.csv", rows)) == {"cat": {"a": False, "b": True}}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.csv", "id,label,verdict\na,cat,1\nb,cat,0.7\n", "line 3: 0.7 is not a verdict"),
        ("v.csv", "id,label,verdict\na,cat,1\nb,cat,maybe\n", "line 3: 'maybe' in column 'verdict'"),
        ("v.csv", "id,label,verdict\na,cat,wrong\nb,cat,right\n", "line 2: 'wrong' in column 'verdict'"),
        ("v.csv", "id,label,answer\na,cat,wrong\nb,cat,right\n", "--column score=NAME"),
        ("v.csv", "id,cat,dog\na,1,0\nb,-1,1\n", "line 3: -1 is ambiguous"),
        ("qrels", "q 0 a 1\nq 0 b\n", "line 2: a line of TREC qrels is"),
        ("v.run", "q Q0 a 1 3 t\n", "is a TREC run"),
    ],
)
def test_what_is_no_verdict_is_refused(saved, name, content, message):
    with pytest.raises(BadFile, match=message):
        judged(saved(name, content))


@pytest.mark.parametrize("name", ["qrels.trec", "qrels.trec.gz", "qrels.json", "qrels.parquet"])
def test_ranx_samples(samples, opened, name):
    expected = {"q1": {"d1": True, "d2": True, "d3": True}, "q2": {"d1": True, "d2": True}}
    assert judged(opened(samples / "ranx" / name)) == expected


@pytest.mark.parametrize(
    ("name", "positive", "negative"),
    [("qrels.test", 561, 3120), ("qrels.test.with-comments", 561, 3120), ("qrels.rel_level", 559, 2818)],
)
def test_trec_eval_samples(samples, opened, name, positive, negative):
    verdicts = [yes for ids in judged(opened(samples / "trec_eval" / name)).values() for yes in ids.values()]
    assert (verdicts.count(True), verdicts.count(False)) == (positive, negative)
