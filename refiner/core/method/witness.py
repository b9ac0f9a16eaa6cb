"""One source, over one stretch of the stream, as evidence about the labels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.method.odds import Independent, Link, row_sums
from refiner.core.method.scales import Scale, assumed
from refiner.core.model import Batch, Opinions
from refiner.core.options import Options

Era = tuple[float, float]  # event serials, from and up to
ALWAYS: Era = (-np.inf, np.inf)
_ABSTENTION = 0.01  # the ballot of an item's chances, which decides where no voter spoke
_STRANGER = 0.3  # the weight of a source that has not been fitted, beside others that have


@dataclass(frozen=True)
class Witness:
    """Its evidence for a label is slope·claim + bias."""

    scale: Scale
    slopes: Floats
    bias: Floats
    meanings: Ints  # for each label, the one that the source means by it
    era: Era = ALWAYS
    say: float = 0.0  # the weight of its ballot, where the panel votes

    @classmethod
    def plain(cls, scale: Scale, labels: int, slope: float, era: Era = ALWAYS) -> Witness:
        return cls(scale, np.full(labels, slope, np.float32), np.zeros(labels, np.float32), np.arange(labels), era)

    def widened(self, places: Ints, labels: int) -> Witness:
        """For that many labels, its own being at these places."""
        meanings = np.arange(labels)
        meanings[places] = places[self.meanings]
        slopes, bias = widened(self.slopes, places, labels, self.slopes.mean()), widened(self.bias, places, labels, 0)
        return replace(self, slopes=slopes, bias=bias, meanings=meanings)


@dataclass
class Panel:
    """All the witnesses on some labels."""

    link: Link
    options: Options
    references: Floats  # the log-odds against which each label's claims are read
    items: float  # in the collection
    witnesses: dict[tuple[str, bool], list[Witness]]  # by source, and whether for its rankings

    @classmethod
    def unfitted(cls, link: Link, options: Options, rates: Floats, items: float) -> Panel:
        return cls(link, options, Independent().scores(rates), items, {})

    def evidence(self, batch: Batch) -> tuple[Floats, Bools]:
        """The sum of the weighted log-likelihood ratios, and where any source spoke."""
        total, spoken = np.zeros(batch.verdicts.shape, np.float32), np.zeros(batch.verdicts.shape, bool)
        for witness, said in self._heard(batch):
            columns, claims = self.claims(witness, said)
            heard, cells = ~np.isnan(claims), block(said.rows, columns, total.shape)
            total[cells] += np.where(heard, claims * witness.slopes[columns] + witness.bias[columns], 0)
            spoken[cells] |= heard
        return total, spoken

    def beliefs(self, batch: Batch, chances: Floats) -> Floats:
        """What the items tell their neighbours: their chances, or where the panel votes, its ballots.

        Kindred classifiers hedge towards the same wrong labels, and no mean over neighbours cancels that.
        """
        if not any(witness.say for eras in self.witnesses.values() for witness in eras):
            return chances
        ballots = _ABSTENTION * chances
        for witness, said in self._heard(batch):
            columns, claims = self.claims(witness, said)
            stated = np.sign(witness.slopes.mean()) * claims + self.references[columns]
            favourites = np.nan_to_num(stated, nan=-np.inf).argmax(axis=1)
            ballots[said.rows, columns[favourites]] += witness.say * (
                stated[np.arange(len(stated)), favourites] > -np.inf
            )
        return np.asarray(ballots / row_sums(ballots))

    def claims(self, witness: Witness, said: Opinions) -> tuple[Ints, Floats]:
        columns = witness.meanings[said.columns]
        return columns, witness.scale.claims(said, self.references[columns], self.link.exclusive, self.items)

    def _heard(self, batch: Batch) -> Iterator[tuple[Witness, Opinions]]:
        for said in batch.opinions:
            for witness in self.witnesses.get(key(said)) or [self._stranger(said)]:
                yield witness, during(said, witness.era)

    def _stranger(self, said: Opinions) -> Witness:
        settings = self.options.source(said.source)
        slope = credit(settings.trust) * (_STRANGER if self.witnesses else 1)
        return Witness.plain(assumed(said, settings.lower_is_better), len(self.references), slope)


def key(said: Opinions) -> tuple[str, bool]:
    return said.source, said.lengths is not None


def credit(trust: float | None) -> float:
    """A stated trust as a factor: even odds is what a source gets anyway."""
    return 1.0 if trust is None else 2 * trust


def during(said: Opinions, era: Era) -> Opinions:
    if era == ALWAYS:
        return said
    inside = (said.serials >= era[0]) & (said.serials < era[1])
    return replace(said, rows=said.rows[inside], values=said.values[inside], serials=said.serials[inside])


def block(rows: Ints, columns: Ints, shape: tuple[int, ...]) -> Any:
    """An index of those cells, which copies no more than it must. The rows are ascending."""
    if len(columns) == shape[1] and (columns[1:] > columns[:-1]).all():
        return slice(None) if len(rows) == shape[0] else rows
    return rows[:, None], columns


def widened(values: Floats, places: Ints | slice, labels: int, fill: float) -> Floats:
    """With the last axis spread over these places among that many labels."""
    wider = np.full((*values.shape[:-1], labels), fill, np.float32)
    wider[..., places] = values
    return wider
