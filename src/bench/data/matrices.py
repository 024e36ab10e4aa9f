"""Helpers for the sparse matrices that hold pairs and content."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array


def from_pairs(rows: ArrayLike, columns: ArrayLike, shape: tuple[int, int]) -> csr_array:
    """A binary matrix with sorted indices. Repeated pairs are merged."""
    at = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
    return binary(csr_array((np.ones(len(at[0]), np.float32), at), shape=shape))


def binary(matrix: csr_array) -> csr_array:
    result = csr_array(matrix != 0, dtype=np.float32)
    result.sort_indices()
    return result


def union(matrices: Iterable[csr_array | None]) -> csr_array:
    """The pairs that are in any of the matrices. None stands for an empty one."""
    return binary(reduce(add, (matrix for matrix in matrices if matrix is not None)))


def row_counts(matrix: csr_array) -> np.ndarray:
    return np.diff(matrix.indptr)


def column_counts(matrix: csr_array) -> np.ndarray:
    pieces = np.array_split(matrix.indices, 1 + (matrix.nnz >> 22))  # bincount copies its input at twice the size
    return sum((np.bincount(piece, minlength=matrix.shape[1]) for piece in pieces), np.zeros(matrix.shape[1], int))


def keep_columns(matrix: csr_array, keep: np.ndarray) -> csr_array:
    """`matrix` with the same shape and no entry in the columns where `keep` is false."""
    kept = matrix.copy()
    kept.data *= keep[matrix.indices]
    return binary(kept)


def padded(matrix: csr_array, shape: tuple[int, int]) -> csr_array:
    """`matrix` with empty rows and columns after its own."""
    result = matrix.copy()
    result.resize(shape)
    return result


def pack(matrices: Mapping[str, csr_array | None]) -> dict[str, np.ndarray]:
    """The matrices as plain arrays, for an archive."""
    arrays = {}
    for name, matrix in matrices.items():
        if matrix is not None:
            arrays[f"{name}.data"] = matrix.data.astype(np.float32, copy=False)
            arrays[f"{name}.indices"] = matrix.indices.astype(np.int32, copy=False)
            arrays[f"{name}.indptr"] = matrix.indptr.astype(np.int32)
            arrays[f"{name}.shape"] = np.array(matrix.shape, np.int64)
    return arrays


def unpack(arrays: Mapping[str, np.ndarray]) -> dict[str, csr_array]:
    names = [key.removesuffix(".shape") for key in arrays if key.endswith(".shape")]
    parts = {name: tuple(arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr")) for name in names}
    return {name: csr_array(parts[name], shape=tuple(arrays[f"{name}.shape"])) for name in names}


def matrix_digest(matrices: Mapping[str, csr_array | None]) -> str:
    state = hashlib.sha256()
    for name, array in sorted(pack(matrices).items()):
        state.update(name.encode())
        state.update(np.ascontiguousarray(array).data)
    return state.hexdigest()[:16]
