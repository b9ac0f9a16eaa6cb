"""The HTTP API on a running service."""

import base64
import csv
import io
import subprocess
import sys

import pytest
from PIL import Image

from refiner import limits
from tests.support.processes import until
from tests.web.calling import CATS, DOGS, HOSTILE, IDS, MISLABELLED, call


def ids_of(items):
    return [item["id"] for item in items]


def test_an_event_creates_the_collection_and_shows_after_its_position(service, collection, api):
    sent = api("events", {"type": "ranking", "source": "web", "label": "cat", "ids": ["b", "a"]})
    assert (sent.status, list(sent.json)) == (200, ["position"])
    assert ids_of(api("ranking", label="cat", after=sent.json["position"]).json["items"]) == ["b", "a"]
    items = api("ranking", label="cat", after=sent.json["position"], settled="true").json["items"]
    assert items == [{"id": item.id, "score": item.score} for item in collection.top("cat")]
    assert collection.name in call(f"{service.http}/v1/collections").json["collections"]


def test_pages_go_on_past_the_sorted_set(pets, api):
    after = pets.configure(top=10)
    pages = [api("ranking", label="cat", limit=25, offset=at, after=after, settled="true") for at in range(0, 150, 25)]
    items = [item for page in pages for item in page.json["items"]]
    assert sorted(ids_of(items)) == sorted(IDS)
    assert items == sorted(items, key=lambda item: -item["score"])


def test_ids_and_labels_may_hold_any_characters(api):
    for text in HOSTILE:
        after = api("events", {"type": "verdicts", "label": text, "positive": [text], "by": text}).json["position"]
        assert api("ranking", label=text, limit=1, after=after).json["items"] == [{"id": text, "score": 1}]
        assert api("scores", id=text).json["scores"][text] == 1
        assert api("explain", id=text, label=text).json["verdict"]["by"] == text
        assert ids_of(api("verdicts", by=text).json["verdicts"]) == [text]
        assert ids_of(api("verdicts", id=text).json["verdicts"]) == [text]


def test_scores_are_the_clients(pets, api):
    table = pets.scores([DOGS[1], CATS[0]])
    items = api("scores", {"ids": table.ids}).json["items"]
    assert [list(item["scores"].values()) for item in items] == table.scores.tolist()
    assert api("scores", id=CATS[0]).json == items[1]


def test_a_score_that_no_evidence_reaches_is_flagged(pets, api):
    after = pets.push_verdicts("rare", positive=["without a vector"])
    assert api("scores", id=CATS[0], after=after).json["unreached"] == ["rare"]


def test_status_sources_and_history_describe_the_collection(pets, api):
    status = api("status").json
    assert (status["items"], status["backlog"], status["summary"]["labels"]) == (len(IDS), 0, ["cat", "dog"])
    assert [source["name"] for source in api("sources").json["sources"]] == ["classifier"]
    until(lambda: any("classifier" in reading["reliability"] for reading in api("history").json["history"]))


def test_the_owner_answers_questions(pets, api):
    why = api("explain", id=CATS[0], label="cat").json
    assert [said["source"] for said in why["said"]] == ["classifier"]
    assert why["neighbours"] and set(ids_of(why["neighbours"])) <= set(CATS)
    assert ids_of(api("suspects", label="cat", limit=1).json["suspects"]) == [MISLABELLED]
    assert ids_of(api("browse", label="cat", order="input", limit=1).json["cards"]) == [MISLABELLED]
    assert set(ids_of(api("rerank", {"positive": DOGS[1:3], "limit": 10}).json["items"])) <= set(DOGS)
    predicted = api("predict", {"vectors": {"look": [0, 1, 0, 0, 0, 0, 0, 0]}}).json["scores"]
    assert predicted["dog"] > predicted["cat"]


def test_one_request_sends_a_verdict_and_gives_the_page_that_shows_it(pets, api):
    def click():  # a busy machine may outlast the route's patience
        answer = api("browse", {"type": "verdicts", "label": "cat", "positive": [DOGS[0]]}, label="cat").json
        return answer["listing"] and answer

    answer = until(click)
    assert answer["position"] == pets.end()
    assert (answer["listing"]["cards"][0]["id"], answer["listing"]["positive"]) == (DOGS[0], 1)
    assert api("browse", {"type": "verdicts"}, label="cat").status == 400


def test_exports_hold_every_item_and_escape_formulas(pets, api):
    after = pets.push_verdicts("cat", positive=["=1+1"], by="ann")

    def rows(route, **query):
        return list(csv.reader(io.StringIO(api(route, after=after, **query).body.decode())))

    header, *refined = rows("export")
    assert (header, sorted(row[0] for row in refined)) == (["id", "cat", "dog"], sorted([*IDS, "'=1+1"]))
    assert [MISLABELLED, "0.9", "0.1"] in rows("export", source="classifier")
    assert rows("verdicts.csv")[1:] == [["'=1+1", "cat", "1", "ann"]]


def test_an_uploaded_image_becomes_an_item_with_a_thumbnail(collection, api):
    collection.configure(views={"texture": {"model": "cdf97"}})
    Image.effect_noise((64, 48), 50).save(file := io.BytesIO(), "PNG")
    after = api("images", file.getvalue(), id="a/b.png").json["position"]
    picture = api("thumbnail", id="a/b.png", after=after, settled="true", timeout=80)
    assert (picture.headers["Content-Type"], Image.open(io.BytesIO(picture.body)).size) == ("image/jpeg", (64, 48))
    assert api("status").json["summary"]["views"][0]["items"] == 1
    inline = f"data:image/jpeg;base64,{base64.b64encode(picture.body).decode()}"
    assert api("thumbnails", {"ids": ["other", "a/b.png"]}).json["thumbnails"] == [None, inline]


def test_waiting_for_a_rejected_event_says_why(pets, api):
    after = api("events", {"type": "items", "ids": ["flat"], "vectors": {"look": [[1, 2]]}}).json["position"]
    status, error = api("ranking", label="cat", after=after).error
    [rejected] = api("rejected").json["rejected"]
    assert (status, error) == (422, f"the event at {after} was rejected: {rejected['reason']}")
    assert "dimension" in rejected["reason"] and "flat" in rejected["event"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "truncated"),
        (b"\xff", "malformed"),
        (b"[" * 100_000, "object"),
        ({"type": "rankng"}, "rankng"),
        ({"type": "verdicts", "label": "cat", "postive": ["a"]}, "postive"),
        ({"type": "verdicts", "label": "cat", "positive": ["a"], "negative": ["a"]}, "'a'"),
    ],
    ids=["cut short", "binary", "deep", "type", "field", "contradiction"],
)
def test_a_malformed_event_is_refused_and_creates_nothing(service, collection, api, body, cause):
    status, error = api("events", body).error
    assert status == 400 and cause in error
    assert collection.name not in service.client.collections()


def test_a_bad_request_names_its_fault(service, pets, api):
    elsewhere = f"{service.http}/v1/collections"
    for reply, status, cause in [
        (api("ranking"), 400, "label"),
        (api("ranking", label="cat", limit=limits.PAGE + 1), 400, "limit"),
        (api("ranking", label="cat", after="soon"), 400, "after"),
        (api("ranking", label="cat", after="99999999999999-0"), 400, "ends at"),
        (api("ranking", label="cat", timeout="nan"), 400, "timeout"),
        (api("verdicts", by="x" * 300), 400, "by"),
        (api("rerank", {"positive": "cat-00"}), 400, "positive"),
        (api("rerank", b"{"), 400, "truncated"),
        (api("rerank", b'{"ids": ["\xff"]}'), 400, "UTF-8"),
        (api("rerank", b"[" * 100_000), 400, "nested"),
        (api("rerank", b""), 400, "body"),
        (api("images", b"", id="empty"), 400, "image"),
        (api("images", b"--x\r\n", headers={"Content-Type": "multipart/form-data; boundary=x"}, id="a"), 400, "form"),
        (api("images", b"pixels", id="caf\xe9".encode("latin-1")), 400, "UTF-8"),
        (api("scores", {"idz": []}), 400, "idz"),
        (api("export", format="xls"), 400, "csv, tsv, jsonl, parquet, trec"),
        (api("browse", label="cat", order="best"), 400, "refined, input, suspect, informative"),
        (api("ranking", label="cow"), 404, "'cow'"),
        (api("scores", id="nobody"), 404, "'nobody'"),
        (api("thumbnail", id="nobody"), 404, "'nobody'"),
        (api("export", source="nobody"), 404, "'nobody'"),
        (api("rankings"), 404, "/openapi.json"),
        (api("ranking", b"{}"), 405, "does not take POST"),
        (call(f"{elsewhere}/absent/ranking", label="cat"), 404, "'absent'"),
        (call(f"{elsewhere}/absent/browse", label="cat"), 404, "'absent'"),
        (call(f"{elsewhere}/absent/history"), 404, "'absent'"),
        (call(f"{elsewhere}/absent/thumbnails", {"ids": ["a"]}), 404, "no collection 'absent'"),
        (call(f"{elsewhere}/absent/thumbnail", id="a"), 404, "no collection 'absent'"),
        (call(f"{elsewhere}/a:b/status"), 400, "name"),
    ]:
        assert reply.status == status and cause in reply.json["error"], reply


def test_a_body_past_its_limit_is_refused_without_being_read(api):
    announced = api("events", b"", headers={"Content-Length": str(1 << 40)})
    assert announced.error == (413, "the body is over the limit of 64 MiB; split it")


def test_a_client_that_sends_all_of_a_huge_body_still_sees_the_refusal(api):
    assert api("rerank", bytes(17 << 20)).status == 413
    assert api("rerank", iter([bytes(1 << 20)] * 30)).status == 413  # chunked, so its length is not announced


def test_the_web_process_does_not_import_the_engine():
    program = "import sys, refiner.web.server; assert not {'faiss', 'numba', 'torch'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
