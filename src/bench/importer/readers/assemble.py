"""The last steps for every layout: filter the pairs, then encode the content of the targets that remain."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from bench.data.dataset import Dataset
from bench.data.inputs import Origin
from bench.data.leaks import column_leak, naming_columns
from bench.data.matrices import binary, column_counts
from bench.data.spec import DatasetConfig
from bench.features.attributes import Attributes
from bench.importer.readers.encoding import build_content, fit_content, given_blocks, require_content
from bench.importer.readers.pairs import core_filter
from bench.importer.readers.raw import Counts, RawData


def select(raw: RawData, config: DatasetConfig) -> RawData:
    """Apply the core filter, and read the content of the targets that it leaves."""
    parts, rows, columns = core_filter(raw.parts, raw.users, raw.targets, config, raw.notes)
    if config.core:
        raw = _with_targets_lost_to_core(raw, parts, columns)
    targets, content = [raw.targets[column] for column in columns.tolist()], raw.content
    if callable(content):
        content = content(targets)
    elif isinstance(content, Counts):
        content = content._replace(values=content.values[columns])
    elif len(columns) < content.size:
        content = content.take(columns)
    return replace(
        raw,
        users=[raw.users[row] for row in rows.tolist()],
        targets=targets,
        parts=parts,
        content=content,
        user_items=raw.user_items[rows] if raw.user_items is not None and raw.user_items.nnz else None,
        low_rated=None if raw.low_rated is None else raw.low_rated[rows][:, columns],
        lost_pairs=None if raw.lost_pairs is None else raw.lost_pairs[rows],
        times=raw.times[rows][:, columns] if config.core and raw.times is not None else raw.times,
    )


def _with_targets_lost_to_core(raw: RawData, parts: dict[str, csr_array], columns: np.ndarray) -> RawData:
    """Add to the lost targets those that the core filter left no pair. It kept `parts`, on the targets `columns`."""
    is_lost = sum(map(column_counts, raw.parts.values()), np.zeros(len(raw.targets), int)) > 0
    is_lost[columns[sum(map(column_counts, parts.values())) > 0]] = False
    lost = np.flatnonzero(is_lost)
    first, *others = (pairs[:, lost] for pairs in (*raw.parts.values(), raw.low_rated) if pairs is not None)
    blocks = [pairs for pairs in (raw.lost_pairs, sum(others, first)) if pairs is not None]
    return replace(
        raw,
        lost_targets=[*raw.lost_targets, *(raw.targets[target] for target in lost.tolist())],
        lost_pairs=binary(hstack(blocks, format="csr")),
    )


def assemble(raw: RawData, config: DatasetConfig, caches: Sequence[Path] = ()) -> Dataset:
    """Encode what `select` has left. `raw` loses its vectors, so that they are not held twice.

    Encoders are fitted on warm and cold targets together, since content is known before any pair is.
    """
    first, *others = raw.parts.values()
    pairs, inputs, leaks = binary(sum(others, first)), raw.inputs, []
    if isinstance(raw.content, Counts):
        require_content(raw.content.values, column_counts(pairs) > 0, config)
        content = build_content(raw.content.kind, raw.content.values, config.components, raw.content.names)
    else:
        assert isinstance(raw.content, Attributes)
        if config.layout == "tables" or isinstance(config.content, dict):
            naming = naming_columns(raw.content, pairs, raw.users)
            leaks = [column_leak(*found, stated=config.states_content) for found in naming]
        given = given_blocks(raw.content, config, caches)
        content, inputs = fit_content(raw.content, given, np.arange(len(raw.targets)), pairs, config, inputs)
    renamed = {role: header for role, header in config.columns.items() if role in ("user", "item", "bundle")}
    origin = Origin(layout=config.layout, renamed=raw.id_headers | renamed, tables=config.tables, columns=raw.columns)
    same = ("user_items", "notes", "faults", "low_rated", "lost_targets", "lost_pairs")
    kept: dict[str, Any] = {name: getattr(raw, name) for name in same}
    kept |= {"inputs": inputs, "leaks": leaks, "origin": origin}
    times = None if raw.times is None else raw.times.sorted_indices().data
    return Dataset(config.cold, raw.users, raw.targets, raw.parts, content, times=times, **kept)
