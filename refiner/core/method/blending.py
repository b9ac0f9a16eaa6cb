"""How far to trust an item's own evidence against its context.

Context is made of the sources' word on other items. It cancels their noise, but repeats their blind spots and adds
those of the vectors. Where its errors are independent of theirs, both count in full; otherwise one has to yield.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.hearing import Hearing
from refiner.core.method.odds import column_means, cosine
from refiner.core.method.overlap import KINDRED, Block, correlations, doubt
from refiner.core.method.probe import Space
from refiner.core.method.scales import LISTS, Kind
from refiner.core.method.testimony import DENSE

_MIDDLING = 0.19  # the doubt at which own evidence and an equally sure context count the same: one error in eight
_STEEPNESS = 4.0  # half that doubt leaves the context its least weight, and twice leaves own evidence its least
_LEAST = 0.1  # neither is ever ignored
_ON_HARD_ITEMS = 0.6  # what is left of a vote's worth where the context is unsure
_LEAST_LIST = 0.25  # being listed still counts when the order does not
_SHARPEST_ORDER = 8.0  # in a group, a blunt order lets far places in the rivals' lists disturb it
_LEAST_IN_GROUP = 0.3  # the context's weight beside that sharper order
_MEANINGFUL = 0.35  # how well vectors foretell a sound order, as a share of how well they foretell membership


@dataclass(frozen=True)
class Blend:
    own: float = 1.0
    context: float = 1.0  # where the item's sources speak; elsewhere it counts in full
    probe: float = 1.0  # within the context


def blend(hearing: Hearing, context: Floats, spoken: Floats, truth: Floats, space: Space) -> Blend:
    """`spoken` is 1 in the cells that have both own evidence and a context."""
    found, joined = _for_kind(hearing, context, spoken, truth, space), int(space.placed.sum())
    # Until there are more items than neighbours, each is every other's neighbour and the graph says nothing.
    size = float(np.clip(joined / (hearing.options.neighbours + 1) - 1, 1e-3, 1))
    return Blend(found.own**size, found.context * size, found.probe)


def news(hearing: Hearing, context: Floats, spoken: Floats, truth: Floats) -> float:
    """How much a verdict against the sources says about the item's neighbours, from 0 to 1.

    A chance slip says nothing of them. An error that they share does, as does any word where the sources only guess.
    """
    if hearing.only(Kind.RANKING):  # a list's wrong members may cluster unseen
        return 1.0
    guessing = min(one.doubt for one in hearing.testimonies) ** _STEEPNESS
    return min(max(_shared_errors(hearing, context, spoken, truth) / KINDRED, guessing), 1)


def _shared_errors(hearing: Hearing, context: Floats, spoken: Floats, truth: Floats) -> float:
    """The correlation between the errors of own evidence and of the context."""
    places = np.arange(context.size).reshape(context.shape)
    witnesses: list[Block] = [(places, hearing.evidence(), spoken), (places, context, spoken)]
    return float(correlations(hearing.link, witnesses, truth)[0][0, 1])


def _ranks_everything(hearing: Hearing) -> bool:
    """Whether a group's lists are long enough to be an answer in themselves, which the context could spoil."""
    lone = len(hearing.testimonies) == 1 and hearing.shares @ hearing.heard[:, 0] > DENSE
    return bool(lone) or any(one.dense for one in hearing.testimonies)


def _for_kind(hearing: Hearing, context: Floats, spoken: Floats, truth: Floats, space: Space) -> Blend:
    link, own = hearing.link, hearing.evidence()
    if hearing.only(Kind.RANKING) and (not link.exclusive or _ranks_everything(hearing)):
        return _for_rankings(hearing, own, context, spoken, space)
    shared = _shared_errors(hearing, context, spoken, truth)
    own_doubt, context_doubt = (
        doubt(link.chances(hearing.neutral + one), spoken, hearing.rates) for one in (own, context)
    )
    if hearing.only(Kind.VOTES, *LISTS):
        return _for_votes(shared, float(hearing.voices.sum() / np.count_nonzero(hearing.voices)), context_doubt)
    return _for_scores(
        shared, own_doubt, min(hearing.testimonies, key=lambda one: one.doubt).stated_doubt, context_doubt
    )


def _for_scores(shared: float, own: float, stated: float, context: float) -> Blend:
    """A source that is nearly always sure has little noise to cancel. The arguments after the first are doubts.

    The probe can copy a classifier that works on the same vectors, so it counts only as far as the errors differ.
    """
    noise = min(own, max(stated, own - context))  # a confident source is believed, unless the context is far surer
    if own < stated < np.inf:  # a hesitant one is flattered by agreeing with what was made from its own word
        noise *= (stated / own) ** ((1 - shared) * min(own / context, 1) ** 2)
    ratio = ((noise / _MIDDLING) ** _STEEPNESS * min(noise / context, 1)) ** min(shared / KINDRED, 1)
    ratio = float(np.clip(ratio, _LEAST, 1 / _LEAST))
    return Blend(min(1 / ratio, 1), min(ratio, 1), 1 - shared)


def _for_votes(shared: float, voices: float, context: float) -> Blend:
    """Bare votes tie, so the context always has its full say.

    Agreement measures voters on the clear items, but context matters on the hard ones. There they do worse and, if
    their errors follow the vectors, they err together.
    """
    weight = _ON_HARD_ITEMS * voices ** -min(shared / KINDRED, 1)
    return Blend(own=float(weight ** min(2 * (1 - context), 1)))


def _for_rankings(hearing: Hearing, own: Floats, context: Floats, listed: Floats, space: Space) -> Blend:
    """A list's wrong members may cluster as tightly as its right ones, which no context can tell.

    So the context only breaks ties in an order that the vectors bear out. If they tell members from other items but
    make nothing of the order, then the order is noise, and the context takes over.
    """

    def within(values: Floats) -> Floats:
        return np.asarray((values - column_means(values, listed)) * listed)

    order, around = within(own), within(context)
    foretold = within(space.regress(order)[1])
    borne_out = cosine(order, foretold) - 2 / np.sqrt(listed.sum())  # less what chance alone could give
    insight = 1 - doubt(hearing.link.chances(hearing.neutral + context), np.ones_like(listed), hearing.rates)
    meaning = max(borne_out / np.sqrt(insight + 1e-9), 1e-3)
    say = min(_LEAST * max(_MEANINGFUL / meaning, 1) ** _STEEPNESS, (insight / _LEAST) ** 2)  # in spreads of the order
    ratio = float(np.clip(say * order.std() / max(around.std(), 1e-9), _LEAST**2, 1 / _LEAST_LIST))
    if hearing.link.exclusive:
        return Blend(min(1 / ratio, _SHARPEST_ORDER), float(np.clip(ratio, _LEAST_IN_GROUP, 1)))
    return Blend(min(1 / ratio, 1), min(ratio, 1))
