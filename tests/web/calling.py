"""HTTP calls with plain urllib, and the small collection that the web tests share."""

import json
import urllib.error
import urllib.parse
import urllib.request
from email.message import Message
from typing import NamedTuple

import numpy as np

TOKEN = "correct-horse-battery-staple"
CATS = [f"cat-{number:02}" for number in range(40)]
DOGS = [f"dog-{number:02}" for number in range(40)]
BIRDS = [f"bird-{number:02}" for number in range(40)]
IDS = CATS + DOGS + BIRDS
MISLABELLED = DOGS[0]
HOSTILE = [
    "<img src=x onerror=\"document.title='run'\">",
    "</script><script>document.title='run'</script>",
    "a/b?c=d&e#f %2F+",
    "=1+1",
    "__proto__",
    "007",
    "null",
    " 猫 \u202e\"x,y'\n",
]


class Reply(NamedTuple):
    status: int
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def error(self):
        return self.status, self.json["error"]


def call(url, body=None, headers=None, **query):
    """A body makes it a POST, under urllib's default type, which is that of a form."""
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    address = f"{url}?{urllib.parse.urlencode(query)}" if query else url
    try:
        response = urllib.request.urlopen(urllib.request.Request(address, data, headers or {}), timeout=90)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        return Reply(response.status, response.headers, response.read())


def add_pets(collection):
    """Three clusters, and a classifier that is right about all but one dog, which it takes for a cat."""
    random = np.random.default_rng(0)
    truth = np.repeat(np.eye(3), len(CATS), axis=0)
    collection.add_items(IDS, {"look": truth @ np.eye(3, 8) + random.normal(0, 0.1, (len(IDS), 8))})
    scores = 0.1 + 0.7 * truth[:, :2] + random.uniform(-0.08, 0.08, (len(IDS), 2))
    scores[IDS.index(MISLABELLED)] = 0.9, 0.1
    collection.wait(collection.push_scores("classifier", IDS, ["cat", "dog"], scores), settled=True)
    return collection
