"""A collection in figures."""

from __future__ import annotations

from itertools import islice

import msgspec

from refiner.core.arrays import as_rows
from refiner.core.contents import Contents
from refiner.core.evidence import Voice
from refiner.core.model import Model
from refiner.questions import Quality, SourceReport, Summary, ViewReport

_EXAMPLES = 5


def summarise(contents: Contents, model: Model, quality: Quality | None) -> Summary:
    return Summary(
        items=len(contents.items),
        without_vector=len(contents.without_vector),
        without_vector_examples=contents.items.named(as_rows(islice(contents.without_vector, _EXAMPLES))),
        labels=list(contents.columns),
        verdicts=len(contents.verdicts),
        method=contents.options.method,
        views=_views(contents, model),
        sources=_sources(contents, model),
        quality=quality,
        lower_is_better=[name for name, source in contents.options.sources.items() if source.lower_is_better],
    )


def _views(contents: Contents, model: Model) -> list[ViewReport]:
    weights = {name: model.walk.view_weights.get(name, 1.0) for name in contents.graph.views}
    return [
        ViewReport(
            name=name,
            dimension=view.vectors.dimension,
            metric=view.vectors.metric,
            model=contents.options.view(name).model,
            items=view.count,
            edges=entries // 2,
            weight=float(weights[name] / (sum(weights.values()) or 1)),
        )
        for (name, view), entries in zip(contents.graph.views.items(), contents.graph.edges.entries, strict=True)
    ]


def _sources(contents: Contents, model: Model) -> list[SourceReport]:
    cells: dict[str, int] = {}
    for voice, sheet in sorted(contents.evidence.sheets.items()):
        cells[voice.source] = cells.get(voice.source, 0) + int(sheet.counts.sum())
    judged = {report.name: report for report in model.sources}
    reports = []
    for name, count in cells.items():
        settings = contents.options.source(name)
        if settings.muted:
            report = SourceReport(name, "muted", 0.0, "muted in the collection's settings")
        else:
            report = judged.get(name, SourceReport(name, "new", 0.5, "not judged yet"))
        flipped = settings.lower_is_better and Voice(name, ranked=False) in contents.evidence.sheets
        reports.append(msgspec.structs.replace(report, cells=count, muted=settings.muted, lower_is_better=flipped))
    return reports
