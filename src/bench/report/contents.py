"""All that the report of one study holds, before any of it is written."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property, partial
from itertools import islice

from bench.analysis.leaderboard import Leaderboard
from bench.analysis.published import check_published
from bench.errors import BenchError
from bench.report.cards import cards
from bench.report.commands import STUDY_FILE, needs_study, study_text
from bench.report.figure import Figure, style
from bench.report.paper import paper
from bench.report.scopes import scopes
from bench.report.sections import (
    Section,
    dataset_section,
    experiment_section,
    overall_section,
    overview_sections,
    scope_section,
)
from bench.report.table import Table
from bench.report.table_files import table_files

#: Filled in the forks of `_sections` alone.
_MAKERS: list[Callable[[], Section]] = []


def _inherit(makers: list[Callable[[], Section]]) -> None:
    _MAKERS[:] = makers


def _make(number: int) -> Section:
    return _MAKERS[number]()


def _sections(makers: list[Callable[[], Section]], processes: int) -> list[Section]:
    """Drawing figures is most of a report's time. Forks inherit the results, and send back only their sections."""
    if processes == 1 or sys.platform != "linux":
        return [make() for make in makers]
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _inherit, (makers,)) as pool:
        return list(pool.map(_make, range(len(makers))))


class Contents:
    def __init__(self, leaderboard: Leaderboard, processes: int = 1) -> None:
        self.leaderboard, self.results = leaderboard, leaderboard.results
        results, self.checks = self.results, check_published(self.results)
        self.scopes, self.cards, self.paper = scopes(leaderboard), cards(leaderboard), paper(leaderboard)
        self.overview = overview_sections(results, self.checks)
        overall = [scope for scope in self.scopes if len(scope.tracks) > 1]
        makers: list[Callable[[], Section]] = [
            *(partial(dataset_section, leaderboard, track, self.checks) for track in results.main_tracks),
            *(partial(experiment_section, leaderboard, grid) for grid in results.plan.grids),
            *(partial(overall_section, scope) for scope in overall),
            *(partial(scope_section, results, scope) for scope in self.scopes if scope.boards),
        ]
        with style():
            made = iter(_sections(makers, min(processes, len(makers))))
        self.datasets = {track: next(made) for track in results.main_tracks}
        self.experiments = [next(made) for _ in results.plan.grids]
        self.experiments += [section for section in islice(made, len(overall)) if section.items]
        #: By the scope's slug.
        self.scope_files = {section.anchor: section for section in made}

    def _items(self) -> Iterator[Table | Figure]:
        for section in [*self.datasets.values(), *self.experiments, *self.scope_files.values(), *self.overview]:
            yield from (item for item in section.items if not isinstance(item, str))

    @cached_property
    def files(self) -> dict[str, bytes]:
        """By their path in the report's folder. The page is not among them."""
        files: dict[str, bytes] = {}
        for item in self._items():
            folder, forms = ("tables", table_files(item)) if isinstance(item, Table) else ("figures", item.files)
            own = {f"{folder}/{item.name}.{ending}": data for ending, data in forms.items()}
            if own.keys() & files.keys():
                raise BenchError(
                    f"two parts of the report would be named '{item.name}'; rename the experiment or the sweep"
                )
            files |= own
        if self.paper:
            files |= {f"paper/{name}": data for name, data in self.paper.files.items()}
        plan = self.results.plan
        if any(needs_study(plan, row) for row in self.results.rows.values()):
            files[STUDY_FILE] = study_text(plan).encode()
        return files
