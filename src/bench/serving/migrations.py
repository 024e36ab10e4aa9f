"""What it takes to refit a run that an earlier release split by time.

Its stored data has only encoders that were fitted on training targets, and does not say with which options.
"""

from itertools import product

import numpy as np

from bench.data.dataset import Dataset
from bench.data.matrices import column_counts
from bench.data.spec import DatasetConfig, TextOptions
from bench.features.categories import Categories
from bench.features.forms import CountForms
from bench.features.numbers import Knots
from bench.features.text import Vocabulary
from bench.importer.readers.encoding import encoded_on, fit_coders


def with_whole_encoders(dataset: Dataset) -> Dataset:
    """The prepared data, with encoders that are fitted on all targets."""
    if (rows := dataset.encoded_on) is None:
        return dataset
    text, components = _implied_text(dataset, rows), _implied_components(dataset, rows)
    config = DatasetConfig(layout="tables", cold=dataset.kind, text=text, components=components)
    return encoded_on(dataset, np.arange(len(dataset.targets)), config)


def _implied_components(dataset: Dataset, rows: np.ndarray) -> int:
    """The width of the widest basis if the default would have given a wider one, and else at least the default."""
    encoder, usual = dataset.content.source()[1], int(DatasetConfig.model_fields["components"].default)
    blocks = zip(encoder.forms, encoder.spans, strict=True)
    widths = [(forms.basis.shape[1], span) for forms, span in blocks if isinstance(forms, CountForms)]
    if not widths:
        return usual
    width, span = max(widths, key=lambda own: own[0])
    if width >= usual or CountForms.fit(dataset.content.values[:, span][rows], usual).basis.shape[1] > width:
        return int(width)
    return usual


def _implied_text(dataset: Dataset, rows: np.ndarray) -> TextOptions:
    """The options nearest to the defaults under which the targets `rows` give the stored words and categories."""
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
    seen, sentences = dataset.content.source()[0].take(rows), encoder.coders[0] if encoder.embedded else None
    fits = ((text, fit_coders(seen, text, sentences)) for text in options)
    return next((text for text, own in fits if [c for c in own if c.names and c != sentences] == stored), options[-1])
