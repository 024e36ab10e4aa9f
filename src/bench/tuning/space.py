"""A search space: the values that the tuner may give to each of some settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Between:
    """A search range, uniform in the logarithm unless `log` is false."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}

    low: int | float
    high: int | float
    log: bool = True

    def __post_init__(self) -> None:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError(f"{self} must run upward, and from above zero unless `log` is false")


#: For each setting, a range or a list of values.
Space = Mapping[str, Between | Sequence[Any]]


def holds(values: Between | Sequence[Any], value: Any) -> bool:
    """Whether `value` lies in the range, or is one of the listed `values`."""
    if isinstance(values, Between):
        return value is not None and values.low <= value <= values.high
    return value in values


def nearest(values: Between | Sequence[Any], value: Any) -> Any:
    """The value of the range or the list that is closest to `value`. Among values that are no numbers, the first."""
    if holds(values, value):
        return value
    if isinstance(values, Between):
        return values.low if value is None else min(max(value, values.low), values.high)
    numbers = [own for own in values if isinstance(own, int | float) and isinstance(value, int | float)]
    return min(numbers, key=lambda own: abs(own - value), default=values[0])


def at_edge(values: Between | Sequence[Any], value: Any) -> bool:
    """Whether the value is in the outer 5% at an end of a range, or is an extreme of three or more listed numbers."""
    if not isinstance(value, int | float):
        return False
    if isinstance(values, Between):
        marks = (np.geomspace if values.log else np.linspace)(values.low, values.high, 21)
        return not marks[1] < value < marks[-2]
    ordered = len(values) > 2 and all(isinstance(other, int | float) for other in values)
    return ordered and not min(values) < value < max(values)
