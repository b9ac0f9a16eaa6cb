"""The Python client: send events, wait for them, and read what is published. It imports no FAISS."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
import redis
from numpy.typing import ArrayLike

from refiner import events, questions
from refiner.delivery import Delivery
from refiner.errors import BadEvent, BadQuestion
from refiner.events import Event
from refiner.questions import Answer, Question, Scored
from refiner.settings import Settings, default_data_dir
from refiner.store import (
    asking,
    health,
    images,
    metrics,
    placement,
    rejections,
    scores,
    sessions,
    status,
)
from refiner.store.connection import call, connect, explain, explained
from refiner.store.keys import Keys
from refiner.store.metrics import Metrics, Reading
from refiner.store.rejections import Rejection
from refiner.store.status import Status
from refiner.table import ScoreTable


class Client:
    """A connection to the service's Redis, safe to share between threads.

    With no `url`, it is REFINER_REDIS_URL, or else the private Redis that `refiner serve` keeps in `data_dir`.
    `timeout` is the default for how long a call waits: under back-pressure, for a mark, or for an answer.
    """

    def __init__(self, url: str | None = None, data_dir: str | Path | None = None, timeout: float = 60) -> None:
        url = url or os.environ.get("REFINER_REDIS_URL")
        self.redis = connect(Settings(redis_url=url, data_dir=str(data_dir or default_data_dir())).url)
        self.timeout = timeout

    def collections(self) -> list[str]:
        with explained(self.redis):
            return status.names(self.redis)

    def collection(self, name: str) -> Collection:
        """The collection need not exist yet: its first event creates it."""
        return Collection(self, name)

    def memory(self) -> health.Memory:
        with explained(self.redis):
            return health.memory(self.redis)

    def durability(self) -> health.Durability:
        with explained(self.redis):
            return health.durability(self.redis)

    def workers(self) -> list[str]:
        """The workers that are warm and can own collections."""
        with explained(self.redis):
            return sessions.live(self.redis)

    def extractors(self) -> set[str] | None:
        """The extractors that embedders have offered, or None if no embedder has run yet."""
        with explained(self.redis):
            return images.offered(self.redis)

    def close(self) -> None:
        self.redis.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Collection:
    """Each method that sends gives the position of its last event, for `wait`."""

    def __init__(self, client: Client, name: str) -> None:
        self.name = name
        self.keys = Keys(name)
        self.redis = client.redis
        self._delivery = Delivery(self.redis, self.keys, client.timeout)

    def send(self, event: Event, timeout: float | None = None) -> str:
        """Append one event, whole. It is checked first, and given an `event_id` so that retrying is safe."""
        return self._delivery.send(event, timeout)

    def send_all(self, many: Iterable[Event], timeout: float | None = None) -> str:
        """Append events in order, cutting large arrays into several. `wait` then answers for all of them."""
        return self._delivery.send_all(many, timeout)

    def add_items(self, ids: Iterable[str], vectors: Mapping[str, ArrayLike]) -> str:
        """`vectors` maps each view to a row per id."""
        return self.send_all([events.Items(_texts(ids), {view: _matrix(rows) for view, rows in vectors.items()})])

    def add_image(self, id: str, image: bytes) -> str:
        return self.send(events.Image(id, image))

    def add_thumbnail(self, id: str, image: bytes) -> str:
        """A picture for the review page, for an item that comes as vectors. Workers make it small."""
        return self.send(events.Thumbnail(id, image))

    def push_scores(self, source: str, ids: Iterable[str], labels: Iterable[str], scores: ArrayLike) -> str:
        """`scores` has a row per id and a column per label; NaN is silent."""
        return self.send_all([events.Scores(source, _texts(ids), _texts(labels), _matrix(scores))])

    def push_ranking(self, source: str, label: str, ids: Iterable[str]) -> str:
        return self.send(events.Ranking(source, label, _texts(ids)))

    def push_verdicts(
        self,
        label: str,
        positive: Iterable[str] = (),
        negative: Iterable[str] = (),
        clear: Iterable[str] = (),
        by: str | None = None,
    ) -> str:
        return self.send(events.Verdicts(label, _texts(positive), _texts(negative), _texts(clear), by))

    def delete(self, ids: Iterable[str] = (), labels: Iterable[str] = (), views: Iterable[str] = ()) -> str:
        return self.send(events.Delete(_texts(ids), _texts(labels), _texts(views)))

    def retract(self, source: str, labels: Iterable[str] | None = None) -> str:
        return self.send(events.Retract(source, None if labels is None else _texts(labels)))

    def configure(self, **settings: Any) -> str:
        """For example `configure(exclusive=True, sources={"distance": {"lower_is_better": True}})`."""
        try:
            return self.send(msgspec.convert(settings, events.Configure))
        except msgspec.ValidationError as error:
            raise BadEvent(str(error)) from None

    def wait(self, position: str, settled: bool = False, timeout: float | None = None) -> None:
        """Block until the event shows in the scores, or until they have settled. Raises BadEvent if it was rejected."""
        self._delivery.wait(position, "settled" if settled else "position", timeout)

    def end(self) -> str:
        """The position of the last event that anyone has sent."""
        with explained(self.redis):
            return status.end(self.redis, self.keys)

    def top(self, label: str, limit: int = 100, offset: int = 0) -> list[Scored]:
        """The label's best items. Reading past its sorted set works, but takes a pass over the packed scores."""
        if not (0 <= limit < 2**62 and 0 <= offset < 2**62):
            raise BadQuestion("`limit` and `offset` must be counts, from 0")
        try:
            return scores.top(self.redis, self.keys, label, int(limit), int(offset))
        except redis.RedisError as error:
            raise explain(self.redis, error) from error

    def scores(self, ids: Iterable[str]) -> ScoreTable:
        with explained(self.redis):
            return scores.of(self.redis, self.keys, _texts(ids))

    def pages(self) -> Iterator[ScoreTable]:
        """All the scores, some thousands of items at a time."""
        with explained(self.redis):
            yield from scores.pages(self.redis, self.keys)

    def status(self) -> Status:
        with explained(self.redis):
            return status.read(self.redis, self.keys)

    def metrics(self) -> Metrics:
        with explained(self.redis):
            return metrics.read(self.redis, self.keys)

    def history(self) -> list[Reading]:
        """Each source's reliability over time, oldest first."""
        with explained(self.redis):
            return metrics.history(self.redis, self.keys)

    def rejected(self, limit: int = 100) -> list[Rejection]:
        """The latest bad events, newest first."""
        with explained(self.redis):
            status.require(self.redis, self.keys)
            return rejections.newest(self.redis, self.keys, limit)

    def resend(self, rejection: Rejection) -> str:
        """Send a rejected event again, and take it off the list."""
        if rejection.truncated:
            raise BadEvent("it was too large to keep")
        event = events.decode(rejection.fields)
        if isinstance(event, events.Image | events.Thumbnail):
            event.event_id = None  # it counted as seen from when it began to wait
        position = self.send(event)
        with explained(self.redis):
            rejections.remove(self.redis, self.keys, rejection)
        return position

    def clear_lost(self) -> None:
        """Clear the report that Redis lost events, once they have been sent again."""
        with explained(self.redis):
            status.require(self.redis, self.keys)
            self.redis.hdel(self.keys.status, "lost")

    def drop(self) -> None:
        """Delete the collection for good."""
        with explained(self.redis):
            placement.drop(self.redis, self.keys)

    def thumbnail(self, id: str) -> bytes | None:
        return self.thumbnails([id])[0]

    def thumbnails(self, ids: Sequence[str]) -> list[bytes | None]:
        with explained(self.redis):
            return call(self.redis, "HMGET", self.keys.thumbnails, *ids) if ids else []

    def ask(self, question: Question[Answer], timeout: float | None = None) -> Answer:
        """Put a question to the worker that owns the collection."""
        return self._delivery.persist(lambda deadline: asking.ask(self.redis, self.keys, question, deadline), timeout)

    def sources(self) -> list[questions.SourceReport]:
        summary = self.status().summary
        return summary.sources if summary else []

    def explain(self, id: str, label: str) -> questions.Explanation:
        return self.ask(questions.Explain(id, label))

    def suspects(self, label: str | None = None, limit: int = 20) -> list[questions.Suspect]:
        return self.ask(questions.Suspects(label, limit))

    def rerank(
        self,
        ids: Iterable[str] = (),
        positive: Iterable[str] = (),
        negative: Iterable[str] = (),
        vectors: Mapping[str, ArrayLike] | None = None,
        limit: int = 100,
    ) -> list[Scored]:
        """Refine a one-off ranking, or rank all items by examples. Nothing is stored."""
        examples = {view: np.atleast_2d(rows).tolist() for view, rows in (vectors or {}).items()}
        return self.ask(questions.Rerank(_texts(ids), _texts(positive), _texts(negative), examples, limit))

    def predict(self, vectors: Mapping[str, ArrayLike]) -> dict[str, float]:
        """Each label's score for an image that is not in the collection."""
        return self.ask(questions.Predict({view: np.ravel(row).tolist() for view, row in vectors.items()}))


def _texts(values: Iterable[str]) -> list[str]:
    if isinstance(values, str):
        raise BadEvent(f"expected a list of texts, but got the single text {values[:80]!r}")
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _matrix(rows: ArrayLike) -> events.Matrix:
    try:
        with np.errstate(over="ignore"):
            return np.asarray(rows, np.float32)
    except (TypeError, ValueError) as error:
        raise BadEvent(f"expected rows of numbers: {error}") from None
