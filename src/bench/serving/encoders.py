"""Fits a data set's encoders again on all of its content. A split by time fitted them on training targets alone."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.sparse import csr_array, hstack

from bench.data.dataset import Content, Dataset
from bench.data.matrices import column_counts
from bench.data.spec import DatasetConfig, TextOptions
from bench.features.categories import Categories
from bench.features.encoder import Coder, Encoder, _spans, encode
from bench.features.forms import CountForms
from bench.features.numbers import Knots
from bench.features.text import Vocabulary
from bench.importer.readers.assemble import _fit_coders, _kind
from bench.runs.ownership import Encoding


def encode_again(dataset: Dataset, encoding: Encoding | None) -> Dataset:
    """The data with the content that it would have if no target were held out.

    `encoding` has the data set's options. If the run's folder does not hold them, they are read off its encoders.
    """
    content, (raw, old) = dataset.content, dataset.content.source()
    encoding, everything = encoding or _implied_encoding(dataset), np.arange(raw.size)
    blocks = [(coder, content.values[:, span]) for coder, span in zip(old.coders, _spans(old.coders), strict=True)]
    if raw.columns:
        # Sentence embeddings and vectors do not depend on which targets there are. They are first and last.
        fixed = [block for block in blocks if not isinstance(block[0], Vocabulary | Categories | Knots)]
        first = 1 if old.embedded else 0
        learnt = [(coder, encode([coder], raw)) for coder in _learnt_coders(dataset, everything, encoding.text)]
        blocks = [*fixed[:first], *learnt, *fixed[first:]]
    coders, values = [coder for coder, _ in blocks], csr_array(hstack([block for _, block in blocks], format="csr"))
    encoder = Encoder.fit(coders, values, everything, encoding.components)
    # A column may give features only now, and new rows then need it.
    used = {name for coder in coders for name in _columns_of(coder, dataset)}
    inputs = [
        e._replace(use=raw.types[e.column], used=True) if e.column in used and not e.used else e for e in dataset.inputs
    ]
    kind = _kind(coders) if raw.columns else content.kind
    return replace(dataset, content=Content(kind, values, encoder=encoder, raw=raw), inputs=inputs)


def _learnt_coders(dataset: Dataset, rows: np.ndarray, text: TextOptions) -> list[Coder]:
    """The coders of words, categories and numbers that give a feature when they are fitted on these targets."""
    raw, old = dataset.content.source()
    if old.embedded:  # the text is not counted, so it needs no vocabulary
        raw = replace(raw, columns=raw.of_type("category", "categories", "number"))
    coders = _fit_coders(raw, rows, DatasetConfig(layout="tables", cold=dataset.kind, text=text), ())
    return [coder for coder in coders if coder.names]


def _columns_of(coder: Coder, dataset: Dataset) -> list[str]:
    """The columns of content from which a learnt coder makes a feature."""
    if isinstance(coder, Vocabulary):
        return list(dataset.content.source()[0].of_type("text"))
    features = coder.values if isinstance(coder, Categories) else coder.knots if isinstance(coder, Knots) else {}
    return [name for name, own in features.items() if own]


def _implied_encoding(dataset: Dataset) -> Encoding:
    """The options nearest to the defaults under which the training targets give the stored encoders."""
    assert dataset.debuts is not None
    rows = np.flatnonzero(dataset.debuts == 0)
    return Encoding(text=_implied_text(dataset, rows), components=_implied_components(dataset, rows))


def _implied_components(dataset: Dataset, rows: np.ndarray) -> int:
    """The width of the widest basis if the default would have given a wider one, and else at least the default."""
    encoder, usual = dataset.content.source()[1], int(DatasetConfig.model_fields["components"].default)
    blocks = zip(encoder.forms, _spans(encoder.coders), strict=True)
    widths = [(forms.basis.shape[1], span) for forms, span in blocks if isinstance(forms, CountForms)]
    if not widths:
        return usual
    width, span = max(widths, key=lambda own: own[0])
    if width >= usual or CountForms.fit(dataset.content.values[:, span][rows], usual).basis.shape[1] > width:
        return int(width)
    return usual


def _implied_text(dataset: Dataset, rows: np.ndarray) -> TextOptions:
    encoder, usual = dataset.content.source()[1], TextOptions()
    stored = [coder for coder in encoder.coders if isinstance(coder, Vocabulary | Categories | Knots)]
    counted = np.repeat(
        [isinstance(coder, Vocabulary | Categories) for coder in encoder.coders], [len(c.names) for c in encoder.coders]
    )
    if not counted.any():
        return usual
    frequencies = column_counts(dataset.content.values[rows])
    words = next((coder for coder in stored if isinstance(coder, Vocabulary)), Vocabulary([]))
    sizes = [len(words.names), *(len(own) for c in stored if isinstance(c, Categories) for own in c.values.values())]
    commonest = frequencies[: len(words.names)].max(initial=0) or len(rows)
    choices = (
        dict.fromkeys([usual.words, max(usual.words, *sizes), max(sizes)]),
        dict.fromkeys([usual.max_share, min((commonest + 0.5) / len(rows), 1)]),
        dict.fromkeys([usual.min_texts, int(frequencies[counted].min())]),
    )
    options = [
        TextOptions.parse({"words": most, "max_share": share, "min_texts": least, "tokens": words.tokens}, "text")
        for most, share, least in product(*choices)
    ]
    return next((text for text in options if _learnt_coders(dataset, rows, text) == stored), options[-1])
