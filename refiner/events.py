"""The events that producers write, and their form as Redis stream fields."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, get_origin

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType
from numpy.typing import NDArray

from refiner import limits
from refiner.errors import BadEvent

Id = Annotated[str, Meta(min_length=1, max_length=limits.ID_LENGTH)]
Name = Annotated[str, Meta(min_length=1, max_length=limits.NAME_LENGTH)]
Labels = Annotated[list[Name], Meta(max_length=limits.LABELS)]
Matrix = NDArray[np.float32]
Metric = Literal["cosine", "l2", "chi2"]
Method = Literal["auto", "lgc", "tag", "fmbg"]

_VECTORS_FIELD = b"vectors:"


class VettedIds(Sequence[str]):
    """May stand for the `ids` of scores that a file's reader has checked, and spares making a string of each."""

    @abstractmethod
    def json(self) -> bytes: ...


class _Strict(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A misspelt field is an error, since ignoring it would lose what it says."""


class _Event(_Strict, tag_field="type", kw_only=True):
    event_id: Name | None = None


class Items(_Event, tag="items"):
    """Add items, or replace those views of them. An all-zero row means that the item lacks the view."""

    ids: list[Id]
    vectors: dict[Name, Matrix] = {}
    models: dict[Name, Id] = {}  # view → its extractor, so that two models' vectors never mix


class Image(_Event, tag="image"):
    """Add or replace an item from its pixels, which travel in the stream field `image`."""

    id: Id
    image: bytes = b""


class Thumbnail(_Event, tag="thumbnail"):
    """Give the review page a picture of an item that comes as vectors. It travels in the stream field `image`."""

    id: Id
    image: bytes = b""


class Scores(_Event, tag="scores"):
    """Set cells of one source. A null or NaN makes the cell silent."""

    source: Name
    ids: list[Id]
    labels: Labels
    scores: Matrix | UnsetType = UNSET


class Ranking(_Event, tag="ranking"):
    """Replace one source's list for a label, best first."""

    source: Name
    label: Name
    ids: list[Id]


class Verdicts(_Event, tag="verdicts"):
    """Pin items at 1 or 0, or undo that. With `own_only`, other authors' verdicts are left standing."""

    label: Name
    positive: list[Id] = []
    negative: list[Id] = []
    clear: list[Id] = []
    by: Name | None = None
    own_only: bool = False


class Delete(_Event, tag="delete"):
    """Forget items, labels or views, with their evidence and verdicts."""

    ids: list[Id] = []
    labels: Labels = []
    views: list[Name] = []


class Retract(_Event, tag="retract"):
    """Forget what a source said, about all labels or some."""

    source: Name
    labels: Labels | None = None


class SourceOptions(_Strict):
    """`trust` is the prior belief that the source is sound; null leaves it to the data."""

    lower_is_better: bool | UnsetType = UNSET
    trust: Annotated[float, Meta(ge=0, le=1)] | UnsetType | None = UNSET
    muted: bool | UnsetType = UNSET


class ViewOptions(_Strict):
    """`model` names the extractor of the view's vectors."""

    metric: Metric | UnsetType = UNSET
    dimension: Annotated[int, Meta(ge=1, le=limits.DIMENSIONS)] | UnsetType = UNSET
    model: Id | UnsetType = UNSET


class Configure(_Event, tag="configure"):
    """Merge settings into the collection's."""

    exclusive: bool | list[Labels] | UnsetType = UNSET
    sources: Annotated[dict[Name, SourceOptions], Meta(max_length=limits.SOURCES)] = {}
    views: Annotated[dict[Name, ViewOptions], Meta(max_length=limits.VIEWS)] = {}
    method: Method | UnsetType = UNSET
    neighbours: Annotated[int, Meta(ge=1, le=100)] | UnsetType = UNSET
    top: Annotated[int, Meta(ge=1, le=limits.TOP)] | UnsetType = UNSET
    mu: Annotated[float, Meta(ge=0.01, le=100)] | UnsetType | None = UNSET
    eta: Annotated[float, Meta(ge=0, le=100)] | UnsetType | None = UNSET
    r: Annotated[float, Meta(gt=1, le=100)] | UnsetType | None = UNSET


Event = Items | Image | Thumbnail | Scores | Ranking | Verdicts | Delete | Retract | Configure


def decode(fields: Mapping[bytes, bytes]) -> Event:
    """The checked event in a stream entry. Raises BadEvent, and nothing else, for any bad input."""
    if b"json" not in fields:
        raise BadEvent("the entry has no `json` field")
    _check_size(fields)
    try:
        event: Event = _decoder.decode(fields[b"json"])
        for name, value in fields.items():
            if name != b"json":
                _attach(event, name, value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadEvent(str(error)) from None
    _check(event)
    return event


def checked(event: Event) -> Event:
    """An event built in Python, held to the same rules as one from the stream."""
    return decode(encode(event))


def checked_fields(event: Event) -> dict[bytes, bytes]:
    """The event's stream fields. The check is to decode them, as the owner will, but for rows that are vetted."""
    fields = encode(event)
    if isinstance(event, Scores) and isinstance(event.ids, VettedIds):
        _check_size(fields)
        checked(msgspec.structs.replace(event, ids=[], scores=np.empty((0, 0), np.float32)))
    else:
        decode(fields)
    return fields


def encode(event: Event) -> dict[bytes, bytes]:
    """The event's stream fields, with bulk numbers in binary. `decode` makes the remaining checks."""
    if isinstance(event, Items):
        for view, rows in event.vectors.items():
            _check_rows(f"view {view!r}", rows, len(event.ids))
    elif isinstance(event, Scores) and event.scores is not UNSET:
        _check_rows("scores", event.scores, len(event.ids))
    try:
        return _fields(event)
    except (TypeError, ValueError) as error:
        raise BadEvent(str(error)) from None


def schema() -> dict[str, Any]:
    """The JSON Schema of the `json` field."""
    rows = {"type": "array", "items": {"type": "array", "items": {"type": ["number", "null"]}}}
    return msgspec.json.schema(Event, schema_hook=lambda _: rows)


def _fields(event: Event) -> dict[bytes, bytes]:
    binary: dict[bytes, bytes] = {}
    match event:
        case Items():
            binary = {_VECTORS_FIELD + view.encode(): _pack(rows) for view, rows in event.vectors.items()}
            event = msgspec.structs.replace(event, vectors={})
        case Scores() if event.scores is not UNSET:
            binary = {b"scores": _pack(event.scores)}
            ids = msgspec.Raw(event.ids.json()) if isinstance(event.ids, VettedIds) else event.ids
            event = msgspec.structs.replace(event, ids=ids, scores=UNSET)
        case Image() | Thumbnail():
            binary = {b"image": event.image}
            event = msgspec.structs.replace(event, image=b"")
    return {b"json": msgspec.json.encode(event), **binary}


def _pack(rows: Matrix) -> bytes:
    with np.errstate(over="ignore"):  # what float32 cannot hold becomes infinite, and is refused by name
        return np.asarray(rows, "<f4").tobytes()


def _matrix_from_json(kind: Any, value: Any) -> Matrix:
    if (get_origin(kind) or kind) is not np.ndarray:
        raise NotImplementedError
    rows = msgspec.convert(value, list[list[float | None]])
    if len(set(map(len, rows))) > 1:
        raise ValueError("rows differ in length")
    with np.errstate(over="ignore"):
        return np.array(rows, np.float32, ndmin=2) if rows else np.empty((0, 0), np.float32)


_decoder = msgspec.json.Decoder(Event, dec_hook=_matrix_from_json)


def _attach(event: Event, name: bytes, value: bytes) -> None:
    if isinstance(event, Items) and name.startswith(_VECTORS_FIELD):
        view = msgspec.convert(name.removeprefix(_VECTORS_FIELD).decode(), Name)
        if view in event.vectors:
            raise BadEvent(f"view {view!r} is given both in JSON and in binary")
        event.vectors[view] = _unpack(f"vectors:{view}", value, len(event.ids))
    elif isinstance(event, Scores) and name == b"scores":
        if event.scores is not UNSET:
            raise BadEvent("scores are given both in JSON and in binary")
        event.scores = _unpack("scores", value, len(event.ids))
    elif isinstance(event, Image | Thumbnail) and name == b"image":
        event.image = value
    else:
        raise BadEvent(f"the stream field {name[:80]!r} does not belong to this type of event")


def _unpack(field: str, value: bytes, rows: int) -> Matrix:
    width = len(value) // (4 * rows) if rows else 0
    if len(value) != 4 * rows * width:
        raise BadEvent(f"`{field}` has {len(value)} bytes, which is not a row of float32 for each of {rows} ids")
    return np.frombuffer(value, "<f4").reshape(rows, width)


def _check_size(fields: Mapping[bytes, bytes]) -> None:
    if len(fields[b"json"]) > limits.JSON_BYTES:
        raise BadEvent(f"`json` is over the limit of {limits.JSON_BYTES >> 20} MiB; split it, or send binary fields")
    if sum(map(len, fields.values())) > limits.EVENT_BYTES:
        raise BadEvent(f"the event is over the limit of {limits.EVENT_BYTES >> 20} MiB; split it")


def _check(event: Event) -> None:
    match event:
        case Items():
            for view, rows in event.vectors.items():
                _check_vectors(view, rows, event.ids)
        case Scores():
            _check_scores(event)
        case Image() | Thumbnail() if not 0 < len(event.image) <= limits.IMAGE_BYTES:
            raise BadEvent(f"the stream field `image` must hold the image, in at most {limits.IMAGE_BYTES >> 20} MiB")
        case Verdicts():
            if twice := _repeated([*set(event.positive), *set(event.negative), *set(event.clear)]):
                raise BadEvent(f"id {twice!r} is in more than one of positive, negative and clear")
        case Configure(exclusive=list(groups)):
            if twice := _repeated([label for group in groups for label in group]):
                raise BadEvent(f"label {twice!r} appears twice in the exclusive groups")


def _check_vectors(view: str, rows: Matrix, ids: list[str]) -> None:
    _check_rows(f"view {view!r}", rows, len(ids))
    if ids and not 0 < rows.shape[1] <= limits.DIMENSIONS:
        raise BadEvent(f"view {view!r} has {rows.shape[1]} dimensions; the limit is 1 to {limits.DIMENSIONS}")
    if not (finite := np.isfinite(rows)).all():
        raise BadEvent(f"the vector of {ids[finite.all(axis=1).argmin()]!r} in view {view!r} is not finite")


def _check_scores(event: Scores) -> None:
    if event.scores is UNSET:
        raise BadEvent("`scores` is missing")
    _check_rows("scores", event.scores, len(event.ids))
    if event.ids and event.scores.shape[1] != len(event.labels):
        raise BadEvent(f"scores has {event.scores.shape[1]} columns for {len(event.labels)} labels")
    if twice := _repeated(event.labels):
        raise BadEvent(f"label {twice!r} appears twice")
    if (infinite := np.isinf(event.scores)).any():
        raise BadEvent(f"a score of {event.ids[infinite.any(axis=1).argmax()]!r} is infinite or too large for float32")


def _check_rows(what: str, rows: Matrix, count: int) -> None:
    if np.ndim(rows) != 2 or len(rows) != count:
        raise BadEvent(f"{what} needs a row for each of {count} ids, but has shape {np.shape(rows)}")


def _repeated(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
