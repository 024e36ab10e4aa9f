"""What a study does about a store that a release before 0.2.0 wrote."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from bench.data.audit import AUDIT_REVISION, Audit, audit
from bench.data.migrations import earlier_split_keys
from bench.errors import BenchError
from bench.results.migrations import FORMER_ENDINGS, as_first_release, former_key, former_split
from bench.results.record import Record
from bench.results.rows import EARLIER, Row
from bench.runs.job import Job
from bench.runs.store import Store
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
    """Fill the rows that have no record with the runs that an earlier release made of the same study.

    Its defaults may differ from today's, such as the view that selects. No job reuses those runs.
    """
    data = {row.about.split.key: record.data_digest for row in rows for record in row.records.values()}
    for row, jobs in rows.items():
        if row.records or any(status.state != "waiting" for status in row.problems.values()):
            continue
        for seed, job in jobs.items():
            info = job.info.model_copy(update={"task": job.task.model_copy(update={"shuffled": False})})
            runs = info, as_first_release(info)
            keys = (former_key(run, split) for split in earlier_split_keys(job.split) for run in runs)
            for path in islice((path for key in keys for path in store.record_files(job, key, FORMER_ENDINGS)), 1):
                record = Record.load(path)
                record.require_name(job.key, path)
                if data.setdefault(job.split.key, record.data_digest) == record.data_digest:
                    del row.problems[seed]
                    row.add(seed, replace(record, about=job.info))
                    row.settings_origin = EARLIER
