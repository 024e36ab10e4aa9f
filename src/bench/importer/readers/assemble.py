"""The last steps for every layout: filter the pairs, then encode the content of the targets that remain."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, hstack

from bench.data.dataset import Content, ContentKind, Dataset
from bench.data.inputs import Input, Origin
from bench.data.leaks import column_leak, naming_columns
from bench.data.matrices import binary, column_counts, row_counts
from bench.data.spec import DatasetConfig
from bench.errors import BenchError
from bench.features.attributes import Attributes
from bench.features.categories import Categories, Members
from bench.features.encoder import Coder, Encoder, encode
from bench.features.numbers import Knots, Vector
from bench.features.sentences import Sentences
from bench.features.text import Vocabulary
from bench.importer.readers.pairs import core_filter, numbered
from bench.importer.readers.raw import Counts, RawData
from bench.importer.readers.timeline import divide_by_time


def select(raw: RawData, config: DatasetConfig) -> RawData:
    """Apply the core filter, and divide the pairs by time if they have times."""
    parts, rows, columns = core_filter(raw.parts, raw.users, raw.targets, config, raw.notes)
    if config.core:
        raw = _with_targets_lost_to_core(raw, parts, columns)
    late, late_pairs, debuts = rows[:0], None, None
    if raw.times is not None:
        timeline = divide_by_time(raw.times[rows][:, columns], config, raw.notes)
        late, late_pairs = (
            np.delete(rows, timeline.users),
            parts["train"][np.delete(np.arange(len(rows)), timeline.users)],
        )
        parts, rows, debuts = timeline.parts, rows[timeline.users], timeline.debuts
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
        low_rated=None if raw.low_rated is None else raw.low_rated[np.concatenate([rows, late])][:, columns],
        lost_pairs=None if raw.lost_pairs is None else raw.lost_pairs[np.concatenate([rows, late])],
        times=None,
        debuts=debuts,
        late_users=[raw.users[row] for row in late.tolist()],
        late_pairs=late_pairs,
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

    In a split by time, encoders are fitted on training targets. Otherwise they are fitted on warm and cold targets
    together: content is known before any pair is.
    """
    fitted_on = np.arange(len(raw.targets)) if raw.debuts is None else np.flatnonzero(raw.debuts == 0)
    first, *others = raw.parts.values()
    pairs, inputs, leaks = binary(sum(others, first)), raw.inputs, []
    if isinstance(raw.content, Counts):
        _require_content(raw.content.values, pairs, fitted_on, config)
        content = build_content(raw.content.kind, raw.content.values, config.components, fitted_on, raw.content.names)
    else:
        attributes = raw.content
        assert isinstance(attributes, Attributes)
        if config.layout == "tables" or isinstance(config.content, dict):
            naming = naming_columns(attributes, pairs, raw.users)
            leaks = [column_leak(*found, stated=config.states_content) for found in naming]
        coders = _fit_coders(attributes, fitted_on, config, caches)
        inputs = _with_features(raw, attributes, coders, config)
        if not (coders := [coder for coder in coders if coder.names]):
            causes = "; ".join(
                f"{entry.column} is {entry.outcome}" for entry in inputs if entry.column in attributes.types
            )
            raise BenchError(
                f"the {config.cold} have no content: {causes or _rare('word', config)}. Supply more, or change "
                "`text.min_texts` or `text.max_share`."
            )
        values = encode(coders, attributes)
        for name in attributes.of_type("vector"):
            del attributes.columns[name], attributes.types[name]
        _require_content(values, pairs, fitted_on, config)
        encoder = Encoder.fit(coders, values, fitted_on, config.components)
        content = Content(_kind(coders), values, encoder=encoder, raw=attributes)
    renamed = {role: header for role, header in config.columns.items() if role in ("user", "item", "bundle")}
    origin = Origin(layout=config.layout, renamed=raw.id_headers | renamed, tables=config.tables, columns=raw.columns)
    same = ("user_items", "notes", "debuts", "late_users", "late_pairs", "low_rated", "lost_targets", "lost_pairs")
    kept = {name: getattr(raw, name) for name in same}
    return Dataset(
        config.cold, raw.users, raw.targets, raw.parts, content, **kept, inputs=inputs, leaks=leaks, origin=origin
    )


def build_content(
    kind: ContentKind,
    values: csr_array,
    components: int,
    fitted_on: np.ndarray | None = None,
    names: list[str] | None = None,
) -> Content:
    """All forms of content that is already a matrix. The encoder is fitted on the rows `fitted_on`, or on all."""
    values = csr_array(values, dtype=np.float32)
    values.sort_indices()
    (count, width), names = values.shape, names or numbered(values.shape[1])
    coders: dict[str, Coder] = {"words": Vocabulary(names), "vectors": Vector("vectors", width)}
    rows = np.arange(count) if fitted_on is None else fitted_on
    encoder = Encoder.fit([coders.get(kind, Members(kind, names))], values, rows, components)
    return Content(kind, values, encoder=encoder, raw=Attributes(count, {}, {}))


def _require_content(values: csr_array, pairs: csr_array, fitted_on: np.ndarray, config: DatasetConfig) -> None:
    if not ((row_counts(values) > 0) & (column_counts(pairs) > 0))[fitted_on].any():
        raise BenchError(f"none of the {config.cold} that have a pair has content. Do the files use the same ids?")


def _fit_coders(attributes: Attributes, rows: np.ndarray, config: DatasetConfig, caches: Sequence[Path]) -> list[Coder]:
    """One for each block. Some may have no feature."""
    vectors, text = attributes.of_type("vector"), config.text
    others = {name: values for name, values in attributes.columns.items() if name not in vectors}
    seen = replace(attributes, columns=others).take(rows)
    if config.embeddings and not any(attributes.texts):
        raise BenchError("`embeddings` needs text, and no column is read as text. State one under `content`.")
    return [
        Sentences.fit(config.embeddings, caches)
        if config.embeddings
        else Vocabulary.fit(seen.texts, **text.model_dump()),
        Categories.fit(seen, most=text.words, min_targets=text.min_texts),
        Knots.fit(seen),
        *(Vector(name, values.shape[1]) for name, values in vectors.items()),
    ]


def _kind(coders: Sequence[Coder]) -> ContentKind:
    if all(isinstance(coder, Vocabulary) for coder in coders):
        return "words"
    return "vectors" if all(isinstance(coder, Vector | Sentences) for coder in coders) else "features"


def _rare(what: str, config: DatasetConfig) -> str:
    common = f" and in at most {config.text.max_share:.0%}" * (what == "word" and config.text.max_share < 1)
    return f"no {what} occurs in at least {config.text.min_texts} rows{common}"


def _with_features(raw: RawData, attributes: Attributes, coders: Sequence[Coder], config: DatasetConfig) -> list[Input]:
    """The inputs, where each column of content also says what features it gave."""
    text, categories, numbers, *_ = coders
    assert isinstance(categories, Categories) and isinstance(numbers, Knots)  # noqa: PT018
    shared = " in all text" * (len(attributes.of_type("text")) > 1)
    unit = f"dimensions by {Path(config.embeddings).name}" if config.embeddings else "words"
    found = dict.fromkeys(attributes.of_type("text"), (len(text.names), unit + shared, _rare("word", config)))
    found |= {
        name: (len(values), "values", f"it has one value, or {_rare('value', config)}")
        for name, values in categories.values.items()
    }
    found |= {name: (len(knots), "knots", "it has one value") for name, knots in numbers.knots.items()}
    files = {(Path(config.files[column.role]).name, column.name) for column in raw.columns}
    inputs = []
    for entry in raw.inputs:
        if (entry.file, entry.column) in files and entry.column in found:
            count, unit, lack = found[entry.column]
            entry = entry._replace(use=f"{entry.use}, {count:,} {unit}" if count else lack, used=bool(count))
        inputs.append(entry)
    return inputs
