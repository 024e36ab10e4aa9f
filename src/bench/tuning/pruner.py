"""Stops a trial whose validation curve has fallen behind those of earlier trials."""

from collections.abc import Mapping, Sequence
from typing import Any

#: The name of this rule in the keys of trials. Change it whenever the rule changes.
PRUNER = "best-quarter-with-trend"

#: One entry for each epoch of a run, with its `stage`, its `epoch` and, if it was validated, its `validation` value.
History = Sequence[Mapping[str, Any]]


def curve(history: History) -> list[float]:
    """The validation values of the latest stage in a run's history, in order."""
    return [
        entry["validation"] for entry in history if "validation" in entry and entry["stage"] == history[-1]["stage"]
    ]


class Pruner:
    """After a grace period, a trial continues only while it would be in the best quarter of the finished trials.

    Trials are compared by their best value after the same number of validations. The running trial is also credited
    with its gain over the second half of its curve, because the best settings often improve late. For the same
    reason, no trial is stopped before it has run `unpruned_epochs`.
    """

    def __init__(self, finished: Sequence[History], unpruned_epochs: int = 0) -> None:
        self._unpruned_epochs = unpruned_epochs
        self._curves = [values for values in map(curve, finished) if values]

    def stops(self, values: Sequence[float], grace: int, epochs: int) -> bool:
        """Whether to stop a trial whose curve after `epochs` is `values`. It first gets `grace` validations."""
        if not values or not self._curves or epochs < self._unpruned_epochs:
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
