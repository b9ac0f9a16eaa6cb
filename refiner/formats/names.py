"""What people call the columns. Case, spaces and punctuation in a name do not count."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

# Nobody names a label like this, so such a column is never taken for scores.
_PLAINLY_ID = "id imageid imgid itemid docid docno photoid fileid taskid filename imagename imagepath filepath imageurl"

# Within a role, an earlier name wins.
_NAMES = {
    "id": f"{_PLAINLY_ID} ids image img item file path photo picture doc document task name url key",
    "label": "label labelname class classname category tag concept query qid queryid topic topicid "
    "predictedlabel predictedclass prediction predicted pred variable labels tags classes",
    "score": "score scores verdict relevance rel relevant probability prob proba confidence conf similarity "
    "logit value vote p distance",
    "rank": "rank position place",
    "by": "by source worker workerid annotator annotatorid rater raterid author user userid",
}
ROLES = {role: words.split() for role, words in _NAMES.items()}
QUERIES = {"query", "qid", "queryid", "topic", "topicid"}
SETS = {"labels", "tags", "classes"}
REACHED = "reached:"  # the prefix of the flag columns in an export


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def is_plainly_id(name: str) -> bool:
    return plain(name) in _PLAINLY_ID.split()


def is_unnamed(name: str) -> bool:
    """How pandas and R leave the name of an index column."""
    return re.fullmatch(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__", name) is not None


def chosen(role: str, names: Sequence[str], choices: Mapping[str, str]) -> int | None:
    """The column that the user chose for a role, if this table has it."""
    wanted = choices.get(role)
    return next((at for at, name in enumerate(names) if wanted and name.casefold() == wanted.casefold()), None)


def candidates(role: str, names: Sequence[str], choices: Mapping[str, str]) -> list[int]:
    """The columns that could have a role, the likeliest first."""
    if (column := chosen(role, names, choices)) is not None:
        return [column]
    plains = [plain(name) for name in names]
    found = [at for at, name in enumerate(plains) if name in ROLES[role]]
    return sorted(found, key=lambda at: ROLES[role].index(plains[at]))
