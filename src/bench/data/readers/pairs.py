"""What readers share: collecting pairs of ids, the core filter, and the count of what is merged or dropped."""

from array import array
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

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


class Pairs:
    """Pairs of text ids, held as two arrays of codes."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.left: dict[str, int] = {}
        self.right: dict[str, int] = {}
        self._rows, self._columns = array("i"), array("i")

    def add(self, left: str, right: str) -> None:
        self._rows.append(self.left.setdefault(left, len(self.left)))
        self._columns.append(self.right.setdefault(right, len(self.right)))
        if len(self._rows) > MAX_PAIRS or len(self.left) > MAX_IDS or len(self.right) > MAX_IDS:
            raise BenchError(f"{self.name} is past the limit of {MAX_PAIRS:,} pairs or {MAX_IDS:,} ids on a side")

    def matrix(self, left: Sequence[str], right: Sequence[str], notes: dict[str, int]) -> csr_array:
        """The pairs as a (left, right) matrix. The two lists must hold every id that was added."""
        rows, columns = _recode(self.left, left)[self._rows], _recode(self.right, right)[self._columns]
        return merged(rows, columns, (len(left), len(right)), notes, self.name)

    def first_times(self, left: Sequence[str], right: Sequence[str], seconds: np.ndarray) -> csr_array:
        """As `matrix`, with each pair's earliest time as its value. `seconds` has one for each call of `add`."""
        rows, columns = _recode(self.left, left)[self._rows], _recode(self.right, right)[self._columns]
        order = np.argsort(seconds, kind="stable")
        first = order[np.unique((rows.astype(np.int64) * len(right) + columns)[order], return_index=True)[1]]
        return csr_array((seconds[first], (rows[first], columns[first])), shape=(len(left), len(right)))


def _recode(codes: Mapping[str, int], order: Sequence[str]) -> np.ndarray:
    result = np.empty(len(codes), np.int32)
    for position, name in enumerate(order):
        if name in codes:
            result[codes[name]] = position
    return result


def all_ids(*groups: Iterable[str]) -> list[str]:
    """Sorted, so that the order of a file's rows changes nothing."""
    return sorted(set().union(*groups))


def core_filter(
    parts: dict[str, csr_array], users: list[str], targets: list[str], config: DatasetConfig, notes: dict[str, int]
) -> tuple[dict[str, csr_array], np.ndarray, np.ndarray]:
    """The parts without users and targets that have under `config.core` pairs, and the indices that are kept."""
    first, *others = parts.values()
    pooled = binary(sum(others, first))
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
    note(notes, "pairs dropped by the core filter", before - pooled.nnz)
    note(notes, f"{'items' if config.cold == 'users' else 'users'} dropped by the core filter", len(users) - len(rows))
    note(notes, f"{config.cold} dropped by the core filter", len(targets) - len(columns))
    return {name: binary(part[rows][:, columns]) for name, part in parts.items()}, rows, columns
