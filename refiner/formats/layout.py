"""Which column is which, decided from a table's first chunk."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from refiner import limits
from refiner.formats import names
from refiner.formats.chunk import Chunk

_NUMERIC = ("whole", "fraction", "empty")


@dataclass(frozen=True)
class Layout:
    """A wide table has a column per label. Any other has a row per cell, and may lack its label or its score."""

    id: int
    wide: list[int]
    label: int | None = None
    score: int | None = None
    rank: int | None = None
    by: int | None = None
    unused: Sequence[int] = ()


def id_column(chunk: Chunk) -> int:
    if (column := find_id_column(chunk)) is None:
        listed = ", ".join(map(repr, chunk.names[:10]))
        raise chunk.file.error(f"no column is named like an id ({listed}); name it with --column id=NAME")
    return column


def find_id_column(chunk: Chunk) -> int | None:
    """The column named like an id, else the first that holds text, else pandas' index."""
    named = names.candidates("id", chunk.names, chunk.file.hints.columns)
    if named and (len(named) == 1 or names.is_plainly_id(chunk.names[named[0]])):
        return named[0]
    roles = {at for role in ("label", "by") for at in names.candidates(role, chunk.names, chunk.file.hints.columns)}
    free = [at for at in named or range(len(chunk.names)) if at not in roles]
    column = next((at for at in free if chunk.content(at) == "text"), None)
    if column is None:
        column = next((at for at in free if _is_index(chunk, at) and chunk.content(at) != "fraction"), None)
    if column is not None and not names.is_unnamed(chunk.names[column]):
        chunk.file.note(f"column {chunk.names[column]!r} is taken as the id; --column id=NAME chooses another")
    return column


def other_columns(chunk: Chunk, id: int) -> list[int]:
    """All but the id, and what travels with a table without being data: an index, empty margins, our own flags."""
    return [at for at, name in enumerate(chunk.names) if at != id and not _is_margin(chunk, at, name)]


def note_unused(chunk: Chunk, columns: list[int]) -> None:
    if columns:
        listed = ", ".join(repr(chunk.names[at]) for at in columns[:10]) + (", …" if len(columns) > 10 else "")
        chunk.file.note(f"left out the {'column' if len(columns) == 1 else 'columns'} {listed}")


def is_data(chunk: Chunk, column: int) -> bool:
    """Whether a column holds numbers that are not a second id."""
    content = chunk.content(column)
    return content in _NUMERIC and (content == "fraction" or not names.is_plainly_id(chunk.names[column]))


def layout_of(chunk: Chunk) -> Layout:
    if len(chunk.names) > 1 and not any(chunk.names):
        raise chunk.error(0, "the table has no header; add one, such as id,cat,dog, or pass --column id=NAME")
    id = id_column(chunk)
    free = other_columns(chunk, id)
    if nameless := [at for at in free if not chunk.names[at]]:
        raise chunk.file.error(f"column {nameless[0] + 1} has values but no name in the header")
    numeric = [at for at in free if is_data(chunk, at)]
    layout = _long(chunk, id, free, numeric) or _wide(chunk, id, free, numeric)
    used = {layout.label, layout.score, layout.rank, layout.by, *layout.wide}
    unused = [at for at in free if at not in used]
    note_unused(chunk, unused)
    return replace(layout, unused=unused)


def _is_index(chunk: Chunk, column: int) -> bool:
    name = chunk.names[column]
    return names.is_unnamed(name) and (bool(name) or column == 0)


def _is_margin(chunk: Chunk, column: int, name: str) -> bool:
    if names.is_unnamed(name):
        return any(chunk.names) and (_is_index(chunk, column) or chunk.content(column) == "empty")
    if name in ("index", "level_0") and column < 2 and chunk.content(column) == "whole":
        return len(chunk.columns[column].unique()) == len(chunk) > 2
    return name.startswith(names.REACHED)


def _long(chunk: Chunk, id: int, free: list[int], numeric: list[int]) -> Layout | None:
    """None where the numbers are in columns of unknown names, which makes those names labels."""
    choices = chunk.file.hints.columns
    labels = [at for at in _having(chunk, "label", free) if chunk.content(at) != "fraction"]
    scores = _having(chunk, "score", free) or [at for at in _having(chunk, "label", numeric) if at not in labels]
    ranks, authors = _having(chunk, "rank", numeric), _having(chunk, "by", free)
    unknown = [at for at in numeric if at not in {*labels, *scores, *ranks, *authors} and chunk.content(at) != "empty"]
    names_labels = any(at not in numeric for at in labels)
    if names_labels and len(unknown) == 1 and not scores and not ranks:
        scores = [unknown.pop()]
        chunk.file.note(f"column {chunk.names[scores[0]]!r} is taken as the score")
    was_told = any(names.chosen(role, chunk.names, choices) is not None for role in ("label", "score", "rank"))
    if unknown and not was_told and not (names_labels and (scores or ranks)):
        return None
    if not (labels or scores or ranks) and numeric:
        return None
    label, score = _only(chunk, "label", labels), _only(chunk, "score", scores)
    return Layout(id, [], label, score, rank=next(iter(ranks), None), by=next(iter(authors), None))


def _wide(chunk: Chunk, id: int, free: list[int], numeric: list[int]) -> Layout:
    authors = _having(chunk, "by", free)
    by = next((at for at in authors if at not in numeric or _is_surely_author(chunk, at)), None)
    columns = [at for at in numeric if at != by]
    name, count = Counter(chunk.names[at] for at in columns).most_common(1)[0]
    if count > 1:
        raise chunk.file.error(f"{count} columns are named {name!r}; rename or delete all but one")
    if len(columns) > limits.LABELS:
        raise chunk.file.error(f"it has {len(columns):,} labels, and the limit is {limits.LABELS:,}")
    return Layout(id, columns, by=by)


def _is_surely_author(chunk: Chunk, column: int) -> bool:
    """A numeric `worker` column may hold the scores of the label "worker"; `worker_id` does not."""
    was_told = names.chosen("by", chunk.names, chunk.file.hints.columns) == column
    return was_told or names.plain(chunk.names[column]).endswith("id")


def _having(chunk: Chunk, role: str, columns: list[int]) -> list[int]:
    allowed = set(columns)
    return [at for at in names.candidates(role, chunk.names, chunk.file.hints.columns) if at in allowed]


def _only(chunk: Chunk, role: str, columns: list[int]) -> int | None:
    if len(columns) > 1:
        first, second = (chunk.names[at] for at in columns[:2])
        raise chunk.file.error(f"both {first!r} and {second!r} could be the {role}; choose with --column {role}=NAME")
    return next(iter(columns), None)
