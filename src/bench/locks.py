"""Locks on shared storage that a killed process cannot keep.

They are leases, which their holder renews. Many cluster file systems have no `flock`, or one that other nodes do not
see, and a plain lock file would outlive a job that was killed on another node.

A holder that was paused or cut off for too long loses its lease to the next process that wants it. It must then stop,
and must change none of the files that the lock protects.
"""

import ctypes
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from filelock import SoftFileLease, Timeout

from bench.errors import BenchError

#: A lease that is not renewed for this long is free. NFS may show a file's old time for 60 seconds.
LEASE_SECONDS = 120.0
#: In seconds. The first try may only clear away the lease of a dead process.
_TWO_TRIES = 0.1
#: filelock reports a loss at the second renewal that finds the lease gone.
_RENEWALS_PER_LEASE = 60
#: The file of each lock that this thread holds, with the bytes that name this thread as its holder.
_held: ContextVar[tuple[tuple[Path, bytes], ...]] = ContextVar("held", default=())


class LostLeaseError(BenchError):
    def __str__(self) -> str:
        return (
            "this process has lost its lock, so it stops and stores nothing more. That happens if it was paused or cut "
            f"off from the storage for {LEASE_SECONDS:g} seconds and another took over, or if its folder was removed. "
            "Repeat the command to go on from what is stored."
        )


def _lease(path: Path, on_loss: Callable[[object], None] | None = None) -> SoftFileLease:
    renewal = LEASE_SECONDS / _RENEWALS_PER_LEASE
    return SoftFileLease(path, lease_duration=LEASE_SECONDS, heartbeat_interval=renewal, on_compromise=on_loss)


@contextmanager
def hold(path: Path) -> Iterator[None]:
    """Wait for the lock `path`, and hold it. That of a dead process on this machine is free at once.

    If the lease is lost, `LostLeaseError` is raised inside the block, at whatever line of Python it has reached.
    """
    holder = ctypes.c_ulong(threading.get_ident())

    def interrupt(_: object) -> None:
        # filelock calls this from its own thread. Ending the process would also end a notebook that called `train`.
        ctypes.pythonapi.PyThreadState_SetAsyncExc(holder, ctypes.py_object(LostLeaseError))

    path.parent.mkdir(parents=True, exist_ok=True)
    lease = _lease(path, interrupt)
    try:
        held = lease.acquire(timeout=_TWO_TRIES)
    except Timeout:
        print(f"Waiting for another process that works in {path.parent}.", file=sys.stderr, flush=True)
        held = lease.acquire(poll_interval=0.5)
    with held:
        outer = _held.set((*_held.get(), (path.absolute(), path.read_bytes())))
        try:
            yield
        finally:
            _held.reset(outer)


def confirm_leases() -> None:
    """Raise `LostLeaseError` unless this thread still has all its locks. Call it just before a file is changed."""
    try:
        if any(path.read_bytes() != claim for path, claim in _held.get()):
            raise LostLeaseError
    except FileNotFoundError:
        raise LostLeaseError from None


def is_held(path: Path) -> bool:
    """Whether a live process, on any machine, holds the lock `path`."""
    try:
        if time.time() - path.stat().st_mtime > LEASE_SECONDS:
            return False
        with _lease(path).acquire(timeout=_TWO_TRIES):
            return False
    except FileNotFoundError:
        return False
    except (Timeout, PermissionError):
        return True
