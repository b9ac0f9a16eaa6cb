"""Text that a spreadsheet would run as a formula gets a leading apostrophe in CSV, which reading takes off again."""

from typing import Any

import pyarrow.compute as pc

# Text that already looks escaped gets one more apostrophe, so that reading can always take one off.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-][0-9]+(\.[0-9]+)?$"


def escape(cells: Any) -> tuple[Any, int]:
    """The Arrow array with its formulas escaped, and how many there were."""
    risky = pc.and_not(pc.match_substring_regex(cells, f"^{_FORMULA}"), pc.match_substring_regex(cells, _NUMBER))
    if not risky.true_count:
        return cells, 0
    return pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells), risky.true_count


def unescape(cells: Any) -> Any:
    if not pc.starts_with(cells, "'").true_count:
        return cells
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")
