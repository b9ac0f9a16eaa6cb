"""The orders in which a label's items can be reviewed."""

from __future__ import annotations

from heapq import nlargest
from itertools import islice

import numpy as np

from refiner.core.arrays import Floats, Ints, as_rows
from refiner.core.contents import Contents
from refiner.core.method.teaching import SHORTLIST, syllabus, worths
from refiner.questions import Browse, Order
from refiner.table import probabilities

SLIGHT = 0.01  # a doubt that is not worth anyone's look


def page(contents: Contents, question: Browse, rows: Ints, refined: Floats, given: Floats) -> tuple[Ints, int]:
    """The places among `rows` of the page's items, and the length of the whole queue."""
    teaching, judged = question.order == "informative", contents.verdicts.by_label.get(question.label, {})
    priority = _priority(question.order, refined, given)
    if question.hide_labelled or teaching:
        priority[np.searchsorted(rows, as_rows(judged))] = -np.inf
    total = int(np.count_nonzero(priority > -np.inf))
    stop = min(question.offset + question.limit, total)
    queue = best(priority, max(stop, min(SHORTLIST, total)) if teaching else stop)
    if teaching and question.offset < min(stop, SHORTLIST):
        shortlist = queue[:SHORTLIST].copy()
        latest = as_rows(nlargest(SHORTLIST, judged, key=lambda row: (judged[row].at, row)))
        views = contents.graph.vectors(np.append(rows[shortlist], latest)).values()
        first = shortlist[list(islice(syllabus(priority[shortlist], views, len(latest)), stop))]
        queue[: len(first)] = first
    return queue[question.offset : stop], total


def doubt(given: Floats, refined: Floats) -> Floats:
    """How far the refined score has moved against the side of a half that the input took."""
    return np.nan_to_num(np.sign(given) * (probabilities(given) - probabilities(refined))).clip(0)


def best(values: Floats, count: int) -> Ints:
    """The places of the largest values, largest first. Ties keep their order, so that pages do not overlap."""
    if not 0 < count < len(values):
        return np.argsort(-values, kind="stable")[:count]
    least = np.partition(values, -count)[-count]
    above, level = np.flatnonzero(values > least), np.flatnonzero(values == least)
    return np.append(above[np.argsort(-values[above], kind="stable")], level[: count - len(above)])


def places(values: Floats, chosen: Ints) -> list[int]:
    """From 1, largest first; tied values share a place."""
    wanted = values[chosen]
    ahead = values[values > np.nanmin(wanted, initial=np.inf)]
    found: list[int] = (len(ahead) + 1 - np.searchsorted(np.sort(ahead), wanted, "right")).tolist()
    return found


def _priority(order: Order, refined: Floats, given: Floats) -> Floats:
    """Larger comes first, and −∞ is left out."""
    match order:
        case "refined":
            return refined.copy()
        case "input":
            return np.nan_to_num(given, nan=-1e30)
        case "suspect":
            doubts = doubt(given, refined)
            return np.where(doubts > SLIGHT, doubts, -np.inf)
        case "informative":
            return worths(refined)
