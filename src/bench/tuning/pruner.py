"""Stops a trial whose validation curve has fallen behind those of earlier trials. Its schedule is never shortened."""

from collections.abc import Mapping, Sequence
from typing import Any

#: Its name in the keys of trials. Another rule needs another name.
PRUNER = "best-quarter-with-trend"

History = Sequence[Mapping[str, Any]]


def curve(history: History) -> list[float]:
    """The validation values of the last stage that has begun."""
    return [
        entry["validation"] for entry in history if "validation" in entry and entry["stage"] == history[-1]["stage"]
    ]


class Pruner:
    """After a grace period, a trial goes on only while it would be in the best quarter of those that ran to their end.

    Each is taken at its best value so far, and one that has ended keeps its best. The trial is also credited with what
    it gained over the second half of its curve, since the best settings are often those that rise late.
    """

    def __init__(self, finished: Sequence[History]) -> None:
        self._curves = [values for values in map(curve, finished) if values]

    def stops(self, values: Sequence[float], grace: int) -> bool:
        """`values` is the trial's curve so far. It is not stopped before it has `grace` of them."""
        if not values or not self._curves:
            return False
        import optuna  # slow to import, and only later trials need it

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        step, pruner = len(values), optuna.pruners.PercentilePruner(25, n_startup_trials=1, n_warmup_steps=grace)
        study = optuna.create_study(direction="maximize", pruner=pruner)
        for other in self._curves:
            study.add_trial(optuna.trial.create_trial(value=max(other), intermediate_values={step: max(other[:step])}))
        trial = study.ask()
        trial.report(2 * max(values) - max(values[: max(step // 2, 1)]), step)
        return trial.should_prune()
