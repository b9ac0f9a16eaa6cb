"""All the sources' testimonies on one part of a sample's labels."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from refiner.core.arrays import Bools, Floats
from refiner.core.method.eras import scale_eras
from refiner.core.method.odds import Link
from refiner.core.method.overlap import COPY
from refiner.core.method.picking import looks_picked
from refiner.core.method.rates import evened, pooled_rates, stated_rates
from refiner.core.method.refinement import LOUDEST_VERDICT, Spread
from refiner.core.method.scales import STATING, UNBENT, Kind, as_hits, recognise
from refiner.core.method.testimony import Testimony
from refiner.core.method.verdicts import are_corrections, reads_backwards
from refiner.core.method.witness import Era, Panel, Witness, credit, during, key
from refiner.core.model import Batch, Opinions
from refiner.core.options import Options

_MISSED = 0.2  # the share of a label's items that a source of hits is presumed to miss


class Hearing:
    def __init__(self, link: Link, batch: Batch, weights: Floats, options: Options) -> None:
        self.link, self.batch, self.options, self.weights = link, batch, options, weights
        self.verdicts, self.shape = batch.verdicts, batch.verdicts.shape
        self.shares = (weights / weights.sum()).astype(np.float32)
        even = np.full(self.shape[1], 1 / self.shape[1] if link.exclusive else 0.5, np.float32)
        self._panel = self._even = Panel.unfitted(link, options, even, float(weights.sum()))
        self._stated: dict[Testimony, Floats] = {}
        opinions = [_spoken(said) for said in sorted(batch.opinions, key=key)]
        self.verbatim = len(opinions) == 1 and not batch.degrees.any()  # nothing can improve on its order
        self.testimonies = [self.hear(said, era) for said in opinions if len(said.rows) for era in scale_eras(said)]
        self.rates = self.stated_rates()
        self._panel = Panel.unfitted(link, options, self.rates, self._even.items)
        self.testimonies = [self.retold(one, one.witness) for one in self.testimonies]
        self.voices = np.zeros(self.shape, np.float32)
        for one in self.testimonies:
            self.voices[one.cells] += one.spoken
        for one in self.testimonies:
            one.weight = float(one.counts.sum() / np.vdot(one.spoken, self.voices[one.cells]))
            if len(self.testimonies) > 1:
                one.hush()
        self.heard, self.judged = link.bearing(self.voices > 0), link.bearing(self.verdicts != 0)
        self.known = self.heard | (link.bearing(self.verdicts > 0) if link.exclusive else self.judged)
        self._loudness = min(max(float(self.shares @ self.judged.mean(axis=1)), 1e-9) ** -0.5, LOUDEST_VERDICT)
        # The verdicts by which to grade: corrections alone would make any source look hopeless.
        self.marks = self.verdicts * (
            not are_corrections(link, self._mean_chances(stated=True), self.heard, self.verdicts)
        )

    @property
    def neutral(self) -> Floats:
        return self.link.scores(self.rates)

    def hear(self, said: Opinions, era: Era) -> Testimony:
        settings, part = self.options.source(said.source), _spoken(during(said, era))
        scale = recognise(part, settings.lower_is_better)
        scale = as_hits(scale, part) if looks_picked(part, self.batch.vectors, self.shares) else scale
        scale = replace(scale, bend=UNBENT, smoothing=0.0) if self.verbatim else scale
        witness = Witness.plain(scale, self.shape[1], credit(settings.trust), era)
        one = Testimony(witness, part, self._panel, self.shares)
        if reads_backwards(one, self.verdicts[one.cells], self.batch.vectors):
            return self.retold(one, replace(witness, slopes=-witness.slopes))
        return one

    def retold(self, one: Testimony, witness: Witness) -> Testimony:
        """The same words, read another way."""
        return Testimony(witness, one.said, self._panel, self.shares)

    def stated_rates(self) -> Floats:
        """From the sources at their word, each by its weight. One that reads backwards or says nothing has no say."""
        stated, support = np.zeros((len(self.testimonies), self.shape[1]), np.float32), []
        for row, one in zip(stated, self.testimonies, strict=True):
            if one not in self._stated:
                self._stated[one] = stated_rates(Testimony(one.witness, one.said, self._even, self.shares), len(row))
            row[:] = self._stated[one]
            say = np.clip(one.slope * one.size, 0, 1) ** 2 if one.doubt < 1 else 1
            support.append(len(one.shares) * one.weight * say * (one.witness.slopes[0] > 0))
        rates = pooled_rates(self.link, stated, np.array(support, np.float32), self.verdicts)
        least = min((one.doubt for one in self.testimonies), default=1)
        return evened(rates, least) if self.link.exclusive and least < 1 else rates

    def evidence(self) -> Floats:
        total = np.zeros(self.shape, np.float32)
        for one in self.testimonies:
            total[one.cells] += one.weight * one.evidence()
        return total

    @cached_property
    def picked(self) -> Bools:
        """The independent labels of which all sources send only their hits."""
        picking, others = np.zeros((2, self.shape[1]), bool)
        for one in self.testimonies:
            (picking if one.picks else others)[one.columns] = True
        return np.asarray(picking & ~others & (not self.link.exclusive))

    @cached_property
    def misses(self) -> Floats:
        """What it says against an item that no source picked it. Without this, no context could be too sure."""
        return np.asarray(np.float32(np.log(_MISSED)) * (self.picked & ~self.heard))

    def only(self, *kinds: Kind) -> bool:
        """Whether nearly all that was said is of these kinds."""
        said = sum(one.weight * one.counts.sum() * (0.1 if one.kind in kinds else -0.9) for one in self.testimonies)
        return bool(said > 0)

    def temper_verdicts(self, news: float) -> None:
        """Those on items that sources spoke of stay louder than a source only as far as they are news."""
        overruling = np.count_nonzero(self.heard & self.judged) / np.count_nonzero(self.judged)
        self._loudness **= float(1 - (1 - news) * overruling)

    def spread(self) -> Spread:
        return Spread(self.link, self.rates, np.ones_like(self.rates), self._loudness)

    def seeds(self) -> Floats:
        beliefs = self.panel().beliefs(self.batch, self.link.chances(self.neutral + self.evidence()))
        return self.spread().seeds(beliefs, self.heard, self.verdicts)

    def first_impression(self) -> Floats:
        """Seeds from the plain mean of the sources' chances, which no one source can dominate."""
        return self.spread().seeds(self._mean_chances(), self.heard, self.verdicts)

    def panel(self) -> Panel:
        witnesses: dict[tuple[str, bool], list[Witness]] = {}
        kindred = [one for one in self.testimonies if one.kind in STATING and any(k < COPY for k in one.kin.values())]
        voting = self.link.exclusive and 2 * sum(one.weight for one in kindred) > sum(
            one.weight for one in self.testimonies
        )
        for one in self.testimonies:
            witnesses.setdefault(key(one.said), []).append(one.settled(voting))
        return replace(self._panel, witnesses=witnesses)

    def _mean_chances(self, stated: bool = False) -> Floats:
        chances = np.tile(self.rates, (self.shape[0], 1))
        for one in self.testimonies:
            said = one.stated_chances(self.rates) if stated else one.chances(self.rates)
            chances[one.cells] += one.weight * (said - self.rates[one.columns])
        return chances.clip(1e-6, 1)


def _spoken(said: Opinions) -> Opinions:
    """Without the rows and columns that are silent throughout."""
    spoken = ~np.isnan(said.values)
    if spoken.size and spoken.all():
        return said
    rows, columns = spoken.any(axis=1), spoken.any(axis=0)
    lengths = None if said.lengths is None else said.lengths[columns]
    values = said.values[rows][:, columns]
    return Opinions(said.source, said.rows[rows], said.columns[columns], values, lengths, said.serials[rows])
