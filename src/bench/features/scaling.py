"""The standardisation that DropoutNet, Heater and JTCN apply to content and to pretrained factors."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Scaler:
    """Gives each column zero mean and unit variance. Rows of zeros stand for no content, and stay as they are."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        return cls.fit_in_pieces(lambda: [values[values.any(axis=1)].astype(np.float64)])

    @classmethod
    def fit_in_pieces(cls, pieces: Callable[[], Iterable[np.ndarray]]) -> Self:
        """Fit without holding all rows. `pieces` gives them a few at a time, and is called twice."""
        sums = [(piece.any(axis=1).sum(), piece.sum(axis=0, dtype=np.float64)) for piece in pieces()]
        count = max(sum(rows for rows, _ in sums), 1)
        mean = np.sum([total for _, total in sums], axis=0) / count
        deviation = np.sqrt(sum(np.square(piece[piece.any(axis=1)] - mean).sum(axis=0) for piece in pieces()) / count)
        return cls(mean, np.where(deviation > 1e-12, deviation, 1))

    def transform(self, values: np.ndarray, limit: float = 5.0) -> np.ndarray:
        """The result is clipped to `limit`."""
        result, used = np.zeros(values.shape, np.float32), values.any(axis=1)
        result[used] = np.clip((values[used] - self.mean) / self.deviation, -limit, limit)
        result[np.abs(result) < 1e-5] = 0
        return result


def standardise(values: np.ndarray, limit: float = 5.0) -> np.ndarray:
    return Scaler.fit(values).transform(values, limit)
