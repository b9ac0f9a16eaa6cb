"""Logs go to standard error: JSON lines, or readable text on a terminal."""

from __future__ import annotations

import logging
import sys

import structlog


def configure_logging(level: str = "info") -> None:
    """Libraries' warnings take the same form as our lines. Tracebacks leave out locals, which may hold secrets."""
    stamps: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.CallsiteParameterAdder([structlog.processors.CallsiteParameter.PROCESS]),
    ]
    output: list[structlog.typing.Processor] = (
        [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
        if sys.stderr.isatty()
        else [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()  # it survives a full disk, where a plain write would raise
    handler.setFormatter(formatter(processors=[formatter.remove_processors_meta, *output], foreign_pre_chain=stamps))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("refiner").setLevel(level.upper())
    logging.captureWarnings(True)
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *stamps, formatter.wrap_for_formatter],
        logger_factory=lambda *_: logging.getLogger("refiner"),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
