"""Routes that give a whole collection as a file."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, BinaryIO

from litestar import get
from litestar.params import QueryParameter
from litestar.response import Stream

from refiner.formats.writing import Format, write_scores, write_verdicts
from refiner.paging import input_pages
from refiner.questions import ListVerdicts
from refiner.web.asking import ask
from refiner.web.inputs import Named, Only
from refiner.web.lanes import EXPORTS

_CHUNK_BYTES = 1 << 20
_FILE = "application/octet-stream"

FileFormat = Annotated[Format, QueryParameter(description="CSV and TSV escape spreadsheet formulas.")]


@get("/export", media_type=_FILE)
async def export(current: Named, format: FileFormat = "csv", source: Only = None) -> Stream:
    """Every item's refined scores, or one source's scores as they were sent."""
    pages = current.pages() if source is None else input_pages(current.ask, source)
    return await _download(f"{current.name}.{format}", partial(write_scores, pages, format=format))


@get("/verdicts.csv", media_type=_FILE)
async def export_verdicts(current: Named, label: Only = None, by: Only = None) -> Stream:
    """The verdicts that stand, as a file that `--verdicts` reads."""
    verdicts = await ask(current, ListVerdicts(label, by))
    return await _download(f"{current.name}-verdicts.csv", partial(write_verdicts, verdicts))


async def _download(filename: str, write: Callable[[BinaryIO], object]) -> Stream:
    """The file is finished before the answer starts, so that a failure is an error and not a short file."""
    file = await EXPORTS.run(partial(_written, write))
    headers = {"Content-Disposition": f'attachment; filename="{filename}"', "Content-Length": str(file.tell())}
    return Stream(_chunks(file), headers=headers)


def _written(write: Callable[[BinaryIO], object]) -> BinaryIO:
    file = tempfile.TemporaryFile()  # noqa: SIM115 - `_chunks` closes it
    try:
        write(file)
    except BaseException:
        file.close()
        raise
    return file


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


ROUTES = [export, export_verdicts]
