"""Questions for a collection's owner, and its answers. Neither is logged or stored."""

from __future__ import annotations

from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from refiner import limits
from refiner.events import Id, Name

Limit = Annotated[int, Meta(ge=0, le=limits.PAGE)]
Offset = Annotated[int, Meta(ge=0, le=2**31)]
Order = Literal["refined", "input", "suspect", "informative"]
Answer = TypeVar("Answer")


class Scored(Struct):
    id: str
    score: float


class Verdict(Struct):
    id: str
    label: str
    positive: bool
    by: str | None
    at: int  # milliseconds since 1970, from the event's position


class Said(Struct):
    """One source's word on an item: a score as it was sent, or a place in its ranking (from 1)."""

    source: str
    score: float | None
    place: int | None
    reliability: float | None


class Neighbour(Struct):
    id: str
    views: list[str]
    share: float  # of the item's edge weight
    score: float
    verdict: bool | None


class Explanation(Struct):
    id: str
    label: str
    score: float
    reached: bool
    input_score: float | None  # from the item's own sources alone; None where all are silent
    said: list[Said]
    neighbours: list[Neighbour]
    verdict: Verdict | None


class Suspect(Struct):
    """An input that the refined score contradicts. `doubt` runs from 0 to 1."""

    id: str
    label: str
    input_score: float
    score: float
    doubt: float
    said: list[Said]


class Card(Struct):
    """An item in a listing. Places count from 1."""

    id: str
    score: float
    reached: bool
    input_score: float | None  # None where no source spoke of the item
    place: int
    input_place: int | None
    verdict: Verdict | None
    rival: Verdict | None  # a positive verdict on another label of the exclusive group


class Listing(Struct):
    cards: list[Card]
    total: int  # in this listing, over all pages
    positive: int
    negative: int
    unlabelled: int


class Rows(Struct):
    """A page of a table: `values` is row-major little-endian float64, NaN where silent."""

    ids: list[str]
    labels: list[str]
    values: bytes
    next_offset: int | None


class SourceReport(Struct):
    name: str
    kind: str  # what its numbers look like: probabilities, votes, ranking, …
    reliability: float  # 0: says nothing about the truth; 1: always right
    reason: str
    cells: int = 0
    muted: bool = False
    lower_is_better: bool = False
    labels: dict[str, float] = {}  # reliability per label, where the data allows


class ViewReport(Struct):
    name: str
    dimension: int
    metric: str
    model: str | None
    items: int
    edges: int
    weight: float


class Quality(Struct):
    """Brier scores (lower is better) over recent verdicts, each taken before the verdict was applied."""

    verdicts: int
    input_error: float
    refined_error: float


class Summary(Struct):
    items: int
    without_vector: int
    without_vector_examples: list[str]
    labels: list[str]
    verdicts: int
    method: str
    views: list[ViewReport]
    sources: list[SourceReport]
    quality: Quality | None
    lower_is_better: list[str] = []  # the sources that are set so, whether or not they have spoken


class Question(Struct, Generic[Answer], tag=True, forbid_unknown_fields=True):
    """The type parameter is the type of the answer."""


class Explain(Question[Explanation]):
    id: Id
    label: Name


class Suspects(Question[list[Suspect]]):
    label: Name | None = None
    limit: Limit = 20


class Rerank(Question[list[Scored]]):
    """Refine a one-off ranking (`ids`, best first), or rank all items by examples: ids, or vectors per view."""

    ids: list[Id] = []
    positive: list[Id] = []
    negative: list[Id] = []
    vectors: dict[Name, list[list[float]]] = {}
    limit: Limit = 100


class Predict(Question[dict[str, float]]):
    """Each label's score for an image that is not in the collection."""

    vectors: dict[Name, list[float]]


class Browse(Question[Listing]):
    """A label that does not exist yet lists the items as they are, so that verdicts can start it."""

    label: Name
    order: Order = "refined"
    offset: Offset = 0
    limit: Limit = 60
    hide_labelled: bool = False


class Inputs(Question[Rows]):
    """One source's scores as they were sent (1/place for a ranking), or with no source the plain mean of all."""

    source: Name | None = None
    offset: Offset = 0


class ListVerdicts(Question[list[Verdict]]):
    label: Name | None = None
    by: Name | None = None
    id: Id | None = None


AnyQuestion = Explain | Suspects | Rerank | Predict | Browse | Inputs | ListVerdicts
