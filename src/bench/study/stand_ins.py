"""Published rows that stand in for a study's own, so that a change to a built-in model costs its users no training.

This concerns only rows that are planned exactly as the built-in study `leaderboard` plans them, and that lack records.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from bench.results.published import LEADERBOARD, layouts, published_rows
from bench.results.rows import Row
from bench.runs.job import Job
from bench.runs.store import Store
from bench.study.config import Study, load_study

Rows = Mapping[Row, Mapping[int, Job]]


@dataclass(frozen=True)
class StandIns:
    rows: dict[Row, Row] = field(default_factory=dict)
    """For a planned row, the published one that is shown in its place."""
    left_out: list[Row] = field(default_factory=list)
    """The planned rows of models that a published board lacks, and that the user did not name."""

    @property
    def about_rows(self) -> list[str]:
        """A sentence on the rows that stand in, if there are any."""
        if not self.rows:
            return []
        count = len({(row.about.split.dataset, row.name) for row in self.rows})
        datasets = ", ".join(dict.fromkeys(row.about.split.dataset for row in self.rows))
        return [f"{count} published row(s) on {datasets} were made with earlier settings, and are not trained again."]

    @property
    def about_left_out(self) -> list[str]:
        """A sentence for each model that is left out."""
        missing: dict[str, dict[str, None]] = {}
        for row in self.left_out:
            missing.setdefault(row.name, {})[row.about.split.dataset] = None
        return [
            f"{name} is left out on {', '.join(datasets)}, where it has no published row. Name it to have it trained."
            for name, datasets in missing.items()
        ]


def find_stand_ins(study: Study, rows: Rows, store: Store, plan: Callable[[Study], Rows]) -> StandIns:
    """`rows` are those that `study` plans, and `plan` gives those of any study."""
    found, folder = StandIns(), next((folder for folder in store.reuse if LEADERBOARD in layouts(folder)), None)
    if folder is None or not (lacking := list(_lacking(rows, store))):
        return found
    builtin, wanted = load_study(LEADERBOARD), {group[0].about.split.dataset for group in lacking}
    datasets = sorted(wanted & {name for experiment in builtin.experiments for name in experiment.datasets})
    if not datasets:
        return found
    usual = plan(builtin.model_copy(update={"datasets": datasets}))
    usual_jobs = {(row.listed_as, job.key) for row, jobs in usual.items() for job in jobs.values()}
    published = {(_track(row), row.name): row for row in published_rows(folder, LEADERBOARD, datasets)}
    boards, named = {track for track, _ in published}, _named(study, builtin)
    for group in lacking:
        is_usual = all((row.listed_as, job.key) in usual_jobs for row in group for job in rows[row].values())
        if not is_usual or any(_track(row) not in boards for row in group):
            continue
        if all((_track(row), row.name) in published for row in group):
            found.rows.update({row: _in_place_of(row, rows[row], published[_track(row), row.name]) for row in group})
        elif group[0].name not in named:
            found.left_out.extend(group)
    return found


def _track(row: Row) -> tuple[str, str]:
    return row.about.split.key, row.about.task.rank


def _lacking(rows: Rows, store: Store) -> Iterator[list[Row]]:
    """The rows of built-in models that lack a record. Folds go together, so that no pool mixes two kinds of runs."""
    groups: dict[tuple[str, ...], list[Row]] = {}
    for row, jobs in rows.items():
        job = next(iter(jobs.values()))
        if job.role == "run" and not job.model.plugin:
            groups.setdefault((job.split.tuned_on.key, job.task.rank, row.name, row.listed_as), []).append(row)
    for group in groups.values():
        if not all(store.best_record(job) for row in group for job in rows[row].values()):
            yield group


def _named(study: Study, builtin: Study) -> set[str | None]:
    """The models that the user names. Those that an experiment names in the `builtin` study too do not count."""
    usual = {experiment.name: experiment for experiment in builtin.experiments}
    names = {*study.models, study.focus}
    for experiment in study.experiments:
        own = {*experiment.rows, experiment.focus, *experiment.stability}
        other = usual.get(experiment.name)
        names |= own - {*other.rows, other.focus, *other.stability} if other else own
    return names


def _in_place_of(planned: Row, seeds: Iterable[int], published: Row) -> Row:
    """The published row under the study's task, in its experiments, and with its seeds if it has any of them."""
    kept = {*published.records, *published.problems}
    kept = kept.intersection(seeds) or kept
    return replace(
        published.as_outdated(),
        about=published.about.model_copy(update={"split": planned.about.split, "task": planned.about.task}),
        experiments=planned.experiments,
        records={seed: record for seed, record in published.records.items() if seed in kept},
        problems={seed: status for seed, status in published.problems.items() if seed in kept},
    )
