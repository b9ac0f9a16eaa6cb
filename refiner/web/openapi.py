"""The OpenAPI document: what Litestar derives from the handlers, with the parts that it cannot know."""

from __future__ import annotations

import json
from importlib.metadata import version
from typing import Any

import msgspec
from litestar import Litestar, Router
from litestar.openapi import OpenAPIConfig, spec

from refiner import events
from refiner.questions import Predict, Rerank
from refiner.web.problems import Problem

_SCHEMAS = "#/components/schemas/"
_PROBES = ("healthz", "readyz")
_FAULTS = {
    400: "The request is malformed, or cannot be answered as it was put.",
    401: "The token is missing or wrong.",
    403: "The request came from another web site, or by a host name that needs the token.",
    404: "No such collection, label, item or source.",
    413: "The body is over its limit.",
    422: "The event at `after` was rejected.",
    429: "The service asks for a pause. Nothing was written; try again after `Retry-After` seconds.",
    503: "Redis or a worker did not answer, or `after` was not reached, in time.",
}

_CONFIG = OpenAPIConfig(
    title="refiner",
    version=version("tag-refiner"),
    description="Send scores, rankings and verdicts about images, and read refined ones.",
    use_handler_docstrings=True,
    operation_id_creator=lambda handler, *_: handler.handler_name,
    components=spec.Components(
        security_schemes={"token": spec.SecurityScheme("http", scheme="bearer", description="REFINER_TOKEN, if set.")}
    ),
    security=[{"token": []}, {}],
)


def document(api: Router) -> dict[str, Any]:
    described: dict[str, Any] = Litestar([api], openapi_config=_CONFIG).openapi_schema.to_schema()
    event = json.loads(json.dumps(events.schema()).replace("#/$defs/", _SCHEMAS))
    described["components"]["schemas"] |= event.pop("$defs") | msgspec.json.schema_components([Problem])[1]
    for question in (Predict, Rerank):  # the address names the question, so its tag is not asked for
        schema = described["components"]["schemas"][question.__name__]
        del schema["properties"]["type"]
        schema["required"].remove("type")
    image_file = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
    raw_bodies = {
        "send_event": {"application/json": {"schema": event}},
        "send_and_browse": {"application/json": {"schema": event}},
        "send_image": image_file,
        "send_thumbnail": image_file,
    }
    for methods in described["paths"].values():
        for operation in methods.values():
            if content := raw_bodies.get(operation["operationId"]):
                operation["requestBody"] = {"required": True, "content": content}
            if operation["operationId"] in _PROBES:
                operation["security"] = []
            operation["responses"] |= {str(status): _fault(status) for status in _statuses(operation)}
    return described


def _statuses(operation: dict[str, Any]) -> list[int]:
    parameters = {parameter["name"] for parameter in operation.get("parameters", [])}
    possible = dict.fromkeys((400, 404, 429), "name" in parameters) | {
        401: operation["operationId"] not in _PROBES,
        413: "requestBody" in operation,
        422: "after" in parameters,
    }
    return [status for status in _FAULTS if possible.get(status, True)]


def _fault(status: int) -> dict[str, Any]:
    content = {"application/json": {"schema": {"$ref": _SCHEMAS + Problem.__name__}}}
    return {"description": _FAULTS[status], "content": content}
