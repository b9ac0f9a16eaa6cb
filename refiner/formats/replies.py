"""Replies of Elasticsearch, OpenSearch and Solr. The order is the evidence, since scores may be equal or absent."""

from __future__ import annotations

from typing import Any

from refiner.formats.file import InputFile


def reply_records(file: InputFile, document: Any) -> list[dict[str, Any]] | None:
    """The hits with their places, or None if the document is no search reply."""
    match document:
        case {"hits": {"hits": list(hits)}}:
            _note_if_partial(file, document)
            return [_record(file, place, _fields(hit), "_id", "_score") for place, hit in enumerate(hits, 1)]
        case {"response": {"docs": list(docs)}}:
            _note_if_partial(file, document)
            return [_record(file, place, doc, "id", "score") for place, doc in enumerate(docs, 1)]
        case {"error": {"reason": reason} | {"msg": reason} | str(reason)}:
            raise file.error(f"it is an error reply, not results: {reason!s:.200}")
    return None


def _fields(hit: Any) -> Any:
    match hit:
        case {"_source": dict(fields)} | {"fields": dict(fields)}:
            return fields | {"_id": hit.get("_id"), "_score": hit.get("_score")}
    return hit


def _record(file: InputFile, place: int, fields: Any, id_field: str, score_field: str) -> dict[str, Any]:
    if not isinstance(fields, dict):
        raise file.error("expected an object with an id", f"hit {place}")
    match fields.get(file.hints.columns.get("id"), fields.get(id_field)):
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
