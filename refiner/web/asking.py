"""Routes that the collection's owner answers from its graph."""

from __future__ import annotations

from functools import partial
from typing import Annotated

from litestar import get, post
from litestar.di import NamedDependency, Provide
from litestar.params import JSONBody, QueryParameter
from msgspec import Struct

from refiner import questions
from refiner.client import Collection
from refiner.questions import Answer, Explanation, Listing, Question, Scored, Suspect, Verdict
from refiner.web.inputs import ItemId, Label, Limit, Named, Offset, Only, OnlyItem
from refiner.web.lanes import QUESTIONS

Order = Annotated[
    questions.Order,
    QueryParameter(description="`suspect`: likely wrong inputs. `informative`: verdicts that would teach the most."),
]
Hide = Annotated[bool, QueryParameter(description="Leave out items that have a verdict on the label.")]
Page = NamedDependency[questions.Browse]


class Ranked(Struct):
    items: list[Scored]


class SuspectList(Struct):
    suspects: list[Suspect]


class VerdictList(Struct):
    verdicts: list[Verdict]


class Prediction(Struct):
    scores: dict[str, float]


async def ask(collection: Collection, question: Question[Answer]) -> Answer:
    return await QUESTIONS.run(partial(collection.ask, question))


async def _page(
    label: Label, order: Order = "refined", offset: Offset = 0, limit: Limit = 60, hide_labelled: Hide = False
) -> questions.Browse:
    return questions.Browse(label, order, offset, limit, hide_labelled)


PAGING = {"page": Provide(_page)}


@get("/browse", dependencies=PAGING)
async def browse(current: Named, page: Page) -> Listing:
    """A page of items with their verdicts, and their places in the input and in the refined ranking."""
    return await ask(current, page)


@get("/explain")
async def explain(current: Named, id: ItemId, label: Label) -> Explanation:
    """Why an item has its score: what each source said, its neighbours, and its verdict."""
    return await ask(current, questions.Explain(id, label))


@get("/suspects")
async def suspects(current: Named, label: Only = None, limit: Limit = 20) -> SuspectList:
    """The inputs most likely to be wrong."""
    return SuspectList(await ask(current, questions.Suspects(label, limit)))


@get("/verdicts")
async def verdicts(current: Named, label: Only = None, by: Only = None, id: OnlyItem = None) -> VerdictList:
    """The verdicts that stand, with their authors and times."""
    return VerdictList(await ask(current, questions.ListVerdicts(label, by, id)))


@post("/rerank", status_code=200)
async def rerank(current: Named, data: JSONBody[questions.Rerank]) -> Ranked:
    """Refine a one-off ranking, or rank all items by examples. Nothing is stored."""
    return Ranked(await ask(current, data))


@post("/predict", status_code=200)
async def predict(current: Named, data: JSONBody[questions.Predict]) -> Prediction:
    """Each label's score for a vector that is not in the collection. Nothing is stored."""
    return Prediction(await ask(current, data))


ROUTES = [browse, explain, suspects, verdicts, rerank, predict]
