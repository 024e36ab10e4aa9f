"""Runs whose value lies far from that of a model's other seeds or folds."""

import numpy as np
from scipy import special

#: An outlier is this many robust standard deviations from the median (Iglewicz and Hoaglin).
_DEVIATIONS = 3.5
#: It must also be far enough to matter: by this share of the median, and by this distance.
_SHARE, _DISTANCE = 0.10, 0.002


def outliers(means: np.ndarray) -> list[int]:
    """The indices of the outliers among the (runs,) means. Fewer than four runs have none."""
    if len(means) < 4:
        return []
    median = float(np.median(means))
    deviation = float(np.median(abs(means - median)) / special.ndtri(0.75))
    return np.flatnonzero(abs(means - median) > max(_DEVIATIONS * deviation, _SHARE * median, _DISTANCE)).tolist()
