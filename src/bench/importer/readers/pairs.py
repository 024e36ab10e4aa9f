"""What readers share: the limits, matrices of pairs, and the count of what is merged or dropped."""

import numpy as np
from scipy.sparse import csr_array

from bench.data.matrices import from_pairs

MAX_IDS = 20_000_000
MAX_PAIRS = 200_000_000


def note(notes: dict[str, int], what: str, count: int) -> None:
    """Add to a count that the audit shows, unless it would be zero."""
    if count:
        notes[what] = notes.get(what, 0) + int(count)


def merged(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], notes: dict[str, int], of: str) -> csr_array:
    """The pairs as a binary matrix. Repeats are merged, and counted under the file name `of`."""
    matrix = from_pairs(rows, columns, shape)
    note(notes, f"repeated pairs merged in {of}", len(rows) - matrix.nnz)
    return matrix


def numbered(count: int) -> list[str]:
    return [str(index) for index in range(count)]
