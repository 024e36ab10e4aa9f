"""From text to word counts."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from bench.errors import BenchError

# Amazon's metadata holds HTML, often cut off inside a tag.
_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<[A-Za-z]+ [\w-]+=[^<>]*$")


def strip_html(text: str) -> str:
    return html.unescape(_TAG.sub(" ", text))


def inverse_frequencies(counts: csr_array) -> np.ndarray:
    """(words,) ln(N / (1 + df)), as in the code of DropoutNet, Heater and JTCN."""
    return np.log(counts.shape[0] / (1 + np.bincount(counts.indices, minlength=counts.shape[1])))


@dataclass(frozen=True)
class Vocabulary:
    words: list[str]

    @classmethod
    def fit(cls, texts: Sequence[str], *, words: int, min_texts: int, max_share: float) -> Self:
        """At most `words` words that are no stop words: those with the largest total count times idf."""
        vectorizer = CountVectorizer(stop_words="english", min_df=min_texts, max_df=max_share)
        try:
            counts = csr_array(vectorizer.fit_transform(texts), dtype=np.float32)
        except ValueError:
            raise BenchError(
                f"the texts give no content: no word occurs in at least {min_texts} of them and in at most "
                f"{max_share:.0%}. Supply more text, or change `text.min_texts` or `text.max_share`."
            ) from None
        best = np.argsort(-counts.sum(axis=0) * inverse_frequencies(counts), kind="stable")[:words]
        return cls(vectorizer.get_feature_names_out()[np.sort(best)].tolist())

    def transform(self, texts: Sequence[str]) -> csr_array:
        """(texts, words) counts."""
        return csr_array(CountVectorizer(vocabulary=self.words).transform(texts), dtype=np.float32)
