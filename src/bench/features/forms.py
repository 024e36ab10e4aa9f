"""From (targets, features) values to the two further forms of content that models read: unit rows, and dense ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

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


@dataclass(frozen=True)
class CountForms:
    """Makes the unit rows (sublinear tf-idf) and dense rows (SVD components) of words, categories or items."""

    smooth_idf: np.ndarray
    """The inverse document frequencies of the unit rows. `idf` has those of the dense rows."""
    idf: np.ndarray
    basis: np.ndarray
    """(features, components)"""
    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, counts: csr_array, components: int) -> Self:
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.utils.extmath import randomized_svd
        from threadpoolctl import threadpool_limits

        idf = inverse_frequencies(counts)
        weighted = _weighted(counts, idf)
        with threadpool_limits(1):  # the same bytes whatever the machine's thread count
            _, spectrum, right = randomized_svd(weighted, min(components, *counts.shape), n_iter=5, random_state=0)
        # Components past the rank are rounding noise, which standardising would blow up. Projecting, where the left
        # vectors would do, gives targets with equal content exactly equal rows, and empty ones exactly zero.
        basis = np.ascontiguousarray(right[spectrum >= 1e-4 * spectrum[0]].T)
        scaler = Scaler.fit(weighted @ basis)
        return cls(TfidfTransformer().fit(counts).idf_, idf, basis, scaler.mean, scaler.deviation)

    def transform(self, counts: csr_array) -> tuple[csr_array, np.ndarray]:
        from sklearn.feature_extraction.text import TfidfTransformer

        tfidf = TfidfTransformer(sublinear_tf=True)
        tfidf.idf_ = self.smooth_idf
        dense = Scaler(self.mean, self.deviation).transform(_weighted(counts, self.idf) @ self.basis)
        return csr_array(tfidf.transform(counts), dtype=np.float32), dense


def unit_rows(matrix: csr_array) -> csr_array:
    from sklearn.preprocessing import normalize

    return csr_array(normalize(matrix.astype(np.float64)), dtype=np.float32)


def _weighted(counts: csr_array, idf: np.ndarray) -> csr_array:
    weighted = counts.copy()
    weighted.data = (np.log1p(counts.data) * idf[counts.indices]).astype(np.float32)
    return weighted
