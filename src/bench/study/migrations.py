"""What a study does about a store that a release before 0.2.0 wrote."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bench.data.audit import AUDIT_REVISION, Audit, audit
from bench.errors import BenchError
from bench.results.folders import records_in
from bench.results.migrations import former_split
from bench.results.record import Record
from bench.results.rows import EARLIER, Row
from bench.runs.job import Job
from bench.runs.store import Store
from bench.storage import digest
from bench.study.plan import Plan


def audit_again(plan: Plan) -> None:
    """Check again the stored splits of users' tables, whose columns those releases judged less strictly.

    A split that would be refused today is refused here too, so that its records are not reused.
    """
    for spec in plan.splits:
        config, path = spec.dataset.config, plan.store.audit(spec)
        if not (config.has_text and (config.path or isinstance(config.content, dict)) and path.exists()):
            continue
        if Audit.load(path).revision < AUDIT_REVISION and (split := former_split(path)):
            split = replace(split, accepts_counts=config.states_content)
            if leaks := split.leaks():
                raise BenchError(f"the split of {spec.dataset.name} ({spec.label}) cannot be used: {'; '.join(leaks)}")
            audit(split, spec).save(plan.store.own_audit(spec))


def add_earlier_runs(store: Store, rows: Mapping[Row, Mapping[int, Job]]) -> None:
    """Fill the rows that have no record with the runs that an earlier release made for the same study.

    Its defaults may differ from today's, such as the view that selects, so these runs have other keys.
    They are taken only if they have the study's settings, and if no other runs could be meant.
    """
    planned = tuple(job.former_key for jobs in rows.values() for job in jobs.values() if job.former_key)
    data = {row.about.split.key: record.data_digest for row in rows for record in row.records.values()}
    for row, jobs in rows.items():
        if row.records or any(status.state != "waiting" for status in row.problems.values()):
            continue
        ways: dict[str, dict[int, Record]] = {}
        for name, record in records_in(store.root, row.about.split.dataset, row.name):
            if record.is_migrated and not name.startswith(planned) and _may_be(record, row, store.root):
                if name.endswith("-validation") and jobs[min(jobs)].test:
                    continue
                way = digest([record.settings, record.selected_on, record.data_digest])
                ways.setdefault(way, {})[record.about.seed] = record
        if len(ways) != 1:
            continue
        [runs] = ways.values()
        for seed, job in jobs.items():
            if (found := runs.get(job.seed)) and data.setdefault(job.split.key, found.data_digest) == found.data_digest:
                del row.problems[seed]
                row.add(seed, replace(found, about=job.info))
                row.settings_origin = EARLIER


def _may_be(record: Record, row: Row, folder: Path) -> bool:
    about, stored = row.about, record.about
    if (stored.split.label, stored.task.rank) != (about.split.label, about.task.rank):
        return False
    expected = about.settings_with(record.settings)
    if stored.model.revision != about.model.revision or any(expected.get(k) != v for k, v in record.settings.items()):
        return False
    if about.search is None:
        return True
    trials = map(Record.load, folder.glob(f"records/{about.split.dataset}/{about.search.model.name}/trial*.npz"))
    return any(about.settings_with(trial.settings) == expected for trial in trials)
