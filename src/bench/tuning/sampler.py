"""The tuner. It is a function of the earlier trials' records, so it needs no database and can stop at any trial."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from bench.storage import derive_seed
from bench.tuning.space import Space, holds

_RANDOM_TRIALS = 4


class Trial(Protocol):
    """All that the tuner sees of a record."""

    @property
    def settings(self) -> dict[str, Any]: ...

    @property
    def selection_value(self) -> float | None:
        """None if the trial diverged."""


def suggest(space: Space, earlier: Sequence[Trial]) -> dict[str, Any]:
    """The next trial's values. The first trial changes nothing."""
    if not earlier:
        return {}
    import optuna  # slow to import, and only later trials need it

    kinds = optuna.distributions
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions: dict[str, kinds.BaseDistribution] = {}
    for name, values in sorted(space.items()):
        if isinstance(values, Mapping):
            default = earlier[0].settings[name]
            whole = isinstance(values["low"] if default is None else default, int)
            distributions[name] = (kinds.IntDistribution if whole else kinds.FloatDistribution)(**values)
        else:
            distributions[name] = kinds.CategoricalDistribution(values)
    seed = derive_seed("tuning", len(earlier)) % 2**32
    # On a handful of trials a Gaussian process gets closer to a smooth optimum than TPE, which returns to bad regions.
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.GPSampler(seed=seed, n_startup_trials=_RANDOM_TRIALS)
    )
    tried = [{name: record.settings[name] for name in space} for record in earlier]
    for values, record in zip(tried, earlier, strict=True):
        if all(holds(space[name], value) for name, value in values.items()):  # the defaults may lie outside
            value = record.selection_value or 0.0
            study.add_trial(optuna.trial.create_trial(params=values, distributions=distributions, value=value))
    # A discrete space or an optimum at an edge makes repeats likely, and a repeat would waste a trial of the budget.
    at_random = optuna.samplers.RandomSampler(seed)
    for _ in range(50):
        if (values := study.ask(distributions).params) not in tried:
            return values
        study.sampler = at_random
    return tried[-1]


def best_trial(trials: Sequence[Trial]) -> int:
    """The earliest of those with the best validation value. If all diverged, the defaults."""
    return max(
        range(len(trials)), key=lambda number: -1 if (value := trials[number].selection_value) is None else value
    )
