"""What counts as a number in a cell of text."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

SILENT = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-")
_YES = ("true", "yes", "y", "positive", "relevant")
_NO = ("false", "no", "n", "negative", "irrelevant")
_NUMBER = r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)? ?%?"
_GROUPED = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3} ?%?$"  # 1,234 is a thousand to some and about one to others
_MINUS = "\N{MINUS SIGN}"
_LARGEST = float(np.finfo(np.float32).max)


class BadNumber(Exception):
    """The cell at `index` is no number, or could be two."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def is_number(text: str) -> bool:
    return re.fullmatch(_NUMBER, text.replace(_MINUS, "-"), re.IGNORECASE) is not None


def is_yes_or_no(text: str) -> bool:
    return text.casefold() in _YES + _NO


def is_fraction(text: str) -> bool:
    return is_number(text) and re.search(r"[.,][0-9]*[1-9]|e-|%", text, re.IGNORECASE) is not None


class Numbers:
    """Reads one file's numbers, and holds it to one decimal mark.

    `doubtful` lists the marks that the file's author may have used to group thousands.
    """

    def __init__(self, mark: str | None, doubtful: str = ",") -> None:
        self._mark, self._doubtful = mark, doubtful

    def parse(self, cells: Any) -> NDArray[np.float64]:
        """An Arrow array of text or numbers, with NaN for its silent cells."""
        if pa.types.is_string(cells.type):
            values = self._plain(cells)
            if values is None:
                values = self._as_typed(cells)
        else:
            values = _floats(cells)
        _refuse(np.abs(values) > _LARGEST, "is infinite or too large; use a finite number, or leave the cell empty")
        return values

    def _plain(self, cells: Any) -> NDArray[np.float64] | None:
        """The fast way, for numbers as programs write them."""
        if self._mark == "," or (self._mark is None and "." in self._doubtful):
            return None
        if pc.min(pc.binary_length(cells)).as_py() == 0:
            cells = pc.if_else(pc.equal(cells, ""), None, cells)
        try:
            values = _floats(cells)
        except pa.ArrowInvalid:
            return None
        if self._mark is None and (values != np.floor(values))[~np.isnan(values)].any():
            self._mark = "."
        return values

    def _as_typed(self, cells: Any) -> NDArray[np.float64]:
        text = pc.utf8_lower(pc.utf8_trim_whitespace(cells.fill_null("")))
        text = pc.replace_substring(text, _MINUS, "-")
        for words, value in (SILENT, None), (_YES, "1"), (_NO, "0"):
            text = pc.if_else(pc.is_in(text, pa.array(words)), value, text)
        readable = pc.match_substring_regex(text.fill_null("0"), f"^({_NUMBER}|[+-]?inf(inity)?)$")
        _refuse(~_flags(readable), "is not a number; write it plainly, like -1234.5, or leave the cell empty")
        self._check_mark(text)
        values = _floats(pc.replace_substring(pc.utf8_rtrim(text, " %"), ",", "."))
        return np.where(_flags(pc.ends_with(text, "%")), values / 100, values)

    def _check_mark(self, text: Any) -> None:
        commas, points = _flags(pc.match_substring(text, ",")), _flags(pc.match_substring(text, "."))
        if self._mark is None and (commas.any() or points.any()):
            self._mark = "," if commas.sum() > points.sum() else "."
            marked = commas if self._mark == "," else points
            if self._mark in self._doubtful and _flags(pc.match_substring_regex(text, _GROUPED))[marked].all():
                advice = f"pass --decimal {self._mark} or take the separators out"
                _refuse(marked, f"may hold a decimal mark or a thousands separator; {advice}")
        if self._mark == ",":
            _refuse(points, "has a point, but this file has decimal commas; write all numbers the same way")
        else:
            _refuse(commas, "has a comma, but this file has decimal points; write all numbers the same way")


def _floats(cells: Any) -> NDArray[np.float64]:
    return np.asarray(pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _flags(answers: Any) -> NDArray[np.bool_]:
    return np.asarray(answers.fill_null(False).to_numpy(zero_copy_only=False))


def _refuse(bad: NDArray[np.bool_], cause: str) -> None:
    if bad.any():
        raise BadNumber(int(bad.argmax()), cause)
