"""Corrections for testing many pairs at once. The tests that are corrected together are a *family*."""

import gc
from collections.abc import Sequence
from typing import NamedTuple

from bench.stats import ALPHA


class Corrected(NamedTuple):
    """The corrected p-values of one test. Both are None if the pair could not be tested."""

    q_value: float | None = None
    """Benjamini and Hochberg's, which limits the expected share of false calls among the significant ones."""
    p_holm: float | None = None
    """Holm's, which limits the chance of any false call. It is reported, and decides nothing."""

    @property
    def significant(self) -> bool:
        return self.q_value is not None and self.q_value < ALPHA


def correct(p_values: Sequence[float | None]) -> list[Corrected]:
    """Correct one family's p-values. None stands for a pair that was not tested, and does not count in the family."""
    if not (tested := [p for p in p_values if p is not None]):
        return [Corrected()] * len(p_values)
    from scipy.stats import false_discovery_control
    from statsmodels.stats.multitest import multipletests

    gc.freeze()  # statsmodels collects garbage in each call, which takes 0.2 s once torch is loaded
    holm = multipletests(tested, method="holm")[1]
    gc.unfreeze()
    corrected = map(Corrected, false_discovery_control(tested, method="bh").tolist(), holm.tolist())
    return [Corrected() if p is None else next(corrected) for p in p_values]
