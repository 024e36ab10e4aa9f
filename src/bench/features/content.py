"""From (targets, features) values to the two further forms of content that models read: unit rows, and dense ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from bench.features.scaling import Scaler
from bench.features.text import inverse_frequencies


@dataclass(frozen=True)
class VectorEncoder:
    """For vectors as a user gave them."""

    scaler: Scaler

    @classmethod
    def fit(cls, vectors: csr_array) -> Self:
        return cls(Scaler.fit(vectors.toarray()))

    def transform(self, vectors: csr_array) -> tuple[csr_array, np.ndarray]:
        return csr_array(normalize(vectors)), self.scaler.transform(vectors.toarray())


@dataclass(frozen=True)
class CountEncoder:
    """For counts of words or items. The unit rows are sublinear tf-idf, and the dense ones are SVD components."""

    tfidf: TfidfTransformer
    idf: np.ndarray
    basis: np.ndarray
    """(features, components)"""
    scaler: Scaler

    @classmethod
    def fit(cls, counts: csr_array, components: int) -> Self:
        idf = inverse_frequencies(counts)
        weighted = _weighted(counts, idf)
        with threadpool_limits(1):  # the same bytes whatever the machine's thread count
            _, spectrum, right = randomized_svd(weighted, min(components, *counts.shape), n_iter=5, random_state=0)
        # Components past the rank are rounding noise, which standardising would blow up. Projecting, where the left
        # vectors would do, gives targets with equal content exactly equal rows, and empty ones exactly zero.
        basis = right[spectrum >= 1e-4 * spectrum[0]].T
        return cls(TfidfTransformer(sublinear_tf=True).fit(counts), idf, basis, Scaler.fit(weighted @ basis))

    def transform(self, counts: csr_array) -> tuple[csr_array, np.ndarray]:
        dense = self.scaler.transform(_weighted(counts, self.idf) @ self.basis)
        return csr_array(self.tfidf.transform(counts), dtype=np.float32), dense


def _weighted(counts: csr_array, idf: np.ndarray) -> csr_array:
    weighted = counts.copy()
    weighted.data = (np.log1p(counts.data) * idf[counts.indices]).astype(np.float32)
    return weighted
