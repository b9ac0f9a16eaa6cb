"""Stated limits. Each is above real use; input past one is refused before any work is done."""

EVENT_BYTES = 256 << 20
JSON_BYTES = 64 << 20  # numbers in JSON take about ten times their size while they are parsed
IMAGE_BYTES = 64 << 20
IMAGE_PIXELS = 120_000_000
ID_LENGTH = 1024
NAME_LENGTH = 256  # labels, sources, views and authors
DIMENSIONS = 16_384
LABELS = 10_000
SOURCES = 10_000
VIEWS = 32
CELLS = 250_000_000  # items × labels, all of which the owner holds in memory
TOP = 100_000
PAGE = 10_000  # entries in one answer
EVENT_ID_WINDOW = 100_000  # a repeated `event_id` is skipped while it is among this many latest ones
