"""Errors whose message names the cause and, where there is one, the remedy."""


class RefinerError(Exception):
    """Base of every error that refiner raises on purpose."""


class BadEvent(RefinerError):
    """An event that cannot be applied. It changed nothing."""


class BadQuestion(RefinerError):
    """A question that cannot be answered as it was put."""


class NotFound(RefinerError):
    """A collection, item, label, source or view that does not exist."""


class BadFile(RefinerError):
    """A file that cannot be read, or whose meaning is ambiguous."""


class Unavailable(RefinerError):
    """Redis or the collection's owner did not answer in time. Trying again may work."""


class Overloaded(Unavailable):
    """The service is asking producers to wait."""


class BadImage(BadEvent):
    """Bytes that are not a whole image of a known format and a size within the limits."""


class NoExtractor(RefinerError):
    """An extractor that is not installed, not allowed, or cannot be loaded here."""


class BadName(RefinerError):
    """Text that cannot be a collection's name or a position."""


class BadSetup(RefinerError):
    """A setting, or a Redis, that the service cannot safely run with."""


class LeaseLost(RefinerError):
    """This worker no longer owns the collection, so its write was refused."""


class StateMissing(RefinerError):
    """The snapshots and the log that this worker can see do not add up to the whole collection."""


class BadSnapshot(RefinerError):
    """A snapshot that is damaged, incomplete or of another collection."""
