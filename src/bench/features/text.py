"""From text to word counts."""

import html
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from bench.features.attributes import Attributes, count_matrix

# Amazon's metadata holds HTML, often cut off inside a tag.
_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<[A-Za-z]+ [\w-]+=[^<>]*$")
_SIMPLE_WORD = re.compile(r"\b\w\w+\b")
#: The letters of scripts that put no spaces between words.
_UNSPACED = r"[\w&&[\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]]"
#: For the package `regex`, whose `\w` takes in combining marks and joiners (Unicode Technical Standard 18).
_WORD = rf"(?V1)((?:{_UNSPACED}\p{{M}}*)+)|([\w--\p{{M}}--{_UNSPACED}][\w--{_UNSPACED}]*)"


def fold(text: str) -> str:
    """One spelling for all letter cases, widths and ways of composing accents."""
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str, tokens: str) -> list[str]:
    """Whole words, less lone ASCII characters. Where a script has no spaces: its characters, and pairs of them."""
    if tokens == "simple" or text.isascii():
        return _SIMPLE_WORD.findall(text.lower())
    import regex

    words = []
    for run, word in regex.findall(_WORD, fold(text)):
        if run:
            characters = regex.findall(r"\X", run)
            words += [*characters, *map("".join, pairwise(characters))]
        elif len(word) > 1 or not word.isascii():
            words.append(word)
    return words


def strip_html(text: str) -> str:
    return html.unescape(_TAG.sub(" ", text))


def inverse_frequencies(counts: csr_array) -> np.ndarray:
    """(words,) ln(N / (1 + df)), as in the code of DropoutNet, Heater and JTCN."""
    return np.log(counts.shape[0] / (1 + np.bincount(counts.indices, minlength=counts.shape[1])))


@dataclass(frozen=True)
class Vocabulary:
    """Counts the words of all columns of text together."""

    names: list[str]
    tokens: str = "unicode"

    @classmethod
    def fit(cls, texts: Sequence[str], *, words: int, min_texts: int, max_share: float, tokens: str) -> Self:
        """At most `words` words that are no stop words: those with the largest total count times idf."""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

        vectorizer = CountVectorizer(
            analyzer=lambda text: [word for word in words_of(text, tokens) if word not in ENGLISH_STOP_WORDS],
            min_df=min_texts,
            max_df=max_share,
        )
        try:
            counts = csr_array(vectorizer.fit_transform(texts), dtype=np.float32)
        except ValueError:  # no word is left
            return cls([], tokens)
        best = np.argsort(-counts.sum(axis=0) * inverse_frequencies(counts), kind="stable")[:words]
        return cls(vectorizer.get_feature_names_out()[np.sort(best)].tolist(), tokens)

    def transform(self, attributes: Attributes) -> csr_array:
        """(targets, words) counts."""
        return count_matrix((words_of(text, self.tokens) for text in attributes.texts), self.names)
