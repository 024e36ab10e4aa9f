"""Ways in which what a model is given, besides the training pairs, can give held-out pairs away."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import PARTS, Dataset, Leak
from bench.data.matrices import binary, column_counts, row_counts, union
from bench.features.attributes import Attributes, count_matrix

#: User-item pairs leak if they hold all of the bundle for this share of the held-out pairs,
WHOLE_SHARE = 0.9
#: or this share of those of its items that chance does not explain. Users may well own a good part of a bundle before
#: they choose it, so from the second share on there is only a warning.
ITEM_SHARE, DOUBTFUL_ITEM_SHARE = 0.55, 0.3
#: A column leaks if, beyond chance, this share of the ids in it are pairs, or half that share of the pairs are in it,
NAMED_SHARE = 0.5
#: or if its numbers have this rank correlation, of either sign, with the number of training pairs.
COUNT_CORRELATION = 0.7
#: Among a handful of targets, chance reaches that correlation. So its p-value must also be below this.
_COUNT_P_VALUE = 0.001
#: Such as `0012`, `1,250 ratings`, `1.2K`, `12+`, `> 50` or `10-19`. A range counts as its first number.
_WRITTEN_NUMBER = re.compile(
    r"[<>~≤≥]?=? ?(?P<digits>-?\d[\d,]*(?:\.\d+)?) ?(?P<unit>[km]?)(?: ?[-\u2013] ?\d[\d,.]*[km]?)?\+?(?: [^\W\d]+)?",
    re.IGNORECASE,
)
_UNITS = {"": 1, "k": 1e3, "m": 1e6}
_LEAST_CASES, _MOST_TARGETS = 10, 2000


class Coverage(NamedTuple):
    """How much of a held-out pair's bundle its user has among their items."""

    whole: float
    """The share of the pairs for which that is all of it."""
    items: float
    """The share of the bundles' items, of those that are not in the user's training bundles."""
    chance: float
    """The same with the bundles shuffled among the pairs."""

    def exceeds(self, share: float) -> bool:
        return self.items - self.chance > share * (1 - self.chance)

    def describe(self, part: str) -> str:
        return (
            f"the supplied user-item pairs hold {self.items:.1%} of the items of their users' {part} bundles, "
            f"where chance gives {self.chance:.1%}"
        )


def coverage(supplied: csr_array, bundles: csr_array, train: csr_array, held_out: csr_array) -> Coverage:
    users, targets = held_out.nonzero()
    if not len(users):
        return Coverage(0.0, 0.0, 0.0)
    trained = binary(train @ bundles)
    either = union([supplied, trained])

    def overlaps(profile: csr_array, some: np.ndarray) -> np.ndarray:
        chunks = [slice(start, start + 4096) for start in range(0, len(users), 4096)]
        return np.concatenate([profile[users[chunk]].multiply(bundles[some[chunk]]).sum(axis=1) for chunk in chunks])

    def share_of_new_items(some: np.ndarray) -> float:
        known = overlaps(trained, some).sum(dtype=float)
        new = row_counts(bundles)[some].sum() - known
        return float((overlaps(either, some).sum(dtype=float) - known) / new) if new >= _LEAST_CASES else 0.0

    sizes, shuffled = row_counts(bundles)[targets], np.random.RandomState(0).permutation(targets)
    whole = float(np.mean((overlaps(supplied, targets) == sizes) & (sizes > 0)))
    return Coverage(whole, share_of_new_items(targets), share_of_new_items(shuffled))


def user_item_leak(dataset: Dataset, train: csr_array, *held_out: csr_array) -> str:
    """What the supplied user-item pairs give away of the test part, or else of validation. Empty if nothing."""
    if dataset.user_items is None:
        return ""
    for name, part in reversed(list(zip(PARTS[1:], held_out, strict=True))):
        held = coverage(dataset.user_items, dataset.content.values, train, part)
        if (whole := held.whole) > WHOLE_SHARE:
            return f"the supplied user-item pairs hold every item of the bundle for {whole:.1%} of the {name} pairs"
        if held.exceeds(ITEM_SHARE):
            return held.describe(name)
    return ""


def column_leak(name: str, evidence: str, *, stated: bool) -> Leak:
    """`stated` says whether the user named the column as content."""
    remedy = "Remove it from the content." if stated else "State the columns that are content, under `content`."
    return Leak(f"the column {name!r} {evidence}. {remedy}", stated)


def naming_columns(attributes: Attributes, pairs: csr_array, users: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each column that lists a target's partners, with the evidence. `users` are the rows of `pairs`."""
    counts = column_counts(pairs)
    paired = np.flatnonzero(counts)
    sample = paired[:: len(paired) // _MOST_TARGETS + 1]
    sampled, activity = csr_array(pairs[:, sample].T), row_counts(pairs) / pairs.nnz
    for name, cells in attributes.of_type("text", "category", "categories", "number").items():
        named = count_matrix((_possible_ids(cells[target]) for target in sample), users)
        targets, partners = named.nonzero()
        hits, chance = sampled.multiply(named).nnz, np.minimum(counts[sample][targets] * activity[partners], 1).sum()
        if hits - chance >= max(_LEAST_CASES, NAMED_SHARE * min(named.nnz - chance, sampled.nnz / 2)):
            yield name, f"names the other side of {hits / sampled.nnz:.0%} of the pairs"


def counting_columns(dataset: Dataset, train: csr_array) -> Iterator[tuple[str, str]]:
    """Each column whose numbers follow a target's number of pairs, with the evidence.

    Such a column tells a model how popular a cold target will be. Only the training pairs and their targets are
    looked at, so held-out pairs do not decide whether a column is refused.
    """
    if dataset.content.raw is None:
        return
    counts = column_counts(train)
    warm, used = np.flatnonzero(counts), {entry.column for entry in dataset.inputs if entry.used}
    for name, cells in dataset.content.raw.of_type("number", "category", "categories", "text").items():
        if name in used and (fit := _rank_correlation(_as_numbers([cells[row] for row in warm]), counts[warm])):
            yield name, f"follows each row's number of training pairs, with a rank correlation of {fit:.2f}"


def _as_numbers(cells: Sequence[Any]) -> np.ndarray:
    """NaN where a cell is no number. Categories and text count if they are written as numbers, or are a flag."""
    cells = ["|".join(cell) if isinstance(cell, list) else cell for cell in cells]
    labels = sorted({cell for cell in cells if isinstance(cell, str) and cell})
    if len(labels) == 2:
        numbers = {labels[0]: 0.0, labels[1]: 1.0}
    elif len(labels) == 1:  # a flag whose other value is an empty cell
        numbers = {"": 0.0, labels[0]: 1.0}
    else:
        written = filter(None, map(_WRITTEN_NUMBER.fullmatch, labels))
        numbers = {own[0]: float(own["digits"].replace(",", "")) * _UNITS[own["unit"].lower()] for own in written}
    return np.array([numbers.get(cell, np.nan) if isinstance(cell, str) else cell for cell in cells], float)


def _possible_ids(cell: Any) -> set[str]:
    text = f"{cell:.15g}" if isinstance(cell, float) else cell if isinstance(cell, str) else "|".join(cell)
    entries = {entry.strip(" '\"") for entry in re.split(r"[,;|\[\](){}\n]", text)}
    return entries | {*(word for entry in entries for word in entry.split()), *re.findall(r"\w+", text)}


def _rank_correlation(numbers: np.ndarray, counts: np.ndarray) -> float:
    """Zero if it is below the limit, or if it rests on so few targets that chance could give it."""
    from scipy.stats import spearmanr

    known = ~np.isnan(numbers)
    if known.sum() < _LEAST_CASES or min(len(np.unique(values[known])) for values in (numbers, counts)) < 2:
        return 0.0
    fit = spearmanr(numbers[known], counts[known])
    return float(fit.statistic) if abs(fit.statistic) >= COUNT_CORRELATION and fit.pvalue < _COUNT_P_VALUE else 0.0
