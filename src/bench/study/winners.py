"""The settings that won on the validation parts of the development data sets, from which other searches start."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from bench.data.spec import DatasetSpec, Kind
from bench.schema import Schema, read_yaml, shared_path
from bench.tuning.space import Space, nearest

_FILE = "config/winners.yaml"


class Winner(Schema):
    settings: dict[str, Any]
    epoch: int = 0
    """The epoch with its best validation value. It is 0 for a model that has no epochs."""


class Development(Schema):
    """One development data set, and the winner of each model's search on it."""

    cold: Kind
    winners: dict[str, Winner]


@cache
def winners() -> dict[str, Development]:
    return {name: Development.parse(own, _FILE) for name, own in read_yaml(shared_path(_FILE)).items()}


def starts(model: str, dataset: DatasetSpec, space: Space, defaults: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The model's winners on the other development data sets, first those with the same cold side.

    Each is moved into `space`. One that then repeats the defaults or an earlier one is left out.
    """
    others = [
        own for name, own in winners().items() if name not in (dataset.name, dataset.base) and model in own.winners
    ]
    found = [{name: defaults[name] for name in space}]
    for other in sorted(others, key=lambda other: other.cold != dataset.config.cold):
        won = other.winners[model].settings
        start = found[0] | {name: nearest(space[name], won[name]) for name in space if name in won}
        if start not in found:
            found.append(start)
    return found[1:]


def needed_epochs(model: str, dataset: DatasetSpec) -> int:
    """The most epochs that one of the model's winners with this cold side needed to reach its best value."""
    alike = (own.winners for own in winners().values() if own.cold == dataset.config.cold)
    return max((own[model].epoch for own in alike if model in own), default=0)
