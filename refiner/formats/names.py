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
# These count only where no column has one of the role's names above.
_LAST_RESORTS = {
    "label": "predlabel predclass top1 choice classid categoryid labelid",
    "score": "dist distances",
    "rank": "ranking",
}
QUERIES = {"query", "qid", "queryid", "topic", "topicid"}
SETS = {"labels", "tags", "classes"}
NESTS = {"scores", "probabilities", "probs"}  # objects whose fields are labels
_METRICS = "l1 l2 euclidean euclid cosine cos angular manhattan hamming jaccard mahalanobis"
REACHED = "reached:"  # the prefix of the flag columns in an export


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def is_plainly_id(name: str) -> bool:
    return plain(name) in _PLAINLY_ID.split()


def ends_in_id(name: str) -> bool:
    """As `category_id` and `HITId` do, and `orchid` does not."""
    return re.search(r"([\W_]id|.Id|[^A-Z]ID)$", name) is not None


def ends_in_score(name: str) -> bool:
    return plain(name).endswith(("score", "prob", "proba", "probability", "conf", "confidence"))


def is_image_file(text: str) -> bool:
    return re.search(r"\.(jpe?g|png|webp|gif|bmp|tiff?)$", text, re.IGNORECASE) is not None


def is_distance(name: str) -> bool:
    """Only a metric may come first, since another word may turn it round, as in `neg_distance`."""
    found = re.fullmatch(r"(.*)dist(ances?)?", plain(name))
    return found is not None and found[1] in ("", *_METRICS.split())


def is_last_resort(role: str, name: str) -> bool:
    return plain(name) in _LAST_RESORTS[role].split()


def has_role(name: str) -> bool:
    return any(candidates(role, [name], {}) for role in ROLES)


def is_row_number(name: str) -> bool:
    """What pandas, polars and R call the column in which they number the rows."""
    return re.fullmatch(r"index|level_0|row_nr|X(\.\d+)?", name) is not None


def is_unnamed(name: str) -> bool:
    """How pandas and R leave the name of an index column."""
    return re.fullmatch(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__|\.\.\.\d+", name) is not None


def chosen(role: str, names: Sequence[str], choices: Mapping[str, str]) -> int | None:
    """The column that the user chose for a role, if this table has it."""
    wanted = choices.get(role)
    return next((at for at, name in enumerate(names) if wanted and name.casefold() == wanted.casefold()), None)


def candidates(role: str, names: Sequence[str], choices: Mapping[str, str]) -> list[int]:
    """The columns that could have a role, the likeliest first."""
    if (column := chosen(role, names, choices)) is not None:
        return [column]
    taken = {chosen(other, names, choices) for other in choices}
    plains = {at: plain(name) for at, name in enumerate(names) if at not in taken}
    for words in ROLES[role], _LAST_RESORTS.get(role, "").split():
        if found := [at for at, name in plains.items() if name in words]:
            return sorted(found, key=lambda at: words.index(plains[at]))
    # Mechanical Turk puts this before the name of each field that a worker fills.
    return [at for at in plains if role == "label" and names[at].startswith("Answer.")]
