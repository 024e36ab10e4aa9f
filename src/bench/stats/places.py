"""The places of models on one data set."""

from typing import Literal, NamedTuple

import numpy as np


class Place(NamedTuple):
    position: int
    """The position by the mean, from 1. Models with equal means share the better position."""
    best: int
    """1 plus the number of models that are significantly above."""
    worst: int
    """The number of models, minus those that are significantly below."""


def ranks(values: np.ndarray, ties: Literal["min", "average"]) -> np.ndarray:
    """Ranks along the last axis, with 1 for the highest value. Values that differ by rounding alone are tied."""
    from scipy.stats import rankdata

    return rankdata(-values.round(9), ties, axis=-1)


def places(means: np.ndarray, above: np.ndarray) -> list[Place]:
    """`means` is (models,). `above` is (models, models), and true where the row is significantly above the column."""
    columns = ranks(means, "min"), 1 + above.sum(0), len(means) - above.sum(1)
    return [Place(*map(int, place)) for place in zip(*columns, strict=True)]
