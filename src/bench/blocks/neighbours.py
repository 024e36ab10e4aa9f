"""Each target's nearest warm targets by content, and a kernel ridge regression on the warm targets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from bench.blocks.sparse import csr_times

_CHUNK = 256
_LINEAR_SHARE = 0.3


def _kernel(cosines: Tensor) -> Tensor:
    return cosines * (cosines + _LINEAR_SHARE)


class Neighbours(NamedTuple):
    """(targets, count) arrays with the nearest warm target first. No target is its own neighbour."""

    ids: Tensor
    """The neighbours' positions among the warm targets."""
    cosines: Tensor
    """The cosine with each neighbour. Negative cosines are set to 0."""

    def of(self, targets: np.ndarray) -> "Neighbours":
        return Neighbours(self.ids[targets], self.cosines[targets])

    def matrix(self, weights: Tensor, n_warm: int) -> csr_array:
        """A sparse (warm targets, targets) matrix that holds the (targets, count) `weights` of the neighbours."""
        starts = np.arange(len(weights) + 1, dtype=np.int32) * weights.shape[1]
        entries = weights.flatten().numpy(), self.ids.flatten().int().numpy(), starts
        matrix = csr_array(csr_array(entries, shape=(len(weights), n_warm)).T)
        matrix.eliminate_zeros()
        return matrix


class ExactRidge(NamedTuple):
    """Kernel ridge regression on all warm targets. The kernel is c^2 + 0.3 c of the cosine c."""

    kernel: Tensor
    """(targets, warm targets)"""
    warm: np.ndarray

    def of(self, targets: np.ndarray) -> "ExactRidge":
        return ExactRidge(self.kernel[targets], self.warm[targets])

    def weights(self, known: np.ndarray, l2: float) -> np.ndarray:
        """The (warm targets, targets) weights (K + l2 I)^-1 k, fitted on the warm targets where `known` is true.

        A target that is itself known is left out of its own regression.
        """
        own, kernel = np.flatnonzero(self.warm)[known], self.kernel[:, known]
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(kernel[own] + l2 * torch.eye(len(own))))
        others, weights = np.setdiff1d(np.arange(len(kernel)), own), np.zeros(self.kernel.shape[::-1], np.float32)
        weights[np.ix_(known, others)] = inverse @ kernel[others].T
        weights[np.ix_(known, own)] = (inverse / -inverse.diagonal()).fill_diagonal_(0)
        return weights


class LocalRidge(NamedTuple):
    """Like `ExactRidge`, but each target is regressed on its nearest neighbours alone, at linear cost."""

    near: Neighbours
    between: Tensor
    """(targets, count, count) the kernel between the neighbours."""

    def of(self, targets: np.ndarray) -> "LocalRidge":
        return LocalRidge(self.near.of(targets), self.between[targets])

    def weights(self, known: np.ndarray, l2: float) -> csr_array:
        parts = []
        for ids, cosines, between in zip(*(part.split(_CHUNK) for part in (*self.near, self.between)), strict=True):
            used = torch.from_numpy(known)[ids] & (cosines > 0)
            system = between * (used[:, None] & used[:, :, None])
            system.diagonal(dim1=1, dim2=2).add_(l2)
            parts.append(torch.linalg.solve(system, _kernel(cosines) * used))
        return self.near.matrix(torch.cat(parts), len(known))


def _cosines(rows: csr_array, warm_rows: csr_array) -> Iterator[tuple[int, Tensor]]:
    """Chunks of (rows, warm rows) inner products, each with the number of its first row."""
    for start in range(0, rows.shape[0], _CHUNK):
        some = torch.from_numpy(rows[start : start + _CHUNK].toarray(order="F").T)
        yield start, csr_times(warm_rows, some).T.contiguous()


def nearest(content: csr_array, warm: np.ndarray, count: int) -> Neighbours:
    """Each target's `count` nearest warm targets, by the unit rows of `content`. Memory is linear in the targets."""
    warm_rows, places = csr_array(content[warm]), torch.from_numpy(np.where(warm, warm.cumsum() - 1, -1))
    found = []
    for start, cosines in _cosines(content, warm_rows):
        own = places[start : start + len(cosines)]
        cosines[own >= 0, own[own >= 0]] = 0
        found.append(cosines.clamp_(min=0).topk(min(count, warm_rows.shape[0])))
    values, ids = (torch.cat(parts) for parts in zip(*found, strict=True))
    return Neighbours(ids, values)


def exact_ridge(content: csr_array, warm: np.ndarray) -> ExactRidge:
    return ExactRidge(torch.cat([_kernel(cosines) for _, cosines in _cosines(content, content[warm])]), warm)


def local_ridge(content: csr_array, warm: np.ndarray, near: Neighbours, count: int) -> LocalRidge:
    ids, warm_rows = near.ids[:, :count], csr_array(content[warm])
    between = torch.zeros(*ids.shape, ids.shape[1])
    for start, cosines in _cosines(warm_rows, warm_rows):
        targets, ranks = ((ids >= start) & (ids < start + len(cosines))).nonzero(as_tuple=True)
        rows = (ids[targets, ranks] - start) * cosines.shape[1]
        between[targets, ranks] = _kernel(cosines.take(rows[:, None] + ids[targets]))
    return LocalRidge(Neighbours(ids, near.cosines[:, :count]), between)
