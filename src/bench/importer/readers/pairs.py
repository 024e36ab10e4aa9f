"""What readers share: matrices of pairs, the core filter, and the count of what is merged or dropped."""

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import CORE_NOTE
from bench.data.matrices import binary, column_counts, from_pairs, row_counts
from bench.data.spec import DatasetConfig
from bench.errors import BenchError

MAX_IDS = 20_000_000
MAX_PAIRS = 200_000_000


def note(notes: dict[str, int], what: str, count: int) -> None:
    if count:
        notes[what] = notes.get(what, 0) + int(count)


def merged(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], notes: dict[str, int], of: str) -> csr_array:
    matrix = from_pairs(rows, columns, shape)
    note(notes, f"repeated pairs merged in {of}", len(rows) - matrix.nnz)
    return matrix


def numbered(count: int) -> list[str]:
    return [str(index) for index in range(count)]


def core_filter(
    parts: dict[str, csr_array], users: list[str], targets: list[str], config: DatasetConfig, notes: dict[str, int]
) -> tuple[dict[str, csr_array], np.ndarray, np.ndarray]:
    """The parts without users and targets that have under `config.core` pairs, and the indices that are kept."""
    first, *others = parts.values()
    pooled = sum(others, first)
    rows, columns, before = np.arange(len(users)), np.arange(len(targets)), pooled.nnz
    while config.core:
        keep_rows, keep_columns = row_counts(pooled) >= config.core, column_counts(pooled) >= config.core
        rows, columns, pooled = rows[keep_rows], columns[keep_columns], pooled[keep_rows][:, keep_columns]
        if not config.repeat_core or (keep_rows.all() and keep_columns.all()):
            break
    if not pooled.nnz:
        cause = f"the {config.core}-core filter leaves none of {before:,}" if before else "none is in the files"
        rating = "" if config.min_rating is None else f" with a rating of at least {config.min_rating:g}"
        raise BenchError(f"there are no pairs{rating}: {cause}")
    note(notes, CORE_NOTE, before - pooled.nnz)
    note(notes, f"{'items' if config.cold == 'users' else 'users'} dropped by the core filter", len(users) - len(rows))
    note(notes, f"{config.cold} dropped by the core filter", len(targets) - len(columns))
    if config.core:
        parts = {name: binary(part[rows][:, columns]) for name, part in parts.items()}
    return parts, rows, columns
