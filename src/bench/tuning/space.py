"""A search space as jobs hold it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

#: For each setting, a list of values or {low, high, log}.
Space = Mapping[str, Any]


def holds(values: Any, value: Any) -> bool:
    """Whether the value is among those of one setting of a space."""
    if isinstance(values, Mapping):
        return value is not None and values["low"] <= value <= values["high"]
    return value in values


def at_edge(values: Any, value: Any) -> bool:
    """Whether the value is in the outer 5% at an end of a range, or is an extreme of three or more listed numbers."""
    if not isinstance(value, int | float):
        return False
    if isinstance(values, Mapping):
        marks = (np.geomspace if values["log"] else np.linspace)(values["low"], values["high"], 21)
        return not marks[1] < value < marks[-2]
    ordered = len(values) > 2 and all(isinstance(other, int | float) for other in values)
    return ordered and not min(values) < value < max(values)
