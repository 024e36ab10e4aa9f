"""Content as a network's input, in the form that its settings choose."""

from typing import Literal, Self

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor, nn

from bench.blocks.sparse import Sparse
from bench.blocks.tensors import Initialiser, constant, rows, unit
from bench.data.dataset import Content
from bench.schema import Schema


class ContentConfig(Schema):
    """The settings of every model that can read content in several forms."""

    content_form: Literal["authors", "components", "tfidf"] = "authors"
    """The form of content that the model reads. `authors` is the one that its page describes."""
    content_length: float = Field(1.0, gt=0)
    """The length to which each row of `components` or `tfidf` is scaled."""

    def content_rows(self, content: Content, authors: csr_array | np.ndarray) -> csr_array | np.ndarray:
        """The (targets, width) rows in the chosen form. `authors` are those that the published method reads."""
        if self.content_form == "authors":
            return authors
        return self.content_length * getattr(content, self.content_form)


class DenseContentConfig(ContentConfig):
    """For a model that cannot read sparse rows."""

    content_form: Literal["authors", "components"] = "authors"
    """The form of content that the model reads. `authors` is the one that its page describes."""

    def dense_rows(self, content: Content, authors: np.ndarray) -> np.ndarray:
        return np.asarray(self.content_rows(content, authors))


class ContentInput(nn.Module):
    """The (targets, width) content matrix x. With `unit_length`, its rows are scaled to length 1."""

    def __init__(self, values: csr_array | np.ndarray, *, unit_length: bool = False) -> None:
        """With `unit_length`, sparse `values` must be binary."""
        super().__init__()
        self.width = int(values.shape[1])
        self.sparse = None if isinstance(values, np.ndarray) else Sparse(values)
        if self.sparse is None:
            dense = torch.from_numpy(values)
            self.dense = constant(unit(dense) if unit_length else dense)
        elif unit_length:
            self.sparse.values = constant(self.sparse.lengths(self.sparse.owners).rsqrt())

    @classmethod
    def of(cls, content: Content, config: ContentConfig, *, unit_length: bool = False) -> Self:
        """The authors' form is a bundle's items, or else the standardised rows. `unit_length` applies to it alone."""
        values = config.content_rows(content, content.network_input)
        return cls(values, unit_length=unit_length and config.content_form == "authors")

    def all_times(self, weight: Tensor) -> Tensor:
        """x @ weight"""
        return self.dense @ weight if self.sparse is None else self.sparse.times(weight)

    def times(self, targets: Tensor, weight: Tensor, *, squared: bool = False) -> Tensor:
        """x[targets] @ weight for `targets` of any shape; with `squared`, x's entries are squared first."""
        if self.sparse is None:
            inputs = rows(self.dense, targets)
            return (inputs.square() if squared else inputs) @ weight
        taken = self.sparse.take(targets.reshape(-1))
        taken = taken._replace(values=taken.values.square()) if squared else taken
        return taken.times(weight).view(*targets.shape, -1)


class ContentLinear(nn.Module):
    """A linear layer on the content of targets. It maps (n,) target ids to (n, size) outputs."""

    def __init__(self, content: ContentInput, size: int, initialise: Initialiser) -> None:
        super().__init__()
        self.content = content
        self.weight = nn.Parameter(initialise(content.width, size).detach())
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, targets: Tensor) -> Tensor:
        return self.content.times(targets, self.weight) + self.bias
