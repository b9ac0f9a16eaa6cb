"""A collection as named arrays of plain numbers, and back.

What events said is stored, with the neighbour lists, which are costly. Estimates and scores are made anew on
restoring, so a later release with a better method opens the same state.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from refiner.core.contents import Contents, Upheaval
from refiner.core.evidence import Voice
from refiner.core.options import Options
from refiner.core.quality import Graded, QualityMeter
from refiner.core.sheet import Sheet
from refiner.core.vectors import Vectors
from refiner.core.verdicts import Ruling

Arrays = Mapping[str, NDArray[Any]]


class _Header(msgspec.Struct):
    options: Options
    serial: int
    ids: list[str | None]
    labels: list[str]
    views: list[str]
    sheets: list[tuple[Voice, list[str]]]
    verdicts: list[tuple[int, str, Ruling]]
    errors: list[list[float]]
    graded: list[Graded] = []  # the verdict behind each of `errors`


def capture(contents: Contents, quality: QualityMeter) -> Iterator[tuple[str, NDArray[Any]]]:
    size, views, sheets = len(contents.items.names), contents.graph.views, contents.evidence.sheets
    header = _Header(
        options=contents.options,
        serial=contents.serial,
        ids=contents.items.names,
        labels=list(contents.columns),
        views=list(views),
        sheets=[(voice, list(sheet.columns)) for voice, sheet in sheets.items()],
        verdicts=list(contents.verdicts),
        errors=list(quality.errors.values()),
        graded=list(quality.errors),
    )
    arrays: dict[str, NDArray[Any]] = {
        "header": np.frombuffer(msgspec.json.encode(header), np.uint8),
        "declared": contents.items.declared[:size].copy(),
    }
    for at, sheet in enumerate(sheets.values()):
        slots = sheet.slots(rows := sheet.rows())
        parts = {"rows": rows, "values": sheet.values(slots), "serials": sheet.serials(slots)}
        arrays |= {f"sheet{at}.{name}": part for name, part in parts.items()}
    for at, view in enumerate(views.values()):
        parts = {"peaks": view.vectors.peaks, "homes": view.cells.homes, "shares": view.shares}
        parts |= {"neighbours": view.lists.rows, "distances": view.lists.distances}
        arrays |= {f"view{at}.{name}": part[:size].copy() for name, part in parts.items()}
        arrays[f"view{at}.centroids"] = view.cells.centroids.copy()
    codes = [view.vectors.frozen(size) for view in views.values()]

    def named() -> Iterator[tuple[str, NDArray[Any]]]:
        while arrays:
            yield arrays.popitem()
        for at, frozen in enumerate(codes):
            yield from ((f"view{at}.codes{number}", chunk) for number, chunk in enumerate(frozen.chunks()))

    return named()


def restore(arrays: Arrays) -> tuple[Contents, QualityMeter]:
    header = msgspec.json.decode(arrays["header"].tobytes(), type=_Header)
    contents = Contents()
    contents.options, contents.serial = header.options, header.serial
    contents.columns = {label: at for at, label in enumerate(header.labels)}
    contents.items.restore(header.ids, arrays["declared"])
    contents.graph.reserve(len(header.ids))
    for at, (voice, labels) in enumerate(header.sheets):
        sheet = contents.evidence.sheets[voice] = Sheet()
        sheet.put(arrays[f"sheet{at}.rows"], labels, arrays[f"sheet{at}.values"], arrays[f"sheet{at}.serials"])
    for verdict in header.verdicts:
        contents.verdicts.put(*verdict)
    for at, name in enumerate(header.views):
        _restore_view(contents, at, name, arrays)
    contents.touched.add(contents.items.living())
    contents.drift.add("structure")
    contents.upheaval = Upheaval.ESTIMATES
    return contents, QualityMeter(zip(header.graded or count(), header.errors, strict=False))


def _restore_view(contents: Contents, at: int, name: str, arrays: Arrays) -> None:
    size, centroids = len(contents.items.names), np.array(arrays[f"view{at}.centroids"])
    vectors = Vectors(centroids.shape[1], contents.options.view(name).metric)
    vectors.reserve(size)
    vectors.peaks[:size], filled = arrays[f"view{at}.peaks"], 0
    for number in count():
        if filled == size:
            break
        chunk = arrays[f"view{at}.codes{number}"]
        vectors.codes[filled : filled + len(chunk)] = chunk
        filled += len(chunk)
    vectors.describe(np.arange(size))
    contents.open_view(name, vectors)
    view = contents.graph.views[name]
    view.cells.restore(centroids, arrays[f"view{at}.homes"])
    rows = view.restore(*(arrays[f"view{at}.{part}"] for part in ("neighbours", "distances", "shares")))
    contents.graph.edges.update(at, rows, view.lists, view.shares)
