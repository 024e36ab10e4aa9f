"""From numbers and vectors to features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bench.features.attributes import Attributes

KNOTS = 10


@dataclass(frozen=True)
class Knots:
    """Shares each number out between the two nearest quantiles of its column, in proportion to their nearness.

    So near numbers have a high cosine, a linear model can fit a curve, and neither units nor outliers matter.
    """

    knots: dict[str, list[float]]
    """For each column, the quantiles that are its features."""

    @classmethod
    def fit(cls, attributes: Attributes) -> Self:
        knots = {}
        for name, column in sorted(attributes.of_type("number").items()):
            known = np.array(column)[~np.isnan(column)]
            distinct = np.unique(known)
            if len(distinct) > KNOTS:
                distinct = np.unique(np.quantile(known, np.linspace(0, 1, KNOTS), method="nearest"))
            knots[name] = distinct.tolist() if len(distinct) > 1 else []
        return cls(knots)

    @property
    def names(self) -> list[str]:
        return [f"{name}~{knot:.12g}" for name, knots in self.knots.items() for knot in knots]

    def transform(self, attributes: Attributes) -> np.ndarray:
        """(targets, knots). A number beyond the last knot counts as that one, and a missing one has no share."""
        shares = [
            np.interp(attributes.columns[name], knots, unit)
            for name, knots in self.knots.items()
            for unit in np.eye(len(knots))
        ]
        return np.nan_to_num(np.stack(shares, axis=1)).astype(np.float32)


@dataclass(frozen=True)
class Vector:
    """A column of vectors, as they are."""

    column: str
    size: int

    @property
    def names(self) -> list[str]:
        return [f"{self.column}[{dimension}]" for dimension in range(self.size)]

    def transform(self, attributes: Attributes) -> np.ndarray:
        return np.asarray(attributes.columns[self.column], np.float32)
