"""The entry of the supervisor's children: `python -m refiner_workers ROLE`."""

import signal
import sys
from importlib import import_module

from refiner.telemetry import configure_logging
from refiner_workers.children import join_parent, run_vital

_ROLES = {"worker": "refiner_workers.owning", "embedder": "refiner_workers.embedding", "web": "refiner.web.server"}

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the supervisor answers it
settings = join_parent()
configure_logging(settings.log_level)
run_vital(lambda: import_module(_ROLES[sys.argv[1]]).run(settings))
