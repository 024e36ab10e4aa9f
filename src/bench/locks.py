"""Locks on shared storage that a killed process cannot keep.

They are leases, which their holder renews. Many cluster file systems have no `flock`, or one that other nodes do not
see, and a plain lock file would outlive a job that was killed on another node.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import SoftFileLease, Timeout

#: A lease that is not renewed for this long is free. NFS may show a file's old time for 60 seconds.
LEASE_SECONDS = 120.0
#: In seconds. The first try may only clear away the lease of a dead process.
_TWO_TRIES = 0.1


def _lease(path: Path) -> SoftFileLease:
    return SoftFileLease(path, lease_duration=LEASE_SECONDS, heartbeat_interval=LEASE_SECONDS / 12)


@contextmanager
def hold(path: Path) -> Iterator[None]:
    """Wait for the lock `path`, and hold it. That of a dead process on this machine is free at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lease = _lease(path)
    try:
        held = lease.acquire(timeout=_TWO_TRIES)
    except Timeout:
        print(f"Waiting for another process that works in {path.parent}.", file=sys.stderr, flush=True)
        held = lease.acquire(poll_interval=0.5)
    with held:
        yield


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
