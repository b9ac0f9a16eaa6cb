"""Questions go to the owner's inbox, and each answer to a list of its own. Neither enters the event log."""

from __future__ import annotations

import time
import uuid
from functools import cache
from typing import Any, get_args

import msgspec
from redis import Redis

from refiner.errors import BadQuestion, NotFound, RefinerError, Unavailable
from refiner.questions import Answer, Question
from refiner.store import keys, status
from refiner.store.connection import Script, call
from refiner.store.keys import Keys

_REPLY_SECONDS = 60
_ERRORS = {error.__name__.encode(): error for error in (BadQuestion, NotFound, Unavailable)}
_ANSWER, _NOT_HERE = b"Answer", b"NotHere"

# KEYS: the owner's session and inbox. ARGV: the entry's fields.
_POST = Script("""
if redis.call('EXISTS', KEYS[1]) == 0 then return false end
return redis.call('XADD', KEYS[2], '*', unpack(ARGV))
""")

# KEYS: inbox, reply. ARGV: the question's entry, the reply.
_REPLY = Script(f"""
redis.call('XDEL', KEYS[1], ARGV[1])
redis.call('RPUSH', KEYS[2], ARGV[2])
redis.call('EXPIRE', KEYS[2], {_REPLY_SECONDS})
""")


class Asked(msgspec.Struct):
    """A question as its owner finds it."""

    inbox: str
    entry: str
    collection: str
    reply_to: str
    question: bytes

    @classmethod
    def parse(cls, inbox: str, entry: str, fields: dict[bytes, bytes]) -> Asked:
        return cls(inbox, entry, fields[b"collection"].decode(), fields[b"reply_to"].decode(), fields[b"question"])

    def answer(self, client: Redis, answer: object) -> None:
        self._reply(client, _ANSWER, msgspec.msgpack.encode(answer))

    def refuse(self, client: Redis, error: RefinerError) -> None:
        self._reply(client, type(error).__name__.encode(), str(error).encode(errors="replace"))

    def put_off(self, client: Redis) -> None:
        """Have the asker try again, as this worker does not hold the collection just now."""
        self._reply(client, _NOT_HERE, b"")

    def _reply(self, client: Redis, kind: bytes, body: bytes) -> None:
        _REPLY(client, [self.inbox, keys.reply(self.reply_to)], self.entry, kind + b" " + body)


def ask(client: Redis, collection: Keys, question: Question[Answer], deadline: float) -> Answer:
    try:
        body = msgspec.msgpack.encode(question)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadQuestion(str(error)) from None
    while time.monotonic() < deadline:
        kind, _, reply = _ask_owner(client, collection, body, deadline).partition(b" ")
        if kind == _ANSWER:
            answer: Answer = _decoder(type(question)).decode(reply)
            return answer
        if kind != _NOT_HERE:
            raise _ERRORS.get(kind, BadQuestion)(reply.decode())
        status.require(client, collection)
        time.sleep(0.02)
    why = status.fields(client, collection).get("problem", "`refiner status` shows whether it has one")
    raise Unavailable(f"the owner of collection {collection.name!r} did not answer in time; {why}")


def _ask_owner(client: Redis, collection: Keys, body: bytes, deadline: float) -> bytes:
    owner, reply_to = _owner(client, collection), uuid.uuid4().hex
    entry = "collection", collection.name, "reply_to", reply_to, "question", body
    if posted := _POST(client, [keys.session(owner), keys.inbox(owner)], *entry):
        while (left := deadline - time.monotonic()) > 0:
            if popped := call(client, "BLPOP", keys.reply(reply_to), max(0.01, min(left, 1))):
                return bytes(popped[1])
            if _owner(client, collection) != owner:
                break
        client.xdel(keys.inbox(owner), posted)  # so that a busy owner spends nothing on it
    return _NOT_HERE


def _owner(client: Redis, collection: Keys) -> str:
    return (call(client, "HGET", collection.status, "owner") or b"").decode()


@cache
def _decoder(question: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(get_args(question.__orig_bases__[0])[0])
