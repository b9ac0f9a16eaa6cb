"""Keeps Arrow from importing pandas, which it does wherever pandas is installed, and which outlasts a small command."""

import functools
import sys


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@functools.cache
def load_arrow() -> None:
    """Arrow looks for pandas once, at its first conversion. Later imports of pandas by others are not affected."""
    import pyarrow

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pyarrow.array([0]).to_numpy()
    finally:
        sys.meta_path.remove(finder)
