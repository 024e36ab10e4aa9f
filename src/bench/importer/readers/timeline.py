"""The division of pairs at two moments."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import PARTS
from bench.data.matrices import from_pairs, row_counts
from bench.data.spec import DatasetConfig
from bench.data.times import TimeError, describe, to_seconds
from bench.errors import BenchError
from bench.importer.readers.pairs import note


@dataclass(frozen=True)
class Timeline:
    users: np.ndarray
    """The rows that have a training pair. The others are left out."""
    parts: dict[str, csr_array]
    """(those users, targets)"""
    debuts: np.ndarray
    """See `Dataset.debuts`."""


def divide_by_time(times: csr_array, config: DatasetConfig, notes: dict[str, int]) -> Timeline:
    """`times` holds each pair's seconds. A pair at one of the two moments belongs to the later part."""
    pairs = times.tocoo()
    moments = [_moment(value, pairs.data, config) for value in config.split_times]
    places = np.searchsorted(moments, pairs.data, side="right")
    if moments[0] >= moments[1] or len(set(places.tolist())) < len(PARTS):
        raise BenchError(
            f"a split at {describe(moments[0])} and at {describe(moments[1])} leaves a part empty: the pairs run from "
            f"{describe(pairs.data.min())} to {describe(pairs.data.max())}. Choose other `split_times`."
        )
    parts = {
        name: from_pairs(pairs.row[places == place], pairs.col[places == place], times.shape)
        for place, name in enumerate(PARTS)
    }
    debuts = np.full(times.shape[1], len(PARTS), np.int8)
    np.minimum.at(debuts, pairs.col, places.astype(np.int8))
    known, side = row_counts(parts["train"]) > 0, "items" if config.cold == "users" else "users"
    note(notes, f"pairs before {describe(moments[0])}", parts["train"].nnz)
    note(notes, f"pairs from {describe(moments[1])} on", parts["test"].nnz)
    note(notes, f"{side} left out for having no training pair", int((~known).sum()))
    for name in PARTS[1:]:
        note(notes, f"{name} pairs left out with those {side}", parts[name][~known].nnz)
    return Timeline(np.flatnonzero(known), {name: part[known] for name, part in parts.items()}, debuts)


def _moment(value: float | str, seconds: np.ndarray, config: DatasetConfig) -> float:
    if isinstance(value, float) and 0 < value < 1:
        return float(np.quantile(seconds, value))
    try:
        return float(to_seconds([str(value).removesuffix(".0")], config.day_first)[0])
    except TimeError as error:
        raise BenchError(f"split_times: {error}") from None
