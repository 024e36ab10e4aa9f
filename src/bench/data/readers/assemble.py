"""The last step of every reader: filter the pairs, then build content for the targets that remain."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import Content, ContentKind, Dataset
from bench.data.readers.pairs import core_filter, note
from bench.data.readers.timeline import divide_by_time
from bench.data.spec import DatasetConfig
from bench.errors import BenchError
from bench.features.content import CountEncoder, VectorEncoder
from bench.features.text import Vocabulary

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
    times: csr_array | None = None,
) -> Dataset:
    """With `times`, which holds each pair's seconds, the parts are made by time and encoders see training targets only.

    Otherwise encoders are fitted on warm and cold targets together: content is known before any pair is.
    """
    parts, rows, columns = core_filter(parts, users, targets, config, notes)
    fitted_on, debuts = np.arange(len(columns)), None
    if times is not None:
        timeline = divide_by_time(times[rows][:, columns], config, notes)
        parts, rows, debuts = timeline.parts, rows[timeline.users], timeline.debuts
        fitted_on = np.flatnonzero(debuts == 0)
    users, targets = [users[row] for row in rows], [targets[column] for column in columns]
    kind: ContentKind
    if callable(content):
        found = content(set(targets))
        note(notes, f"{config.cold} with no row of content", sum(target not in found for target in targets))
        texts = [found.get(target, "") for target in targets]
        vocabulary = Vocabulary.fit([texts[index] for index in fitted_on], **config.text.model_dump())
        kind, values = "words", vocabulary.transform(texts)
    else:
        kind, values = content[0], content[1][columns]
    if not any(values[np.intersect1d(part.indices, fitted_on)].nnz for part in parts.values()):
        raise BenchError(f"none of the {config.cold} that have a pair has content. Do the files use the same ids?")
    if user_items is not None:
        user_items = user_items[rows] if user_items.nnz else None
    built = build_content(kind, values, config.components, fitted_on)
    return Dataset(config.cold, users, targets, parts, built, user_items, notes, debuts)


def build_content(
    kind: ContentKind, values: csr_array, components: int, fitted_on: np.ndarray | None = None
) -> Content:
    """All forms of the content, by encoders that are fitted on the rows `fitted_on`, or else on all."""
    values = csr_array(values, dtype=np.float32)
    values.sort_indices()
    seen = values if fitted_on is None else values[fitted_on]
    encoder = VectorEncoder.fit(seen) if kind == "vectors" else CountEncoder.fit(seen, components)
    return Content(kind, values, *encoder.transform(values))
