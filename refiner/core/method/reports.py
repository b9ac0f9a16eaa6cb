"""Each source's reliability, and the reason in plain words."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from refiner.core.arrays import Floats
from refiner.core.method.hearing import Hearing
from refiner.core.method.odds import column_sums
from refiner.core.method.overlap import COPY
from refiner.core.method.scales import LISTS, STATING
from refiner.core.method.testimony import Testimony
from refiner.questions import SourceReport

_FEW_CELLS = 50  # a label with fewer gets no figure of its own
_USELESS = 0.2


@dataclass(frozen=True, eq=False)
class _Finding:
    one: Testimony
    hearing: Hearing
    labels: list[str]

    @property
    def cells(self) -> float:
        return float(self.one.counts.sum())

    @property
    def backwards(self) -> bool:
        return self.one.slope < 0

    def skill(self) -> tuple[Floats, float]:
        """For each label and overall: the correlation of its calibrated chances with the truth that they imply."""
        one, rates = self.one, self.hearing.rates
        chances = one.chances(rates)
        known = column_sums(np.square(chances - rates[one.columns]) * one.spoken)
        whole = known + column_sums(chances * (1 - chances) * one.spoken) + 1e-9
        return np.sqrt(known / whole), float(np.sqrt(known.sum() / whole.sum()))

    def reliability(self) -> tuple[dict[str, float], float]:
        """Of the source as sent: what has to be reversed or relabelled earns nothing."""
        one, (skills, overall) = self.one, self.skill()
        as_sent = (one.calibration.slopes[0] > 0) & (one.witness.meanings[one.columns] == one.columns)
        places = np.flatnonzero(one.counts >= _FEW_CELLS)
        by_label = {
            self.labels[one.columns[place]]: round(float(skills[place] * as_sent[place]), 3) for place in places
        }
        return by_label, overall * float(as_sent.mean())

    def faults(self) -> list[str]:
        one, meanings = self.one, self.one.witness.meanings
        if one.size < 1e-3 and len(one.shares) > 1 and (one.dense or one.kind not in LISTS):
            return ["stuck: it says the same of every item"]
        if self.skill()[1] < _USELESS:
            return ["no better than chance, so it counts for next to nothing"]
        if len(moved := np.flatnonzero(meanings != np.arange(len(meanings)))):
            sent, meant = self.labels[moved[0]], self.labels[meanings[moved[0]]]
            return [f"mislabelled: {len(moved)} labels are read as others, such as {sent!r} as {meant!r}"]
        return ["inverted: its low scores mark the right labels, so it is read backwards"] if self.backwards else []

    def grounds(self) -> list[str]:
        one, hearing = self.one, self.hearing
        judged = int(np.count_nonzero(hearing.marks[one.cells] * one.spoken))
        against = ["similar items"] * bool(hearing.batch.degrees[one.said.rows].any())
        against += ["other sources"] * bool((hearing.voices[one.cells] * one.spoken > 1).any())
        against += [f"{judged} verdict{'s' * (judged > 1)}"] * bool(judged)
        if not against:
            return ["taken at its word, with nothing yet to check it against"]
        skill = self.skill()[1]
        degree = "closely" if skill > 0.8 else "fairly well" if skill > 0.5 else "loosely"
        boasts = one.kind in STATING and one.slope < 0.5
        return [f"agrees {degree} with {' and '.join(against)}", *["claims more certainty than it has"] * boasts]

    def company(self) -> list[str]:
        kin = {other: likeness for other, likeness in self.one.kin.items() if other.said.source != self.one.said.source}
        if not kin or self.one.weight > 0.75:
            return []
        closest = max(kin, key=lambda other: (kin[other] > COPY, other.weight))
        relation = "a copy of" if kin[closest] > COPY else "errs on the same items as"
        return [f"{relation} {closest.said.source!r}, so it has {self.one.weight:.0%} of a full say"]


def reports(hearings: list[tuple[list[str], Hearing]]) -> list[SourceReport]:
    """From each part's label names and hearing. A source that changed is judged by its latest stretch."""
    findings: dict[str, list[_Finding]] = defaultdict(list)
    for labels, hearing in hearings:
        for one in hearing.testimonies:
            findings[one.said.source].append(_Finding(one, hearing, labels))
    return [_report(name, found) for name, found in sorted(findings.items())]


def _report(name: str, findings: list[_Finding]) -> SourceReport:
    latest = [finding for finding in findings if finding.one.witness.era[1] == np.inf] or findings
    main = max(latest, key=lambda finding: finding.cells)
    figures = [finding.reliability() for finding in latest]
    reason = main.faults() or main.grounds() + main.company()
    if earlier := [finding for finding in findings if finding not in latest]:
        before = max(earlier, key=lambda finding: finding.cells)
        reason.append(f"it changed in mid-stream, from {before.one.kind} of reliability {before.reliability()[1]:.2f}")
    if (trust := main.hearing.options.source(name).trust) is not None:
        reason.append(f"its stated trust is {trust:g}")
    return SourceReport(
        name=name,
        kind=str(main.one.kind),
        reliability=round(float(np.average([overall for _, overall in figures], weights=[f.cells for f in latest])), 3),
        reason="; ".join(reason),
        cells=int(sum(finding.cells for finding in findings)),
        labels={label: value for by_label, _ in figures for label, value in by_label.items()},
    )
