"""All that the report of one study holds, before any of it is written."""

import multiprocessing
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property, partial
from itertools import islice

from bench.errors import BenchError
from bench.report.cards import cards
from bench.report.claims import check_published
from bench.report.figure import Figure, style
from bench.report.paper import paper
from bench.report.sections import (
    Section,
    dataset_section,
    experiment_section,
    overall_section,
    overview_sections,
    tab_section,
)
from bench.report.table import Table
from bench.report.table_files import table_files
from bench.report.tabs import tabs
from bench.results.result_set import STUDY_FILE, ResultSet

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
    def __init__(self, results: ResultSet, processes: int = 1) -> None:
        self.results, self.checks = results, check_published(results)
        self.tabs, self.cards, self.paper = tabs(results), cards(results), paper(results)
        self.overview = overview_sections(results, self.checks)
        overall = [tab for tab in self.tabs if len(tab.tracks) > 1]
        makers: list[Callable[[], Section]] = [
            *(partial(dataset_section, results, track, self.checks) for track in results.main_tracks),
            *(partial(experiment_section, results, own) for own in results.experiments),
            *(partial(overall_section, tab) for tab in overall),
            *(partial(tab_section, results, tab) for tab in self.tabs if tab.boards),
        ]
        with style():
            made = iter(_sections(makers, min(processes, len(makers))))
        self.datasets = {track: next(made) for track in results.main_tracks}
        self.experiments = [next(made) for _ in results.experiments]
        self.experiments += [section for section in islice(made, len(overall)) if section.items]
        #: By the tab's slug.
        self.tab_files = {section.anchor: section for section in made}

    def _items(self) -> Iterator[Table | Figure]:
        for section in [*self.datasets.values(), *self.experiments, *self.tab_files.values(), *self.overview]:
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
        if study := self.results.layout.study_file:
            files[STUDY_FILE] = study.encode()
        return files
