"""Errors as HTTP answers: a status, and `{"error": "the cause"}`."""

from __future__ import annotations

from typing import Any, get_args

import structlog
from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException
from msgspec import Struct

from refiner.errors import BadEvent, BadQuestion, BadSetup, NotFound, Overloaded, RefinerError, Unavailable
from refiner.formats.writing import Format
from refiner.questions import Order
from refiner.web.guard import Forbidden, Unauthorized


class Problem(Struct):
    error: str


class Rejected(BadEvent):
    """The event that a reader waited for was set aside by the collection's owner."""


_CHOICES = {"format": get_args(Format), "order": get_args(Order)}
_RETRY = {"Retry-After": "1"}
_STATUSES: dict[type[Exception], tuple[int, dict[str, str]]] = {
    RefinerError: (400, {}),
    Unauthorized: (401, {"WWW-Authenticate": "Bearer"}),
    Forbidden: (403, {}),
    NotFound: (404, {}),
    Rejected: (422, {}),
    Overloaded: (429, _RETRY),
    Unavailable: (503, _RETRY),
    BadSetup: (503, {}),
}


def refusal(error: RefinerError) -> Response[Problem]:
    status, headers = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    return Response(Problem(str(error)), status_code=status, headers=headers, media_type="application/json")


def respond(request: Request[Any, Any, Any], error: Exception) -> Response[Problem]:
    """The answer to any exception that a handler lets out."""
    if isinstance(error, RefinerError):
        return refusal(error)
    if isinstance(error, RecursionError):  # from the JSON parser; nothing else here recurses
        return refusal(BadQuestion("the body is nested too deeply"))
    if isinstance(error, HTTPException) and error.detail == "client disconnected prematurely":  # no fault of ours
        return refusal(BadQuestion("the body was cut short"))
    if isinstance(error, HTTPException) and error.status_code < 500:
        status, cause, headers = error.status_code, _cause(request, error), error.headers
    else:
        structlog.get_logger().error("request failed", method=request.method, path=request.url.path, exc_info=error)
        status, cause, headers = 500, "an internal error; the service's log has the details", None
    return Response(Problem(cause), status_code=status, headers=headers, media_type="application/json")


def _cause(request: Request[Any, Any, Any], error: HTTPException) -> str:
    if error.status_code == 413:
        limit = request.route_handler.resolve_request_max_body_size() or 0
        return f"the body is over the limit of {limit >> 20} MiB; split it"
    if error.status_code == 404:
        return "no such address; /openapi.json lists them"
    if error.status_code == 405:
        return f"this address does not take {request.method}; /openapi.json lists what it takes"
    if isinstance(error, ValidationException) and isinstance(error.extra, list):
        return "; ".join(map(_field_cause, error.extra))
    return error.detail


def _field_cause(fault: dict[str, str]) -> str:
    field = fault.get("key", "data")  # Litestar's name for the whole body
    if field == "data":
        return f"the body must be a JSON object of the documented form: {fault['message']}"
    if field in _CHOICES:
        return f"`{field}` must be one of {', '.join(_CHOICES[field])}"
    return f"`{field}`: {fault['message']}"
