"""From (targets, features) values to the forms of content that models read: unit rows, dense rows and components."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from bench.errors import BenchError
from bench.features.scaling import Scaler
from bench.features.text import inverse_frequencies


@dataclass(frozen=True)
class VectorForms:
    """Makes the unit and dense rows of vectors and numbers, which are only scaled."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, pieces: Callable[[], Iterable[np.ndarray]]) -> Self:
        """`pieces` gives the rows a few at a time, and can be called again."""
        scaler = Scaler.fit_in_pieces(pieces)
        return cls(scaler.mean, scaler.deviation)

    def transform(self, vectors: csr_array) -> tuple[csr_array, np.ndarray]:
        return unit_rows(vectors), Scaler(self.mean, self.deviation).transform(vectors.toarray())

    def components(self, vectors: csr_array) -> np.ndarray:
        """Vectors are dense already, so their unit rows serve."""
        return unit_rows(vectors).toarray()


@dataclass(frozen=True)
class CountForms:
    """Makes the forms of words, categories or items.

    Unit rows are sublinear tf-idf at length 1, and components are their SVD. Dense rows are the standardised SVD of
    tf-idf that is not scaled, as in the code of DropoutNet, Heater and JTCN.
    """

    smooth_idf: np.ndarray
    """The inverse document frequencies of the unit rows. `idf` has those of the dense rows."""
    idf: np.ndarray
    basis: np.ndarray
    """(features, components)"""
    mean: np.ndarray
    deviation: np.ndarray
    unit_basis: np.ndarray | None = None
    """(features, components) for the unit rows. Data that an earlier release stored has none."""

    @classmethod
    def fit(cls, counts: csr_array, components: int) -> Self:
        from sklearn.feature_extraction.text import TfidfTransformer

        idf, smooth_idf = inverse_frequencies(counts), TfidfTransformer().fit(counts).idf_
        weighted = _weighted(counts, idf)
        basis, unit_basis = (_svd_basis(rows, components) for rows in (weighted, _unit_tfidf(counts, smooth_idf)))
        scaler = Scaler.fit(weighted @ basis)
        return cls(smooth_idf, idf, basis, scaler.mean, scaler.deviation, unit_basis)

    def transform(self, counts: csr_array) -> tuple[csr_array, np.ndarray]:
        dense = Scaler(self.mean, self.deviation).transform(_weighted(counts, self.idf) @ self.basis)
        return _unit_tfidf(counts, self.smooth_idf), dense

    def components(self, counts: csr_array) -> np.ndarray:
        if self.unit_basis is None:
            raise BenchError("an earlier release prepared this data, without `components`. Repeat `bench run`.")
        return dense_unit_rows(_unit_tfidf(counts, self.smooth_idf) @ self.unit_basis)


def _svd_basis(rows: csr_array, components: int) -> np.ndarray:
    """(features, at most `components`) the leading right singular vectors.

    Projecting on them, where the left vectors would do, gives targets with equal content exactly equal rows, and empty
    ones exactly zero.
    """
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):  # the same bytes whatever the machine's thread count
        _, spectrum, right = randomized_svd(rows, min(components, *rows.shape), n_iter=5, random_state=0)
    # Components past the rank are rounding noise, which standardising would blow up.
    return np.ascontiguousarray(right[spectrum >= 1e-4 * spectrum[0]].T)


def _unit_tfidf(counts: csr_array, smooth_idf: np.ndarray) -> csr_array:
    from sklearn.feature_extraction.text import TfidfTransformer

    tfidf = TfidfTransformer(sublinear_tf=True)
    tfidf.idf_ = smooth_idf
    return csr_array(tfidf.transform(counts), dtype=np.float32)


def dense_unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows of length 1. One that is zero but for rounding stays small."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-3)


def unit_rows(matrix: csr_array) -> csr_array:
    from sklearn.preprocessing import normalize

    return csr_array(normalize(matrix.astype(np.float64)), dtype=np.float32)


def _weighted(counts: csr_array, idf: np.ndarray) -> csr_array:
    weighted = counts.copy()
    weighted.data = (np.log1p(counts.data) * idf[counts.indices]).astype(np.float32)
    return weighted
