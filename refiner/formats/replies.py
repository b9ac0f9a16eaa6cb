"""Replies of Elasticsearch, OpenSearch and Solr. The order is the evidence, since scores may be equal or absent."""

from __future__ import annotations

from typing import Any

from refiner.formats.file import InputFile


def reply_records(file: InputFile, document: Any) -> list[dict[str, Any]] | None:
    """The hits with their places, or None if the document is no search reply."""
    match document:
        case {"hits": {"hits": list(hits)}}:
            _note_if_partial(file, document)
            return _records(file, list(map(_fields, hits)), "_id", "_score")
        case {"response": {"docs": list(docs)}}:
            _note_if_partial(file, document)
            return _records(file, docs, "id", "score")
        case {"error": {"reason": reason} | {"msg": reason} | str(reason)}:
            raise file.error(f"it is an error reply, not results: {reason!s:.200}")
    return None


def _fields(hit: Any) -> Any:
    if not isinstance(hit, dict):
        return hit
    own = {name: value for name, value in hit.items() if name.startswith("_")}  # a document may hold an old `_id`
    return hit | _dotted(hit.get("fields")) | _dotted(hit.get("_source")) | own


def _dotted(fields: Any, prefix: str = "") -> dict[str, Any]:
    """Elasticsearch calls a field inside an object `file.name`."""
    flat: dict[str, Any] = {}
    for name, value in fields.items() if isinstance(fields, dict) else ():
        flat |= _dotted(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _records(file: InputFile, hits: list[Any], id_field: str, score_field: str) -> list[dict[str, Any]]:
    """All hits take their id from one field, as a ranking of two kinds of id would look sound."""
    fields = {name for hit in hits if isinstance(hit, dict) for name in hit}
    file.columns_seen |= fields
    wanted = file.hints.columns.get("id", id_field)
    alike = sorted(name for name in fields if name.casefold() == wanted.casefold())
    id_field = wanted if wanted in fields else next(iter(alike), id_field)
    return [_record(file, place, hit, id_field, score_field) for place, hit in enumerate(hits, 1)]


def _record(file: InputFile, place: int, fields: Any, id_field: str, score_field: str) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise file.error("expected an object with an id", f"hit {place}")
    match fields.get(id_field):
        case str(id) | [str(id)]:
            return {"id": id, "rank": str(place), "score": fields.get(score_field)}
    known = ", ".join(name for name, value in fields.items() if isinstance(value, str))
    raise file.error(f"it has no {id_field!r}; name the id's field with --column id=FIELD ({known})", f"hit {place}")


def _note_if_partial(file: InputFile, document: dict[str, Any]) -> None:
    match document:
        case {"timed_out": True} | {"responseHeader": {"partialResults": True}}:
            file.note("the search timed out, so its results are partial")
        case {"_shards": {"failed": failed}} if failed != "0":
            file.note(f"{failed} shards failed, so the results are partial")
