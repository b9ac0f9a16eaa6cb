"""The review page's files."""

from __future__ import annotations

from pathlib import Path

from litestar import Response, get
from litestar.exceptions import NotFoundException
from litestar.params import FromPath

_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {path.name: path for path in (Path(__file__).parent / "page").iterdir() if path.suffix in _TYPES}


def _file(name: str) -> Response[bytes]:
    if name not in _FILES:
        raise NotFoundException
    return Response(_FILES[name].read_bytes(), media_type=_TYPES[_FILES[name].suffix])


@get("/", include_in_schema=False)
async def index() -> Response[bytes]:
    return _file("index.html")


@get("/page/{file:str}", include_in_schema=False)
async def asset(file: FromPath[str]) -> Response[bytes]:
    return _file(file)


ROUTES = [index, asset]
