"""The default method's model of one exclusive group, or of all the independent labels.

    score = base rate + a·own evidence + b·(neighbours + probe) + corrections from verdicts

The context's weight b is 1 where the item's sources are silent, and a is 1 where it has no vector.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from refiner.core.arrays import Bools, Floats, Ints
from refiner.core.method.keyed import Keyed
from refiner.core.method.odds import Link, without_ties
from refiner.core.method.probe import Probe
from refiner.core.method.witness import Panel, widened
from refiner.core.model import Batch
from refiner.core.options import Options

ALPHA = 0.85
UNKNOWN_RATE = 0.1  # of an independent label
UNKNOWN_GAIN = 100.0  # about what the field of a verdict or two calls for
LOUDEST_VERDICT = 4.0  # how many other items' evidence a verdict outweighs while verdicts are scarce
_RULED_OUT = 30.0  # log-odds that a negative verdict takes from its label, and so gives to the rivals
_TRACE = np.float32(1e-20)  # a seed that only marks that there is evidence
STRAY = 0.2  # the share of an item's neighbours that are of other classes for no reason


@dataclass
class Spread:
    """How beliefs enter the graph, and how the neighbours' beliefs come out as a feature."""

    link: Link
    rates: Floats
    gains: Floats  # of an independent label: one over the spread of its field
    loudness: float = LOUDEST_VERDICT

    def seeds(self, beliefs: Floats, heard: Bools, verdicts: Ints) -> Floats:
        """Beliefs less the base rate, so that silence is zero. A verdict counts the more, the more it surprises."""
        seeds = np.where(heard, beliefs - self.rates, 0)
        if verdicts.any():
            seeds += self.loudness * (self.link.pinned(beliefs, verdicts) - beliefs)
        return seeds

    def feature(self, around: Floats) -> Floats:
        """Like a logarithm, but rising everywhere, and 0 where the neighbours know nothing."""
        if not self.link.exclusive:
            return np.arcsinh(around * self.gains)
        gain = np.float32(len(self.rates) / STRAY)
        return np.asarray(np.arcsinh((around + self.rates) * gain) - np.arcsinh(self.rates * gain))


@dataclass
class Refinement:
    panel: Panel
    spread: Spread
    neighbour_slopes: Floats
    context_bias: Floats
    bias: Floats
    heard_bias: Floats
    own_weight: float = 1.0
    context_weight: float = 0.3
    probe: Probe = field(default_factory=lambda: Probe({}, 0))  # of the context, then of the verdicts' corrections
    guesses: Keyed = field(default_factory=Keyed.empty)  # seeds for items of a group that no source speaks of

    @classmethod
    def unfitted(cls, link: Link, options: Options, labels: int) -> Refinement:
        rates = np.full(labels, unknown_rate(link, labels), np.float32)
        ones = np.ones(labels, np.float32)
        panel, spread = Panel.unfitted(link, options, rates, np.inf), Spread(link, rates, UNKNOWN_GAIN * ones)
        return cls(panel, spread, ones, 0 * ones, 0 * ones, 0 * ones, probe=Probe({}, 2 * labels))

    @property
    def channels(self) -> int:
        """A group has one more than its labels, for the amount of evidence."""
        return len(self.bias) + self.panel.link.exclusive

    def local(self, batch: Batch) -> tuple[Floats, Floats]:
        link, labels = self.panel.link, len(self.bias)
        neutral = link.scores(self.spread.rates)
        evidence, spoken = self.panel.evidence(batch)
        heard = link.bearing(spoken)
        seeds = self.spread.seeds(self.panel.beliefs(batch, link.chances(neutral + evidence)), heard, batch.verdicts)
        if link.exclusive:
            seeds += self._guessed(batch, heard)
            heard = heard | link.bearing(batch.verdicts != 0)
            seeds = np.concatenate([seeds, heard], axis=1)
        probed, placed = self.probe.apply(batch.vectors, len(evidence))
        if not placed.all():  # such an item has no neighbours to tell, and must not hear the rounding of its own seed
            seeds = np.where(placed, seeds, np.sign(seeds) * _TRACE)
        context = (
            self._gate(heard) * (probed[:, :labels] + self.context_bias) + probed[:, labels:] + heard * self.heard_bias
        )
        own = neutral + np.where(placed, self.own_weight * evidence + context + self.bias, evidence)
        return seeds, own - np.float32(_RULED_OUT) * (batch.verdicts < 0) if link.exclusive else own

    def readout(self, seeds: Floats, own: Floats, field: Floats) -> tuple[Floats, Bools]:
        link, labels = self.panel.link, len(self.bias)
        around = neighbours(seeds[:, :labels], field[:, :labels])
        marks = slice(labels, None) if link.exclusive else slice(None)
        heard = seeds[:, marks] != 0
        scores = own + self._gate(heard) * self.neighbour_slopes * self.spread.feature(around)
        return without_ties(link.log_odds(scores)), np.broadcast_to(heard | (field[:, marks] != 0), own.shape)

    def own_log_odds(self, batch: Batch) -> Floats:
        link = self.panel.link
        evidence, spoken = self.panel.evidence(batch)
        log_odds = without_ties(link.log_odds(link.scores(self.spread.rates) + evidence))
        return np.where(link.bearing(spoken), log_odds, np.float32(np.nan))

    def widened(self, places: Ints, labels: int, rate: float) -> Refinement:
        """For that many labels, its own being at these places and the others having this base rate."""

        def wider(values: Floats, fill: float = 0) -> Floats:
            return widened(values, places, labels, fill)

        def by_halves(outputs: Floats) -> Floats:
            return np.concatenate([wider(half) for half in np.split(outputs, 2, axis=-1)], axis=-1)

        rates, references = wider(self.spread.rates, rate), wider(self.panel.references, np.log(rate / (1 - rate)))
        witnesses = {key: [one.widened(places, labels) for one in eras] for key, eras in self.panel.witnesses.items()}
        maps = {view: (by_halves(weights), by_halves(offset)) for view, (weights, offset) in self.probe.maps.items()}
        return replace(
            self,
            panel=replace(self.panel, references=references, witnesses=witnesses),
            spread=replace(
                self.spread,
                rates=rates / rates.sum() if self.panel.link.exclusive else rates,
                gains=wider(self.spread.gains, UNKNOWN_GAIN),
            ),
            neighbour_slopes=wider(self.neighbour_slopes, 1),
            context_bias=wider(self.context_bias),
            heard_bias=wider(self.heard_bias),
            bias=wider(self.bias),
            probe=Probe(maps, 2 * labels),
            guesses=Keyed(self.guesses.keys, wider(self.guesses.values)) if self.guesses else self.guesses,
        )

    def _guessed(self, batch: Batch, heard: Bools) -> Floats | float:
        """A guess stands until a source speaks of the item or a verdict contradicts it."""
        if not self.guesses:
            return 0.0
        guesses = np.zeros(batch.verdicts.shape, np.float32)
        self.guesses.fill(guesses, batch.keys, ~(heard | self.panel.link.bearing(batch.verdicts > 0))[:, 0])
        return np.asarray(guesses * (batch.verdicts == 0))

    def _gate(self, heard: Bools) -> Floats:
        return np.where(heard, np.float32(self.context_weight), np.float32(1))


def unknown_rate(link: Link, labels: int) -> float:
    return 1 / labels if link.exclusive else UNKNOWN_RATE


def neighbours(seeds: Floats, field: Floats) -> Floats:
    """PF: the neighbours' mean of the field."""
    return (field - (1 - ALPHA) * seeds) / ALPHA
