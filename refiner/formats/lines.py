"""Files with an entry on each line."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from refiner.formats.chunk import Chunk, numbered
from refiner.formats.file import InputFile

_CHUNK_CHARACTERS = 2 << 20


def read_lines(file: InputFile) -> Iterator[Chunk]:
    """The lines that are not blank, trimmed, as the column `id`: which is all there is to a list of ids."""
    with file.text() as text:
        first = 1
        while lines := text.readlines(_CHUNK_CHARACTERS):
            cells = pc.utf8_trim_whitespace(pa.array(lines, pa.string()))
            chunk = Chunk(file, ["id"], [cells], numbered("line", range(first, first + len(lines))))
            first += len(lines)
            if len(filled := np.flatnonzero(pc.binary_length(cells))):
                yield chunk if len(filled) == len(chunk) else chunk.take(filled)
