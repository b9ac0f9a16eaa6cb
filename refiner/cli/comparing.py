"""Measuring a collection's sources and its refined scores on the same truth, and printing the result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import click
import numpy as np
from msgspec import Struct

from refiner.cli.common import print_json, print_table
from refiner.cli.notes import counted, note, some
from refiner.errors import BadFile, NotFound
from refiner.evaluation import Evaluation, Judgements, Measures
from refiner.paging import input_pages
from refiner.questions import ListVerdicts, SourceReport, Summary
from refiner.table import ScoreTable

_SOURCES_SHOWN = 6


@dataclass(frozen=True)
class Subject:
    """An engine, or a live collection."""

    summary: Summary | None
    pages: Iterable[ScoreTable]
    ask: Callable[[Any], Any]


class Comparison(Struct):
    input: Measures | None  # the only source, or the plain mean of several
    refined: Measures
    sources: dict[str, Measures]


def compare(subject: Subject, truth: Judgements, cutoffs: Sequence[int], judged_only: bool) -> Comparison:
    if not subject.summary or not subject.summary.labels:
        raise NotFound("there are no scores to evaluate yet")
    refined = _joined(subject.pages)
    known = defaultdict(set)
    for verdict in subject.ask(ListVerdicts()) if subject.summary.verdicts else []:
        known[verdict.label].add(verdict.id)
    evaluation = Evaluation(_matched(truth, refined), known, sorted(set(cutoffs)), judged_only)
    _note_coverage(evaluation, refined)
    sources = {source.name: evaluation.measure(_input(subject, source)) for source in subject.summary.sources}
    input = next(iter(sources.values()), None)
    if len(sources) > 1:
        input = evaluation.measure(_joined(input_pages(subject.ask, None)))
    return Comparison(input, evaluation.measure(refined), sources)


def shortlist(comparison: Comparison) -> dict[str, Measures]:
    """What to show, by title: the best sources, their mean, and last the refined scores."""
    best = sorted(comparison.sources.items(), key=lambda source: -source[1].map)[:_SOURCES_SHOWN]
    rows = {f"input: {name}": measures for name, measures in best}
    if comparison.input and len(comparison.sources) > 1:
        rows[f"mean of {len(comparison.sources)} inputs"] = comparison.input
    return rows | {"refined": comparison.refined}


def show(comparison: Comparison, per_label: bool, as_json: bool) -> None:
    if as_json:
        print_json(comparison)
        return
    rows = shortlist(comparison)
    header = ["", "mAP", *(f"P@{k}" for k in comparison.refined.precision_at)]
    print_table(header, ([title, each.map, *each.precision_at.values()] for title, each in rows.items()))
    if per_label:
        click.echo()
        labels = comparison.refined.average_precision
        print_table(["label", *rows], ([k, *(each.average_precision[k] for each in rows.values())] for k in labels))
    if (hidden := len(comparison.sources) - _SOURCES_SHOWN) > 0:
        note(f"--json also gives the {counted(hidden, 'weaker source')}")


def _input(subject: Subject, source: SourceReport) -> ScoreTable:
    table = _joined(input_pages(subject.ask, source.name))
    return replace(table, scores=-table.scores) if source.lower_is_better else table


def _joined(pages: Iterable[ScoreTable]) -> ScoreTable:
    tables = list(pages)
    ids = [id for table in tables for id in table.ids]
    scores, reached = np.vstack([table.scores for table in tables]), np.vstack([table.reached for table in tables])
    return ScoreTable(ids, tables[0].labels, scores, reached)


def _matched(truth: Judgements, table: ScoreTable) -> Judgements:
    """As in trec_eval, only the labels on both sides count."""
    labels = set(table.labels)
    shared = {label: judged for label, judged in truth.items() if label in labels}
    if not shared:
        raise BadFile(f"the truth's labels ({some(truth)}) match none of the scores' ({some(table.labels)})")
    if missing := [label for label in truth if label not in labels]:
        note(f"left out {counted(len(missing), 'label')} of the truth, with no scores: {some(missing)}")
    if extra := [label for label in table.labels if label not in truth]:
        note(f"left out {counted(len(extra), 'label')} with no truth: {some(extra)}")
    return shared


def _note_coverage(evaluation: Evaluation, table: ScoreTable) -> None:
    judged, scored = {id for ids in evaluation.truth.values() for id in ids}, set(table.ids)
    if not judged & scored:
        raise BadFile(f"the truth's ids ({some(sorted(judged))}) match none of the items' ({some(table.ids)})")
    if absent := sorted(judged - scored):
        note(f"{len(absent):,} of the truth's {len(judged):,} ids match no item, so are never found: {some(absent)}")
    if (unjudged := len(scored - judged)) and not evaluation.judged_only:
        note(f"{unjudged:,} of {len(scored):,} items are not in the truth and count as wrong; see --judged-only")
    if known := sum(len(evaluation.known.get(label, ())) for label in evaluation.truth):
        note(f"left out {counted(known, 'verdict')}, since the refined scores were told those answers")
