"""The ways to divide a data set's pairs into training, validation and test: one file for each splitter.

A file here that defines a `Splitter` with a `name` is found with no other edit. This package may import `importer`,
`data` and `features`.
"""

from collections.abc import Mapping
from functools import cache

from bench.data.dataset import PARTS, Dataset
from bench.data.spec import SplitSpec
from bench.data.split import Split
from bench.discovery import named_classes
from bench.errors import BenchError, unknown
from bench.splitting.base import Splitter


@cache
def splitters() -> Mapping[str, type[Splitter]]:
    return named_classes(__name__, Splitter)


def find_splitter(name: str) -> type[Splitter]:
    if name not in splitters():
        raise BenchError(unknown("split", name, splitters()))
    return splitters()[name]


def make_split(dataset: Dataset, spec: SplitSpec) -> Split:
    """Build the split that `spec` names. It is not yet validated, so that the audit can describe a bad one."""
    _require_columns(dataset, spec)
    parts = find_splitter(spec.method)(**spec.options).divide(dataset, spec)
    if (lost := dataset.is_lost).any():  # they are not new, and are never positives
        parts = parts._replace(excluded={name: lost | parts.excluded.get(name, False) for name in PARTS[1:]})
    return Split(
        dataset,
        **parts._asdict(),
        cold=spec.holdout == "targets",
        rebuild_user_items=spec.rebuilds_user_items,
        caps_weights=spec.is_fold,
        accepts_counts=spec.dataset.config.states_content,
    )


def _require_columns(dataset: Dataset, spec: SplitSpec) -> None:
    """Refuse a split that needs a column which could not be read, or that would replace the user's parts unasked."""
    if spec.by_time and dataset.times is None:
        raise BenchError(dataset.faults.get("time", f"a split by time needs times, and {spec.dataset.name} has none"))
    asks_for_other_parts = spec.by_time or spec.dataset.config.split in ("random", "time")
    if "split" in dataset.faults and (not asks_for_other_parts or "released" in (spec.method, spec.built_on)):
        raise BenchError(dataset.faults["split"])
