"""Tells a job that hangs from one that is only slow.

A job is silent while its log does not grow. Training writes there after every epoch, and so does whatever a model
prints. A silent job that does not use the processor either is waiting for something, such as a lock or a server. One
that does use it may be in an endless loop or in a long computation, and only time can tell which.
"""

from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Literal

import psutil

from bench.runs.attempts import MAX_RUNTIME

#: A job is idle if it is silent for this many seconds, and uses less than `_IDLE_SHARE` of one core meanwhile.
IDLE_SECONDS = 600.0
_IDLE_SHARE = 0.001
#: How long a job may compute in silence. By default, a cluster would not give one epoch longer either.
SILENT_SECONDS = 60.0 * MAX_RUNTIME
_LOOKS_PER_IDLE_TIME = 60
_SECONDS_TO_END = 5

Outcome = Literal["ended", "idle", "silent", "overdue"]


def watch(process: BaseProcess, log: Path, limit_seconds: float) -> Outcome:
    """Wait until the process ends. Stop it if it is idle, is silent for too long, or runs past `limit_seconds`.

    Time is counted in looks at the process, so a pause of the whole batch or machine does not count against it.
    """
    interval, size, elapsed = IDLE_SECONDS / _LOOKS_PER_IDLE_TIME, 0, 0.0
    used: list[float] = []  # the processor time at each look since the log last grew
    while True:
        process.join(interval)
        if not process.is_alive():
            return "ended"
        if size != (size := log.stat().st_size):
            used.clear()
        used.append(_processor_seconds(process))
        recent = used[-1 - _LOOKS_PER_IDLE_TIME :]
        elapsed += interval
        faults: dict[Outcome, bool] = {
            "idle": len(recent) > _LOOKS_PER_IDLE_TIME and max(recent) - min(recent) < _IDLE_SHARE * IDLE_SECONDS,
            "silent": (len(used) - 1) * interval > SILENT_SECONDS,
            "overdue": elapsed > limit_seconds,
        }
        for fault, is_found in faults.items():
            if is_found:
                _stop(process)
                return fault


def _family(process: BaseProcess) -> list[psutil.Process]:
    """The process and all that it has started."""
    own = psutil.Process(process.pid)
    return [own, *own.children(recursive=True)]


def _processor_seconds(process: BaseProcess) -> float:
    total = 0.0
    for member in _family(process):
        with suppress(psutil.Error):  # it may have just ended
            times = member.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def _stop(process: BaseProcess) -> None:
    """The job first gets SIGTERM, on which it logs the line that it has reached."""
    family = _family(process)
    process.terminate()
    process.join(_SECONDS_TO_END)
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    process.join(_SECONDS_TO_END)
