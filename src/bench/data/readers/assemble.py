"""The last step of every reader: filter the pairs, then build content for the targets that remain."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import ContentKind, Dataset
from bench.data.features import build_content, count_words
from bench.data.readers.pairs import core_filter, note
from bench.data.spec import DatasetConfig
from bench.errors import BenchError

#: Given the ids of the targets that remain, returns the text of those that have one.
Texts = Callable[[set[str]], Mapping[str, str]]


def assemble(
    config: DatasetConfig,
    users: list[str],
    targets: list[str],
    parts: dict[str, csr_array],
    content: tuple[ContentKind, csr_array] | Texts,
    notes: dict[str, int],
    user_items: csr_array | None = None,
) -> Dataset:
    parts, rows, columns = core_filter(parts, users, targets, config, notes)
    users, targets = [users[row] for row in rows], [targets[column] for column in columns]
    kind: ContentKind
    if callable(content):
        texts = content(set(targets))
        note(notes, f"{config.cold} with no row of content", sum(target not in texts for target in targets))
        kind, values = "words", count_words([texts.get(target, "") for target in targets], config.text)
    else:
        kind, values = content[0], content[1][columns]
    if not any(values[np.unique(part.indices)].nnz for part in parts.values()):
        raise BenchError(f"none of the {config.cold} that have a pair has content. Do the files use the same ids?")
    if user_items is not None:
        user_items = user_items[rows] if user_items.nnz else None
    return Dataset(
        config.cold, users, targets, parts, build_content(kind, values, config.components), user_items, notes
    )
