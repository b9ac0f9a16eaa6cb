"""What a source's numbers look like, and what they claim if taken at their word."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.odds import Independent, row_sums
from refiner.core.model import Opinions

VOTE = 1.4  # the log-odds of a bare yes or no: right four times in five
_LISTED = 0.5  # the log-odds of the middle of a short list
_PER_PLACE = 0.7  # log-odds lost as the place grows by a factor of e
_PER_DEVIATION = 1.5  # log-odds per standard deviation, for scores with no scale of their own
UNBENT = 1e6
_STRAY_SHARE, _MOST_STRAYS = 50, 10  # one value in so many, and so many in all, may lie off the scale
_BALLOTS = ((0, 0), (0, 1), (-1, 1), (0, 100))  # the values of no and yes
_PILED = 0.25  # of the values
_SMOOTHING_LEFT = 0.01  # so that the least value is not read as impossible
_THRESHOLD = 0.05  # probabilities that never fall below this were cut off there
_TAIL = 0.005  # of the values at either end, which may be wild
_NARROW = 0.1  # scores in [0, 1] that keep this far from both ends are similarities


class Kind(StrEnum):
    PROBABILITIES = "probabilities"
    PERCENTAGES = "percentages"
    LOGITS = "logits"
    SIMILARITIES = "similarities"
    DISTANCES = "distances"
    VOTES = "votes"
    POSITIVES = "positive-only list"
    RANKING = "ranking"


STATING = (Kind.PROBABILITIES, Kind.PERCENTAGES, Kind.LOGITS)  # these state their own certainty
LISTS = (Kind.POSITIVES, Kind.RANKING)


@dataclass(frozen=True)
class Scale:
    """Values are read as (value − origin) / unit."""

    kind: Kind
    origin: float = 0.0
    unit: float = 1.0
    floor: float = 1e-7  # what a probability of exactly 0 stands for
    ceiling: float = 1e-7  # the same for 1 − p
    span: tuple[float, float] = (-1e30, 1e30)  # of the logits, short of those that stand for exactly 0 or 1
    shares: bool = False  # each row is a distribution over the labels
    picked: bool = False  # it sends only its hits
    smoothing: float = 0.0  # the share that every label is given, whatever the item
    bend: float = 6.0  # beyond these log-odds a claim grows only logarithmically: no source is that well calibrated

    def claims(self, said: Opinions, neutral: Floats, exclusive: bool, items: float) -> Floats:
        """Log-likelihood ratios, NaN where silent, against the `neutral` log-odds of the columns' base rates."""
        values = said.values
        if said.lengths is not None:
            lengths = np.maximum(said.lengths, 1).astype(np.float32)
            selective = 1 - lengths / np.maximum(lengths, np.float32(items))
            lift = selective * np.maximum(_LISTED - neutral, VOTE)
            lift = np.maximum(lift, (selective > 0) * np.float32(1.1 * _PER_PLACE))  # even the last leads the unlisted
            return np.asarray(lift + _PER_PLACE * (np.log(lengths / values) - 1))
        return np.asarray(self.bend * np.arcsinh(self._unbent(self.read(values), neutral, exclusive) / self.bend))

    def chances(self, said: Opinions) -> Floats:
        """At face value, from 0 to 1, NaN where silent."""
        if self.kind in (Kind.PROBABILITIES, Kind.PERCENTAGES, Kind.VOTES, Kind.POSITIVES):
            return np.clip(self.read(said.values), 0, 1)
        claims = replace(self, bend=UNBENT).claims(said, np.zeros(len(said.columns), np.float32), False, np.inf)
        return Independent().chances(claims)

    def read(self, values: Floats) -> Floats:
        if (self.origin, self.unit) == (0, 1):
            return values
        return np.asarray(np.clip((values.astype(np.float64) - self.origin) / self.unit, -1e30, 1e30), np.float32)

    def _unbent(self, values: Floats, neutral: Floats, exclusive: bool) -> Floats:
        if self.kind in (Kind.SIMILARITIES, Kind.DISTANCES):
            return _PER_DEVIATION * values
        if self.kind is Kind.LOGITS:
            values = values - 0.9 * (np.minimum(values - self.span[0], 0) + np.maximum(values - self.span[1], 0))
            return np.asarray(values - neutral)
        inside = np.clip(values, 0, 1)
        beyond = np.arcsinh(values - inside)  # keeps the order of values that have left the scale since the last fit
        if self.kind in (Kind.VOTES, Kind.POSITIVES):
            yes = np.maximum(-neutral, 0) + VOTE
            if exclusive and self.kind is Kind.VOTES:  # the same for every label, and the rivals' noes say the rest
                yes = np.log(np.float32(max(len(neutral) - 1, 1)))
            return np.asarray(inside * (yes + VOTE) - VOTE + beyond)
        if self.shares and exclusive:
            log_rates = -np.logaddexp(0, -neutral)
            return np.asarray(self._log_shares(_completed(inside)) - log_rates + np.nan_to_num(beyond))
        return np.log((inside + self.floor) / (1 - inside + self.ceiling)) - neutral + beyond

    def _log_shares(self, shares: Floats) -> Floats:
        if not self.smoothing:
            return np.asarray(np.log(shares + self.floor))
        above = shares - self.smoothing
        return np.asarray(np.log(np.maximum(above, 0) + _SMOOTHING_LEFT * self.smoothing) + np.minimum(above, 0))


def assumed(said: Opinions, lower_is_better: bool) -> Scale:
    """The scale of a source that has not been fitted. Any other scale still keeps its order."""
    if said.lengths is not None:
        return Scale(Kind.RANKING)
    return Scale(Kind.DISTANCES, unit=-1.0) if lower_is_better else Scale(Kind.PROBABILITIES, floor=1e-12)


def recognise(said: Opinions, lower_is_better: bool) -> Scale:
    if said.lengths is not None:
        return Scale(Kind.RANKING)
    if not len(values := said.values[~np.isnan(said.values)]):
        return assumed(said, lower_is_better)
    strays = min(len(values) // _STRAY_SHARE, _MOST_STRAYS)  # a few odd cells must not change how all are read
    low, high = np.partition(values, [strays, -1 - strays])[[strays, -1 - strays]].tolist()
    if low == high and not lower_is_better and (low >= 1 or low < 0):
        return Scale(Kind.POSITIVES, unit=high) if high > 0 else Scale(Kind.VOTES, low, -low)
    if (low, high) in _BALLOTS and np.count_nonzero((values != low) & (values != (high or 1))) <= strays:
        span = high - low or 1.0
        return Scale(Kind.VOTES, low + span, -span) if lower_is_better else Scale(Kind.VOTES, low, span)
    if lower_is_better:
        return _standardised(Kind.DISTANCES, values, sign=-1)
    if low >= 0 and (high <= 1.001 or 50 < high <= 100.1):
        return _bounded(said.values, values, low, high)
    if low < -VOTE and high > 0 and high - low < 200:
        return _logits(values)
    return _standardised(Kind.SIMILARITIES, values, sign=1)


def as_hits(scale: Scale, said: Opinions) -> Scale:
    """The scale of a source that seems to have sent only its hits, unless its values say no for themselves."""
    least = float(np.nanquantile(scale.read(said.values), _TAIL))
    if scale.kind in (Kind.SIMILARITIES, Kind.DISTANCES):  # even its last hit leads the items that it left out
        return replace(scale, origin=scale.origin + scale.unit * (least - VOTE / _PER_DEVIATION), picked=True)
    return replace(scale, picked=scale.kind in STATING and (scale.shares or least > _THRESHOLD))


def _bounded(rows: Floats, values: Floats, low: float, high: float) -> Scale:
    unit = 1.0 if high <= 1.001 else 100.0
    chances = values.clip(0, unit) / np.float32(unit)
    sums = row_sums(np.nan_to_num(rows).clip(0, unit)) / unit
    least = 0.98 if len(values) == rows.size else 0.5  # a classifier may send only its best few labels
    shares = rows.shape[1] > 1 and bool(np.mean(sums < 1.02) > 0.9 and np.median(sums) > least)
    if not shares and len(values) >= 100 and _NARROW < low / unit < high / unit < 1 - _NARROW:
        return _standardised(Kind.SIMILARITIES, values, sign=1)
    kind = Kind.PROBABILITIES if unit == 1 else Kind.PERCENTAGES
    floor, ceiling = _resolution(chances), _resolution(1 - chances)
    smoothing = _smoothing(chances, low / unit) if shares and len(values) == rows.size else 0.0
    return Scale(kind, unit=unit, floor=floor, ceiling=ceiling, shares=shares, smoothing=smoothing)


def _smoothing(chances: Floats, least: float) -> float:
    """Label smoothing piles the chances up just over their least, and so hides how sure the source is."""
    return least if len(chances) >= 100 and np.mean(chances < 1.1 * least) > _PILED else 0.0


def _logits(values: Floats) -> Scale:
    """A certainty is sent as some huge logit, far beyond the rest."""
    inner = values[(values > values.min()) & (values < values.max())]
    return Scale(Kind.LOGITS, span=(float(inner.min()), float(inner.max()))) if len(inner) > 100 else Scale(Kind.LOGITS)


def _completed(shares: Floats) -> Floats:
    """With what a row leaves over divided among its silent labels."""
    if not (silent := np.isnan(shares)).any():
        return shares
    gaps = row_sums(silent.astype(np.float32))
    left = np.maximum(1 - row_sums(np.nan_to_num(shares)), 0) / gaps.clip(1)
    return np.where(silent & (gaps < shares.shape[1]), left, shares)


def _resolution(chances: Floats) -> float:
    return max(float(chances.min(where=chances > 0, initial=0.04)) / 2, 1e-30)


def _standardised(kind: Kind, values: Floats, sign: int) -> Scale:
    exact = values.astype(np.float64)
    tamed = np.clip(exact, *np.quantile(exact, [_TAIL, 1 - _TAIL]))
    return Scale(kind, float(tamed.mean()), sign * float(tamed.std() or exact.std() or 1))
