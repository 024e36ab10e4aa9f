"""The order of models over several data sets.

Each function takes a (data sets, models) array with one mean for each data set. Folds are not data sets.
"""

from dataclasses import dataclass

import numpy as np

from bench.stats import ALPHA
from bench.stats.places import ranks

RESAMPLES = 2000


def mean_ranks(means: np.ndarray) -> np.ndarray:
    """(models,) each model's rank among the others, averaged over the data sets. Rank 1 is best."""
    return ranks(means, "average").mean(0)


def mean_rank_intervals(means: np.ndarray) -> np.ndarray:
    """(models, 2) the middle 95% of each model's mean rank when the data sets are drawn with replacement."""
    drawn = np.random.default_rng(0).integers(len(means), size=(RESAMPLES, len(means)))
    return np.quantile(ranks(means, "average")[drawn].mean(1), [ALPHA / 2, 1 - ALPHA / 2], axis=0).T


def shares_of_best(means: np.ndarray, best: np.ndarray) -> np.ndarray:
    """(models,) each model's value over the (data sets,) best values, averaged over the data sets.

    Where the best value is 0, every model is as good as the best.
    """
    return np.divide(means, best[:, None], out=np.ones_like(means), where=best[:, None] > 0).mean(0)


@dataclass(frozen=True)
class Friedman:
    p_value: float
    """Of Friedman's test, which asks whether any of the models differ."""
    pairwise: np.ndarray
    """(models, models) the p-values of Nemenyi's test."""


def friedman(means: np.ndarray) -> Friedman | None:
    """None with fewer than three data sets or three models, or if no two models differ."""
    own = ranks(means, "average")
    if min(means.shape) < 3 or not np.ptp(own, axis=1).any():
        return None
    import scikit_posthocs
    from scipy.stats import friedmanchisquare

    pairwise = scikit_posthocs.posthoc_nemenyi_friedman(own).to_numpy()
    return Friedman(float(friedmanchisquare(*own.T).pvalue), pairwise)
