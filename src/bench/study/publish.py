"""Adds finished records to the published results of a checkout."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.data.audit import Audit
from bench.evaluation.labels import Labels
from bench.evaluation.task import USUAL_DEPTH
from bench.results.packs import open_pack, write_pack
from bench.results.published import REFERENCE, REPORTS, STUDIES, layouts, stored_row
from bench.results.record import Record
from bench.results.result_set import ResultSet
from bench.results.rows import Row
from bench.storage import write_text
from bench.study.collect import collect
from bench.study.config import load_study
from bench.study.plan import Plan

#: The built-in studies whose records are kept, each with the name under which it is shown, if it is.
_KEPT = {"leaderboard": "leaderboard", "cpu": "reproduction", "papers": None}

#: The largest K that a published fold gives.
_FOLD_DEPTH = 20

_StoredRows = list[dict[str, Any]]


def _compact(record: Record) -> Record:
    """A run's record becomes brief. Curves keep four digits, apart from the values that the pruner reads."""

    def rounded(name: str, value: Any) -> Any:
        is_exact = not isinstance(value, float) or (name == "validation" and record.about.role == "trial")
        return value if is_exact else float(f"{value:.4g}")

    history = [{name: rounded(name, value) for name, value in epoch.items()} for epoch in record.history]
    if record.about.role == "trial":
        record = replace(record, ranks={})
    elif "validation" in record.ranks:
        record = record.brief(_FOLD_DEPTH if record.about.split.is_fold else USUAL_DEPTH)
    return replace(record, history=history, is_migrated=False)


def _listed(plan: Plan, results: ResultSet, dataset: str, before: _StoredRows, kept: dict[str, Record]) -> _StoredRows:
    """The rows that a study shows of a data set, where `before` are those that it has shown so far.

    A model joins once it has all of its runs there. A new board, or one on other splits, waits for all of its models,
    since the leader would otherwise be whichever ran first.
    """
    planned = [(row, jobs) for row, jobs in zip(results.rows, plan.rows.values(), strict=True)]
    planned = [(row, jobs) for row, jobs in planned if row.about.split.dataset == dataset]
    unfinished = {row.name for row, jobs in planned if any(job.key not in kept for job in jobs.values())}
    rows = [
        stored_row(row, {seed: job.key for seed, job in jobs.items()})
        for row, jobs in planned
        if row.name not in unfinished
    ]
    runs = [kept[row["runs"][0][1]].about for row in before]
    if {run.split.key for run in runs} != {row.about.split.key for row, _ in planned}:
        return before if unfinished or not planned else rows
    finished = {row.name for row, _ in planned} - unfinished
    return rows + [row for row, run in zip(before, runs, strict=True) if run.model.name not in finished]


def _save_evidence(row: Row, audit: Audit, labels: Labels) -> None:
    """Of the labels, only those of the test part in the row's direction are kept."""
    path = REFERENCE / "audits" / f"{row.about.split.key}.npz"
    wanted = {key: own for key, own in labels.candidates.items() if key[:2] == (row.about.task.rank, "test")}
    if not path.exists():
        audit.save(path)
        replace(labels, candidates=wanted).save(path.with_suffix(".labels.npz"))


def publish(folders: Sequence[Path]) -> int:
    """Add what the built-in studies plan and the stores have, and return the number of new records.

    Runs on users' data or of plug-ins stay out. A published record is never replaced, and a published row stays until
    its model has all of its runs anew. If a record is damaged or does not compare, nothing is written.
    """
    reuse = [str(folder) for folder in ([REFERENCE, *folders] if (REFERENCE / "records").is_dir() else folders)]
    plans = {
        name: Plan(load_study(name, {"reuse": reuse}), REFERENCE, REPORTS.get(_KEPT[name] or "")) for name in _KEPT
    }
    sets = {name: collect(plan) for name, plan in plans.items()}
    packs = {path.stem: open_pack(path) for path in REFERENCE.glob("records/*.npz")}
    old = {key: pack.record(key) for pack in packs.values() for key in pack.keys}
    jobs = [(plan.store, job) for plan in plans.values() for job in plan.jobs if job.role != "backbone"]
    planned = {
        job.key: replace(old[job.key], about=job.info) if job.key in old else _compact(record)
        for store, job in reversed(jobs)
        if (record := store.read(job))
    }
    records = old | planned
    for dataset in sorted({record.about.split.dataset for record in records.values()}):
        rows = packs[dataset].rows if dataset in packs else {}
        for name, shown in _KEPT.items():
            if shown and (own := _listed(plans[name], sets[name], dataset, rows.get(shown, []), records)):
                rows[shown] = own
        listed = [row for own in rows.values() for row in own]
        keys = {*planned, *(key for row in listed for key in [*dict(row["runs"]).values(), *row["trials"]])}
        own_records = {key: records[key] for key in keys if records[key].about.split.dataset == dataset}
        write_pack(REFERENCE / "records" / f"{dataset}.npz", own_records, rows)
    for row in (row for results in sets.values() for row in results.rows if row.records):
        if row.track.audit and row.track.labels:
            _save_evidence(row, row.track.audit, row.track.labels)
    before, stored = layouts(REFERENCE), {}
    for name, shown in _KEPT.items():
        if shown:
            layout = sets[name].layout
            today = {experiment.name for experiment in layout.experiments}
            gone = [own for own in before[shown].experiments if own.name not in today] if shown in before else []
            layout = layout.model_copy(update={"name": shown, "experiments": [*layout.experiments, *gone]})
            stored[shown] = layout.model_dump(mode="json", exclude_defaults=True)
    write_text(REFERENCE / STUDIES, json.dumps(stored, indent=1) + "\n")
    return len(planned.keys() - old.keys())
