"""Proposes the settings of a search's trials, from the records of its earlier trials.

Trials run in waves of `at_once`. A proposal depends only on earlier waves, so a search needs no database, and the order
in which trials finish changes nothing.
"""

from collections.abc import Sequence
from typing import Any, Protocol

from bench.storage import derive_seed
from bench.tuning.space import Between, Space, holds

#: The name of this sampler in the keys of trials.
SAMPLER = "gp"
_RANDOM_TRIALS = 4


class Trial(Protocol):
    """The part of a trial's record that the sampler reads."""

    @property
    def settings(self) -> dict[str, Any]: ...

    @property
    def selection_value(self) -> float | None:
        """The validation value of the selection measure, or None if the trial diverged."""

    @property
    def pruned(self) -> bool: ...


def known_trials(number: int, at_once: int) -> int:
    """How many trials must have finished before trial `number` (from 0) can be proposed.

    The first trial is a wave of its own, so that the pruner has a curve to compare the next trials with.
    """
    return max(number - number % at_once, min(number, 1))


def suggest(
    space: Space, known: Sequence[Trial], number: int, at_once: int, starts: Sequence[dict[str, Any]] = ()
) -> dict[str, Any]:
    """The searched settings of trial `number`, given its `known_trials`. Trial 0 keeps the model's defaults.

    The next trials take the `starts`, in place of random settings. The earlier trials of the same wave are proposed
    again and assumed to score the average, so that this trial does not repeat them.
    """
    if not known:
        return {}
    tried = [({name: trial.settings[name] for name in space}, trial.selection_value or 0.0) for trial in known]
    average = sum(value for _, value in tried) / len(tried)
    # Two proposals at an end of a range can differ by rounding alone. Stored sequential searches count them as two.
    digits = 6 if at_once > 1 else 17
    while len(tried) <= number:
        if len(tried) <= len(starts):
            tried.append((starts[len(tried) - 1], average))
        else:
            tried.append((_propose(space, tried, _RANDOM_TRIALS + len(tried) - len(known), digits), average))
    return tried[-1][0]


def _propose(
    space: Space, tried: Sequence[tuple[dict[str, Any], float]], random_trials: int, digits: int
) -> dict[str, Any]:
    """A setting that differs from all `tried` in `digits` digits. The first `random_trials` are drawn at random."""
    import optuna  # slow to import, and only later trials need it

    kinds = optuna.distributions
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions: dict[str, kinds.BaseDistribution] = {}
    for name, allowed in sorted(space.items()):
        if isinstance(allowed, Between):
            default = tried[0][0][name]
            whole = isinstance(allowed.low if default is None else default, int)
            distributions[name] = (kinds.IntDistribution if whole else kinds.FloatDistribution)(**vars(allowed))
        else:
            distributions[name] = kinds.CategoricalDistribution(allowed)
    seed = derive_seed("tuning", len(tried)) % 2**32
    # On a handful of trials a Gaussian process gets closer to a smooth optimum than TPE, which returns to bad regions.
    study = optuna.create_study(
        direction="maximize", sampler=optuna.samplers.GPSampler(seed=seed, n_startup_trials=random_trials)
    )
    for values, value in tried:
        if all(holds(space[name], own) for name, own in values.items()):  # the defaults may lie outside
            study.add_trial(optuna.trial.create_trial(params=values, distributions=distributions, value=value))

    # A discrete space or an optimum at an edge makes repeats likely, and a repeat would waste a trial of the budget.
    def rounded(values: dict[str, Any]) -> dict[str, Any]:
        return {name: float(f"{own:.{digits}g}") if isinstance(own, float) else own for name, own in values.items()}

    at_random, taken = optuna.samplers.RandomSampler(seed), [rounded(values) for values, _ in tried]
    for _ in range(50):
        if rounded(values := study.ask(distributions).params) not in taken:
            return values
        study.sampler = at_random
    return tried[-1][0]


def final_value(trial: Trial) -> float:
    """The value by which trials are compared. It is -1 for a trial that diverged or was pruned."""
    return -1 if trial.pruned or trial.selection_value is None else trial.selection_value


def best_trial(trials: Sequence[Trial]) -> int:
    """The number of the first trial with the best validation value. If all diverged it is 0, the defaults."""
    return max(range(len(trials)), key=lambda number: final_value(trials[number]))
