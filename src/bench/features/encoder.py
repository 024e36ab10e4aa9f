"""The encoder of a data set's content, which is stored with it so that a new target can be encoded later.

Content is a row of blocks: the text, the categories, the numbers, and each vector. A coder turns attributes into a
block's values, and its forms turn those into unit rows and dense ones. Large content is worked on in pieces.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Self, get_args

import numpy as np
from scipy.sparse import csr_array, hstack

from bench.errors import BenchError
from bench.features.attributes import Attributes
from bench.features.categories import Categories, Members
from bench.features.forms import CountForms, VectorForms, dense_unit_rows, unit_rows
from bench.features.numbers import Knots, Vector
from bench.features.sentences import Sentences
from bench.features.text import Vocabulary

#: The names of these classes and of their fields are part of the stored format.
Coder = Vocabulary | Categories | Members | Knots | Vector | Sentences

MAX_VALUES = 2**31 - 1
PIECE_VALUES = 1 << 20
_SHARE_INDICES_FROM = 1 << 24


def _gives_counts(coder: Coder) -> bool:
    return isinstance(coder, Vocabulary | Categories | Members)


def _pieces(rows: int, values: int) -> Iterator[slice]:
    step = max(PIECE_VALUES * rows // max(values, 1), 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def _spans(coders: Sequence[Coder]) -> list[slice]:
    """The columns of each block."""
    return [slice(*ends) for ends in pairwise(accumulate((len(coder.names) for coder in coders), initial=0))]


def encode(coders: Sequence[Coder], attributes: Attributes) -> csr_array:
    """(targets, features) the values that the coders give."""
    return side_by_side([coder.transform(attributes) for coder in coders])


def side_by_side(blocks: Sequence[csr_array | np.ndarray]) -> csr_array:
    """Join blocks that have the same rows."""
    count = blocks[0].shape[0]
    total = sum(int(np.count_nonzero(block)) if isinstance(block, np.ndarray) else block.nnz for block in blocks)
    if total > MAX_VALUES:
        raise BenchError(f"the content has {total:,} values, past the limit of {MAX_VALUES:,}")
    data, indices, starts = np.empty(total, np.float32), np.empty(total, np.int32), np.zeros(count + 1, np.int32)
    for rows in _pieces(count, total):
        piece, first = hstack([csr_array(block[rows]) for block in blocks], format="csr"), starts[rows.start]
        data[first : first + piece.nnz], indices[first : first + piece.nnz] = piece.data, piece.indices
        starts[rows.start : rows.stop + 1] = first + piece.indptr
    return csr_array((data, indices, starts), shape=(count, sum(block.shape[1] for block in blocks)))


@dataclass(frozen=True)
class Encoder:
    coders: list[Coder]
    forms: list[CountForms | VectorForms]

    @classmethod
    def fit(cls, coders: Sequence[Coder], values: csr_array, rows: np.ndarray, components: int) -> Self:
        """Fit the forms on some `rows` of the `values` that fitted `coders` have given."""

        def pieces(span: slice) -> Iterator[np.ndarray]:
            return (values[rows[some]][:, span].toarray() for some in _pieces(len(rows), values.nnz))

        forms = [
            CountForms.fit(values[:, span][rows], components)
            if _gives_counts(coder)
            else VectorForms.fit(partial(pieces, span))
            for coder, span in zip(coders, _spans(coders), strict=True)
        ]
        return cls(list(coders), forms)

    @property
    def names(self) -> list[str]:
        """The name of each feature."""
        return [name for coder in self.coders for name in coder.names]

    @property
    def spans(self) -> list[slice]:
        """The features of each block."""
        return _spans(self.coders)

    @property
    def embedded(self) -> slice | None:
        """The features that are sentence embeddings."""
        spans = zip(self.coders, self.spans, strict=True)
        return next((span for coder, span in spans if isinstance(coder, Sentences)), None)

    @property
    def in_vectors(self) -> np.ndarray:
        """(features,) true for the dimensions of vectors and of sentence embeddings."""
        return np.repeat([isinstance(c, Vector | Sentences) for c in self.coders], [len(c.names) for c in self.coders])

    def require_same_model(self, attributes: Attributes, values: csr_array) -> None:
        """Refuse a sentence model that would no longer encode `attributes` as the `values` that it once gave."""
        for coder in self.coders:
            if isinstance(coder, Sentences):
                coder.require_same_model(attributes.texts, lambda row: values[[row]].toarray()[0, self.embedded])

    def transform(self, values: csr_array) -> tuple[csr_array, np.ndarray]:
        """The rows of unit length, in which each block that a target has weighs the same; and the dense rows."""
        count, spans = values.shape[0], self.spans
        entries = np.empty(values.nnz, np.float32)
        dense = np.empty((count, sum(len(forms.mean) for forms in self.forms)), np.float32)
        for rows in _pieces(count, max(values.nnz, dense.size)):
            blocks = [forms.transform(values[rows, span]) for forms, span in zip(self.forms, spans, strict=True)]
            unit = blocks[0][0] if len(blocks) == 1 else unit_rows(hstack([unit for unit, _ in blocks], format="csr"))
            entries[values.indptr[rows.start] : values.indptr[rows.stop]] = unit.sorted_indices().data
            dense[rows] = np.hstack([part for _, part in blocks])
        is_large = values.nnz >= _SHARE_INDICES_FROM  # the result then shares its indices with `values`
        places = [part if is_large else part.copy() for part in (values.indices, values.indptr)]
        return csr_array((entries, *places), shape=values.shape), dense

    def components(self, values: csr_array) -> np.ndarray:
        """Dense rows of unit length, whose inner products come close to those of the sparse unit rows."""
        blocks = list(zip(self.forms, self.spans, strict=True))
        pieces = (
            np.hstack([forms.components(values[rows, span]) for forms, span in blocks])
            for rows in _pieces(values.shape[0], values.nnz)
        )
        return np.concatenate([dense_unit_rows(piece) for piece in pieces], dtype=np.float32)

    def pack(self) -> tuple[list[dict[str, Any]], dict[str, np.ndarray]]:
        """JSON and arrays, for an archive."""
        meta = [
            {"coder": type(coder).__name__}
            | {entry.name: getattr(coder, entry.name) for entry in fields(coder) if entry.metadata.get("stored", True)}
            for coder in self.coders
        ]
        arrays = {f"block{n}.{name}": part for n, forms in enumerate(self.forms) for name, part in vars(forms).items()}
        return meta, {name: part for name, part in arrays.items() if part is not None}

    @classmethod
    def unpack(cls, meta: Sequence[Mapping[str, Any]], arrays: Mapping[str, np.ndarray]) -> Self:
        classes = {kind.__name__: kind for kind in get_args(Coder)}
        coders = [classes[own["coder"]](**{key: own[key] for key in own if key != "coder"}) for own in meta]
        kinds = [CountForms if _gives_counts(coder) else VectorForms for coder in coders]
        names = ([f"block{n}.{entry.name}" for entry in fields(kind)] for n, kind in enumerate(kinds))
        forms = [
            kind(*(arrays[name] for name in own if name in arrays)) for kind, own in zip(kinds, names, strict=True)
        ]
        return cls(coders, forms)
