"""Faults at named points inside a real worker. Python imports this at start-up when its folder is on PYTHONPATH.

A file in the folder TRIPWIRES arms the point of that name, once. SABOTAGE lists defects to build in, which the
tests must then notice.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path


def tripped(point):
    try:
        Path(os.environ["TRIPWIRES"], point).unlink()
    except FileNotFoundError:
        return False
    return True


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def around(owner, name):
    """Replace a function with one that is given the original first."""

    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *arguments, **options: wrapper(original, *arguments, **options))

    return install


def lay_tripwires():
    from refiner.core import engine
    from refiner.core.engine import Engine
    from refiner.owner import publisher, saving
    from refiner.store import leases, snapshots

    publisher._SLICE_ARGUMENTS = 20  # so that small collections are published in slices too

    @around(leases.Lease, "commit")
    def _(commit, lease, commands, position=None):
        commit(lease, commands, position)
        if not position and any(command[0] == "PATCH" for command in commands) and tripped("mid_publish"):
            die()

    @around(snapshots, "pack")
    def _(pack, file, uid, position, events, arrays):
        def interrupted():
            for number, array in enumerate(arrays):
                if number == 3 and tripped("mid_snapshot"):
                    file.flush()
                    die()
                yield array

        pack(file, uid, position, events, interrupted())

    @around(saving.Saver, "_trim")
    def _(trim, *arguments):
        return die() if tripped("before_trim") else trim(*arguments)

    @around(engine, "_fitted")
    def _(fitted, sample):
        if threading.current_thread().name.startswith("fit") and tripped("hung_fit"):
            time.sleep(3600)
        return fitted(sample)

    @around(Engine, "apply")
    def _(apply, engine, event, at=0):
        apply(engine, event, at)
        source = getattr(event, "source", None)
        if source == "segfault":
            die()
        if at and (source == "exception" or tripped("exception")):
            raise RuntimeError("a fault in mid-update")
        if at and tripped("hang"):
            time.sleep(3600)
        if at and tripped("long_step"):
            time.sleep(3)


def sabotage(defects):
    from refiner.core.engine import Engine
    from refiner.store import connection, leases, sessions

    if "unaware" in defects:  # the worker never finds out that its lease has passed, so only the fence stops it
        around(sessions.Session, "renew")(lambda renew, session: renew(session) or True)
        leases.lapsed = lambda *_: []
    if "no_fence" in defects:
        body = leases._COMMIT._source.partition("\n")[2]
        assert body.count("then return false end") == 1
        leases._COMMIT = connection.Script(body.replace("then return false end", "then end"))

    @around(Engine, "apply")
    def _(apply, engine, event, at=0):
        if f"drop:{event.event_id}" not in defects:
            apply(engine, event, at)


if sys.orig_argv[-2:] == ["refiner_workers", "worker"]:
    lay_tripwires()
    sabotage(os.environ.get("SABOTAGE", "").split())
