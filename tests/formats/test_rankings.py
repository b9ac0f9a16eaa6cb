"""Rankings come out best first, from each form that people have them in."""

import json

import pytest

from refiner.errors import BadFile
from refiner.formats.rankings import read_one_ranking, read_rankings


def rankings(file, **options):
    return {event.label: event.ids for event in read_rankings(file, "s", **options)}


SAME = {
    "by-score.run": "# a comment\ncat Q0 NA 1 0.5 t\n\ncat\tQ0\t007\t2\t0.9\tt and more\ncat Q0 1e3 3 -1 t\n",
    "run.txt.gz": "cat Q0 007 1 3 t\r\ncat Q0 NA 2 2 t\r\ncat Q0 1e3 3 1 t",
    "ranx.json": '{"cat": {"NA": 0.5, "1e3": 0.1, "007": 0.9}}',
    "lists.json": '{"cat": ["007", "NA", "1e3"]}',
    "array.json": '["007", "NA", 1e3]',
    "elastic.json": json.dumps({"hits": {"hits": [{"_id": id, "_score": None} for id in ("007", "NA", "1e3")]}}),
    "solr.json": '{"response":{"docs":[{"id":"007","score":1},{"id":"NA","score":1},{"id":["1e3"],"score":7}]}}',
    "list.txt": "\ufeff007 \n\nNA\r\n1e3",
    "headed.txt": "id\n007\nNA\n1e3\n",
    "list.csv": "007\nNA\n1e3\n",
    "ranks.csv": "id,rank,score\nNA,2,0.1\n1e3,3,0.9\n007,1,0.5\n",
    "scores.csv": "query,id,score\ncat,NA,0.5\ncat,007,0.9\ncat,1e3,0.5\n",
    "distances.csv": "id,distance\nNA,2\n1e3,3\n007,1\n",
    "dist.csv": "id,dist\nNA,2\n1e3,3\n007,1\n",
    "l2.csv": "query,id,l2_distance\ncat,NA,2\ncat,1e3,3\ncat,007,1\n",
    "ranking.csv": "query,id,ranking\ncat,NA,2\ncat,1e3,3\ncat,007,1\n",
    "negated.csv": "query,id,neg_distance\ncat,NA,-2\ncat,1e3,-3\ncat,007,-1\n",
    "inverse.csv": "query,id,inverse_l2_distance\ncat,NA,0.5\ncat,1e3,0.3\ncat,007,1\n",
    "ranking-scores.csv": "query,id,ranking\ncat,NA,0.5\ncat,1e3,0.1\ncat,007,0.9\n",
    "score-and-ranking.csv": "query,id,score,ranking\ncat,NA,0.5,2\ncat,1e3,0.1,1\ncat,007,0.9,3\n",
    "tagged.txt": "cat Q0 007 1 3 run.png\ncat Q0 NA 2 2 run.png\ncat Q0 1e3 3 1 run.png\n",
    "reindexed.json": json.dumps(
        {"hits": {"hits": [{"_id": id, "_source": {"_id": "old"}} for id in ("007", "NA", "1e3")]}}
    ),
    "wide.csv": "id,cat\nNA,2\nunlisted,\n1e3,1\n007,3\n",
}


@pytest.mark.parametrize("name", SAME)
def test_each_form_gives_the_same_ranking(saved, name):
    assert rankings(saved(name, SAME[name], label="cat")) == {"cat": ["007", "NA", "1e3"]}


def test_equal_scores_in_a_run_go_by_id_descending_as_in_trec_eval(saved):
    run = "q Q0 a 1 1 t\nq Q0 c 2 1 t\nq Q0 b 3 1 t\nq Q0 A 4 2 t\n"
    assert rankings(saved("a.run", run)) == {"q": ["A", "c", "b", "a"]}


def test_a_source_of_distances_ranks_its_lowest_first(saved):
    assert rankings(saved("a.run", "q Q0 a 1 2 t\nq Q0 b 2 1 t\n"), lower_is_better=True) == {"q": ["b", "a"]}


@pytest.mark.parametrize(
    ("column", "order", "advice"),
    [("knn_distance", ["b", "a"], "--lower-is-better s"), ("ranking", ["a", "b"], "--column score=NAME")],
)
def test_a_doubtful_direction_is_reported(saved, notes, column, order, advice):
    assert rankings(saved("a.csv", f"query,id,{column}\nq,a,1\nq,b,2\n")) == {"q": order}
    assert advice in notes[-1]


def test_other_peoples_ids_keep_their_percent_signs(saved):
    assert rankings(saved("a.run", "sea%20lion Q0 a%20b.jpg 1 1 t\n")) == {"sea lion": ["a%20b.jpg"]}


def test_ids_in_a_list_may_hold_spaces_commas_and_hashes(saved):
    ids = ["#1", "x,y", "my photo 2.jpg", "{7}"]
    assert rankings(saved("ids.txt", "\n".join(ids), label="cat")) == {"cat": ids}


def test_a_list_of_file_names_is_no_trec_run(saved):
    ids = ["IMG 2020 05 01 12 30.jpg", "IMG 2020 05 01 12 31.jpg"]
    assert rankings(saved("ids.txt", "\n".join(ids), label="cat")) == {"cat": ids}


def test_a_percent_sign_that_is_no_escape_stays_in_a_label(saved):
    assert rankings(saved("a.run", "100%beef Q0 a 1 1 t\n")) == {"100%beef": ["a"]}


def test_all_hits_take_their_id_from_the_chosen_field(saved):
    def read(*hits):
        return rankings(saved("r.json", json.dumps({"hits": {"hits": hits}}), label="q", columns={"id": "file.name"}))

    nested = {"_id": "x", "_source": {"file": {"name": "a"}}}
    assert read(nested, {"_id": "y", "_source": {}, "fields": {"file.name": ["b"]}}) == {"q": ["a", "b"]}
    with pytest.raises(BadFile, match=r"hit 2: it has no 'file\.name'"):
        read(nested, {"_id": "y", "_source": {}})


def test_a_reply_without_hits_is_an_empty_ranking(saved):
    assert rankings(saved("none.json", '{"hits": {"hits": []}}', label="cat")) == {"cat": []}


def test_a_partial_reply_is_reported(saved, notes):
    rankings(saved("r.json", '{"timed_out": true, "hits": {"hits": [{"_id": "a"}]}}', label="cat"))
    assert notes == ["r.json: the search timed out, so its results are partial"]


def test_one_ranking_is_picked_by_label(saved):
    run = "cat Q0 a 1 1 t\ndog Q0 b 1 1 t\n"
    assert read_one_ranking(saved("a.run", run, label="dog")) == ["b"]
    assert read_one_ranking(saved("ids.txt", "b\na\n")) == ["b", "a"]
    with pytest.raises(BadFile, match="pick one with --label"):
        read_one_ranking(saved("a.run", run))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("ids.txt", "a\nb\n", "--label"),
        ("a.run", "q Q0 a 1 1 t\nq Q0 b\n", "line 2: a TREC run's line is"),
        ("a.run", "sea lion Q0 7 1 0.5 t\n", "line 1: .*%20"),
        ("a.run", "q Q0 my photo.jpg 1 0.5 t\n", "line 1: a TREC run's line is"),
        ("a.run", "q Q0 a 1 1 t\nq Q0 b 2 nan t\n", "line 2: it has no rank or score"),
        ("r.json", '{"error": {"reason": "no such index"}, "status": 404}', "error reply.*no such index"),
        ("reply", '// saved today\n{"hits": {"hits": []}}', "line 1, column 1: not valid JSON"),
        ("r.json", '{"took": 3, "aggregations": {}}', "not a list of records or ids"),
        ("r.json", '{\n"hits": {"hits": [', "line 2, column 19: not valid JSON"),
    ],
)
def test_a_bad_ranking_is_refused_with_the_cause(saved, name, content, message):
    with pytest.raises(BadFile, match=message):
        rankings(saved(name, content))


@pytest.mark.parametrize("name", ["run.trec", "run.trec.gz", "run.json", "run.parquet"])
def test_ranx_samples(samples, opened, name):
    assert rankings(opened(samples / "ranx" / name)) == {"q1": ["d3", "d2", "d1"], "q2": ["d2", "d1"]}


@pytest.mark.parametrize("name", ["search_bank_sample.json", "search_hits_only.json", "search_null_score.json"])
def test_elasticsearch_samples(samples, opened, name):
    path = samples / "elasticsearch" / name
    hits = json.loads(path.read_text())["hits"]["hits"]
    assert rankings(opened(path, label="q")) == {"q": [hit["_id"] for hit in hits]}


@pytest.mark.parametrize(("folder", "field"), [("solr_wgbh", "id"), ("solr_crosscite", "doi")])
def test_solr_samples(samples, opened, folder, field):
    path = samples / folder / "solr_response.json"
    docs = json.loads(path.read_text())["response"]["docs"]
    assert rankings(opened(path, label="q", columns={"id": field})) == {"q": [doc[field] for doc in docs]}


def test_trec_eval_sample_with_extra_fields(samples, opened):
    path = samples / "trec_eval" / "results.trunc"
    assert sum(map(len, rankings(opened(path)).values())) == len(path.read_text().splitlines())
