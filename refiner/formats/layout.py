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
    if column is None and is_series(chunk):
        chunk.file.note(f"the first column is taken as the id; --column id={chunk.names[1]} chooses the second")
    if column is None:
        column = next((at for at in free if _is_index(chunk, at) and chunk.content(at) != "fraction"), None)
    if column is not None and not names.is_unnamed(chunk.names[column]):
        chunk.file.note(f"column {chunk.names[column]!r} is taken as the id; --column id=NAME chooses another")
    return column


def is_series(chunk: Chunk) -> bool:
    """How pandas and R save one column of whole numbers: ids after their row numbers, or scores after their ids."""
    return chunk.names in (["", "0"], ["", "x"]) and chunk.content(0) == "whole" and chunk.holds_counts(1)


def other_columns(chunk: Chunk, id: int) -> list[int]:
    """All but the id, and what travels with a table without being data: an index, empty margins, our own flags."""
    margins = {at for at, name in enumerate(chunk.names) if at != id and _is_margin(chunk, at, name, id)}
    if doubtful := [at for at in margins if chunk.names[at] == "X"]:  # R's name for row numbers could be a label's
        chunk.file.note(f"left out {_listed(chunk, doubtful)} as row numbers; rename it if it is data")
    return [at for at in range(len(chunk.names)) if at != id and at not in margins]


def note_unused(chunk: Chunk, columns: list[int]) -> None:
    if columns:
        chunk.file.note(f"left out {_listed(chunk, columns)}")


def is_data(chunk: Chunk, column: int) -> bool:
    """Whether a column holds numbers that are not a second id."""
    content, name = chunk.content(column), chunk.names[column]
    is_id = names.is_plainly_id(name) or _is_second_id(chunk, column)
    return content in _NUMERIC and (content == "fraction" or not is_id)


def note_odd(chunk: Chunk, columns: list[int], role: str) -> None:
    """A `width` beside probabilities or features is seldom one of them, but only the user can know."""
    fractions = sum(chunk.content(at) == "fraction" for at in columns)
    if 2 * fractions >= len(columns) and (odd := [at for at in columns if chunk.holds_counts(at)]):
        advice = f"if they are not, delete {_listed(chunk, odd)}"
        chunk.file.note(f"whole numbers among fractions are taken as {role} too; {advice}")
    elif odd := [at for at in columns if names.ends_in_id(chunk.names[at]) and chunk.holds_counts(at)]:
        chunk.file.note(
            f"numbers named like ids are taken as {role} too; if they are ids, delete {_listed(chunk, odd)}"
        )


def layout_of(chunk: Chunk) -> Layout:
    if len(chunk.names) > 1 and not any(chunk.names):
        raise chunk.error(0, "the table has no header; add one, such as id,cat,dog")
    id = id_column(chunk)
    free = other_columns(chunk, id)
    if nameless := [at for at in free if not chunk.names[at]]:
        raise chunk.file.error(f"column {nameless[0] + 1} has values but no name in the header")
    found = _Candidates.among(chunk, free)
    layout = _wide(chunk, id, found) if _is_wide(chunk, found) else _long(chunk, id, found)
    used = {layout.label, layout.score, layout.rank, layout.by, *layout.wide}
    unused = [at for at in free if at not in used]
    note_unused(chunk, unused)
    note_odd(chunk, layout.wide, "scores")
    return replace(layout, unused=unused)


def _listed(chunk: Chunk, columns: list[int]) -> str:
    listed = ", ".join(repr(chunk.names[at] or at + 1) for at in columns[:10]) + (", …" if len(columns) > 10 else "")
    return f"the {'column' if len(columns) == 1 else 'columns'} {listed}"


def _is_second_id(chunk: Chunk, column: int) -> bool:
    """`album_id` stands out among fractions or votes, but `national_id` among whole percentages may be a label."""
    if not (names.ends_in_id(chunk.names[column]) and chunk.holds_counts(column)):
        return False
    if names.has_role(chunk.names[column]) or any(chunk.content(at) == "fraction" for at in range(len(chunk.names))):
        return True
    id_like = names.ends_in_id, names.is_unnamed, names.is_row_number, lambda name: names.candidates("id", [name], {})
    others = [at for at, name in enumerate(chunk.names) if not any(test(name) for test in id_like)]
    if any(chunk.holds_counts(at) and not names.has_role(chunk.names[at]) for at in others):
        return False
    return any(chunk.content(at) == "whole" or names.has_role(chunk.names[at]) for at in others)


def _is_index(chunk: Chunk, column: int) -> bool:
    name = chunk.names[column]
    return names.is_unnamed(name) and (bool(name) or column == 0)


def _is_margin(chunk: Chunk, column: int, name: str, id: int) -> bool:
    if names.is_unnamed(name):
        return any(chunk.names) and (_is_index(chunk, column) or chunk.content(column) == "empty")
    if names.is_row_number(name) and chunk.content(column) == "whole":
        # Anywhere but right before the id, it may as well be a label or a dimension.
        leads = column < id and all(map(names.is_row_number, chunk.names[column:id]))
        in_place = leads or (name in ("index", "level_0") and column < 2 and len(chunk) > 2)
        return in_place and len(chunk.columns[column].unique()) == len(chunk)
    return name.startswith(names.REACHED)


@dataclass(frozen=True)
class _Candidates:
    """The columns that could have each role. `unknown` are those of numbers whose names suggest none."""

    numeric: list[int]
    labels: list[int]
    worded_labels: list[int]
    scores: list[int]
    ranks: list[int]
    authors: list[int]
    unknown: list[int]

    @classmethod
    def among(cls, chunk: Chunk, columns: list[int]) -> _Candidates:
        numeric = [at for at in columns if is_data(chunk, at)]
        named_labels = [at for at in _having(chunk, "label", columns) if not _is_itself_a_label(chunk, at)]
        labels = [at for at in named_labels if chunk.content(at) != "fraction"]
        # Kaggle's `id,label` holds probabilities.
        scores = _having(chunk, "score", columns) or [at for at in named_labels if at not in labels]
        ranks, authors = _having(chunk, "rank", numeric), _having(chunk, "by", columns)
        if not _was_chosen(chunk, "rank"):  # `ranking` may as well hold scores, or points
            unsure = [at for at in ranks if names.is_last_resort("rank", chunk.names[at])]
            ranks = [at for at in ranks if at not in unsure or (chunk.holds_counts(at) and not scores)]
        known = {*labels, *scores, *ranks, *authors}
        unknown = [at for at in numeric if at not in known and chunk.content(at) != "empty"]
        worded = [at for at in labels if chunk.content(at) not in _NUMERIC]
        return cls(numeric, labels, worded, scores, ranks, authors, unknown)


def _is_itself_a_label(chunk: Chunk, column: int) -> bool:
    """A column `choice` of scores, or of yes and no, names no labels."""
    name = chunk.names[column]
    if _was_chosen(chunk, "label") or not names.is_last_resort("label", name):
        return False
    # Label Studio numbers its annotators, and its choices are labels whatever they say.
    is_export = "annotator" in chunk.names and chunk.content(chunk.names.index("annotator")) == "whole"
    is_vote = names.plain(name) in ("choice", "top1") and _holds_answers(chunk, column) and not is_export
    return is_vote or chunk.content(column) == "fraction"


def _is_wide(chunk: Chunk, found: _Candidates) -> bool:
    if any(_was_chosen(chunk, role) for role in ("label", "score", "rank")):
        return False
    if not found.unknown:
        return bool(found.numeric) and not (found.labels or found.scores or found.ranks)
    if not found.worded_labels:
        # `id,label,score,seconds` is long though its classes are numbers, unless each class has its probabilities.
        fractions = {at for at in found.numeric if chunk.content(at) == "fraction"}
        return not (found.labels and fractions & {*found.scores} and len(fractions & {*found.unknown}) < 2)
    if _names_its_columns(chunk, found):
        return True
    if found.scores or found.ranks:
        return False
    # `pred_score` is the score of `pred_label`, but `p_dog` is not.
    is_sure = names.plain(chunk.names[found.worded_labels[0]]) in names.ROLES["label"]
    return len(found.unknown) > 1 or not (is_sure or names.ends_in_score(chunk.names[found.unknown[0]]))


def _names_its_columns(chunk: Chunk, found: _Candidates) -> bool:
    """As in `id,prediction,confidence,cat,dog`, where the first columns only sum up the others."""
    headings = {chunk.names[at] for at in found.unknown}
    worded = [at for at in found.worded_labels if chunk.content(at) == "text"]
    return any(headings.intersection(chunk.optional_text(at).unique().to_pylist()) for at in worded)


def _long(chunk: Chunk, id: int, found: _Candidates) -> Layout:
    label, score = _only(chunk, "label", found.labels), _only(chunk, "score", found.scores)
    if score is None and not found.ranks and len(found.unknown) == 1:
        score = found.unknown[0]
        chunk.file.note(f"column {chunk.names[score]!r} is taken as the score")
    if label is not None and score is None and not found.ranks and _holds_answers(chunk, label):
        chunk.file.note(
            f"the values in column {chunk.names[label]!r} are taken as names of labels; "
            f"if they say yes or no to one label, pass --column score={chunk.names[label]} --label NAME"
        )
    return Layout(id, [], label, score, rank=next(iter(found.ranks), None), by=next(iter(found.authors), None))


def _holds_answers(chunk: Chunk, column: int) -> bool:
    return chunk.content(column) == "whole" and not chunk.holds_counts(column)


def _wide(chunk: Chunk, id: int, found: _Candidates) -> Layout:
    by = next((at for at in found.authors if at not in found.numeric or _is_surely_author(chunk, at)), None)
    left_out = {by}
    # Beside probabilities, a `label` of whole numbers is a class, not a label's scores.
    if found.worded_labels or (found.labels and any(chunk.content(at) == "fraction" for at in found.unknown)):
        left_out |= {*found.labels, *found.scores}
    columns = [at for at in found.numeric if at not in left_out]
    name, count = Counter(chunk.names[at] for at in columns).most_common(1)[0]
    if count > 1:
        raise chunk.file.error(f"{count} columns are named {name!r}; rename or delete all but one")
    if len(columns) > limits.LABELS:
        raise chunk.file.error(f"it has {len(columns):,} labels, and the limit is {limits.LABELS:,}")
    if len(name := max((chunk.names[at] for at in columns), key=len)) > limits.NAME_LENGTH:
        raise chunk.file.error(f"the label {name[:40]!r}… is over the limit of {limits.NAME_LENGTH} characters")
    return Layout(id, columns, by=by)


def _is_surely_author(chunk: Chunk, column: int) -> bool:
    """A numeric `worker` column may hold the scores of the label "worker"; `worker_id` does not."""
    return _was_chosen(chunk, "by") or names.plain(chunk.names[column]).endswith("id")


def _was_chosen(chunk: Chunk, role: str) -> bool:
    return names.chosen(role, chunk.names, chunk.file.hints.columns) is not None


def _having(chunk: Chunk, role: str, columns: list[int]) -> list[int]:
    allowed = set(columns)
    return [at for at in names.candidates(role, chunk.names, chunk.file.hints.columns) if at in allowed]


def _only(chunk: Chunk, role: str, columns: list[int]) -> int | None:
    if len(columns) > 1:
        first, second = (chunk.names[at] for at in columns[:2])
        raise chunk.file.error(f"both {first!r} and {second!r} could be the {role}; choose with --column {role}=NAME")
    return next(iter(columns), None)
