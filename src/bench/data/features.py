"""From text to word counts, and from counts to the forms of content that models read."""

import html
import re
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from bench.data.dataset import Content, ContentKind
from bench.data.matrices import column_counts
from bench.data.scaling import standardise
from bench.data.spec import TextOptions
from bench.errors import BenchError

# Amazon's metadata holds HTML, often cut off inside a tag.
_TAG = re.compile(r"</?[A-Za-z][^<>]*>|<[A-Za-z]+ [\w-]+=[^<>]*$")


def strip_html(text: str) -> str:
    return html.unescape(_TAG.sub(" ", text))


def _idf(counts: csr_array) -> np.ndarray:
    """ln(N / (1 + df)), as in the code of DropoutNet, Heater and JTCN."""
    return np.log(counts.shape[0] / (1 + column_counts(counts)))


def count_words(texts: Sequence[str], options: TextOptions) -> csr_array:
    """(texts, words) counts without stop words, for the words with the largest total count times idf."""
    vectorizer = CountVectorizer(stop_words="english", min_df=options.min_texts, max_df=options.max_share)
    try:
        counts = csr_array(vectorizer.fit_transform(texts), dtype=np.float32)
    except ValueError:
        raise BenchError(
            f"the texts give no content: no word occurs in at least {options.min_texts} of them and in at most "
            f"{options.max_share:.0%}. Supply more text, or change `text.min_texts` or `text.max_share`."
        ) from None
    best = np.argsort(-counts.sum(axis=0) * _idf(counts), kind="stable")[: options.words]
    return counts[:, np.sort(best)]


def build_content(kind: ContentKind, values: csr_array, components: int) -> Content:
    """All forms are fitted on warm and cold targets together: content is known before any pair is."""
    values = csr_array(values, dtype=np.float32)
    values.sort_indices()
    if kind == "vectors":
        return Content(kind, values, csr_array(normalize(values)), standardise(values.toarray()))
    tfidf = csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(values), dtype=np.float32)
    weighted = values.copy()
    weighted.data = (np.log1p(values.data) * _idf(values)[values.indices]).astype(np.float32)
    with threadpool_limits(1):  # the same bytes whatever the machine's thread count
        _, spectrum, right = randomized_svd(weighted, min(components, *values.shape), n_iter=5, random_state=0)
    # Components past the rank are rounding noise, which standardising would blow up. Projecting, where the left
    # vectors would do, gives targets with equal content exactly equal rows, and empty ones exactly zero.
    dense = weighted @ right[spectrum >= 1e-4 * spectrum[0]].T
    return Content(kind, values, tfidf, standardise(dense))
