"""Which of a job's failed attempts count against its retries, and what each attempt asks of the scheduler."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bench.errors import BenchError
from bench.runs.checkpoint import CHECKPOINT
from bench.runs.store import WEIGHTS
from bench.runs.tensorfile import read_meta

#: The longest time request in minutes, unless the profile sets the resource `max_runtime`.
MAX_RUNTIME = 720


def position(folders: Sequence[Path]) -> tuple[int, int]:
    """How far the runs in `folders` have come: the number that finished training, and the epochs in checkpoints."""
    epochs = 0
    for folder in folders:
        with suppress(BenchError):
            epochs += len(read_meta(folder / CHECKPOINT, "checkpoint")["progress"]["history"])
    return sum((folder / WEIGHTS).exists() for folder in folders), epochs


class Attempts:
    """Tracks each job's attempts, by the job's key.

    A failed attempt that got further than all before it is free: it does not count as a retry, because the job only
    needs more time than one attempt has. A job that is not watched has no free attempt.
    """

    def __init__(self) -> None:
        self._folders: dict[str, Sequence[Path]] = {}
        self._furthest: dict[str, tuple[int, int]] = {}
        self._free: Counter[str] = Counter()

    def watch(self, folders: Mapping[str, Sequence[Path]]) -> None:
        """Note how far each job has come in its folders. Call it before the jobs start."""
        self._folders = dict(folders)
        self._furthest = {key: position(own) for key, own in folders.items()}

    def free_after_failure(self, key: str) -> int:
        """How many of the job's attempts were free, including the one that has just failed."""
        if key in self._folders and (reached := position(self._folders[key])) > self._furthest[key]:
            self._furthest[key] = reached
            self._free[key] += 1
        return self._free[key]

    def memory(self, key: str, first: int, attempt: int) -> int:
        """The memory to request. It starts at `first`, and doubles after each attempt that got no further."""
        return int(first * 2 ** (attempt - 1 - self._free[key]))

    @staticmethod
    def runtime(first: int, attempt: int, ceiling: int) -> int:
        """The time to request. It starts at `first`, and doubles after each attempt, up to `ceiling`."""
        return int(min(first * 2 ** (attempt - 1), ceiling))
