"""What stored records cannot give a study: why one is not reused, and where one falls short of the task."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.results.record import Record
from bench.runs.job import Job
from bench.schema import released_values
from bench.study.plan import Plan


def near_misses(plan: Plan) -> Iterator[str]:
    """One sentence for each cell with such a run, on the record that is most like it."""
    store, planned = plan.store, tuple(Path(job.key).name for job in plan.jobs)
    for key, cell in plan.cells.items():
        for job in (job for job in cell.jobs.values() if job.role == "run" and not store.best_record(job)):
            pattern = f"records/{Path(job.key).parent}/seed{job.seed}-*.npz"
            paths = [path for folder in store.reuse for path in sorted(folder.glob(pattern))]
            records = [Record.load(path) for path in paths if not path.stem.startswith(planned)]
            if found := [_differences(job, record, plan) for record in records if record.split == key.split]:
                fewest = min(found, key=len)
                closest = "; ".join(fewest) or "the tuning, the backbone or the data's files or options"
                variant = f" ({key.variant})" * (key.variant != "main")
                yield f"{key.model}{variant} on {key.dataset} is not reused. Its record differs in {closest}."
                break


def _differences(job: Job, record: Record, plan: Plan) -> list[str]:
    """Settings that the tuner has yet to choose are not compared."""
    searched = set(job.search.space) - set(job.pinned) if job.search else set()
    theirs = released_values(plan.registry[job.model.base].model.Config) | record.settings
    pairs = {name: (theirs.get(name), ours) for name, ours in job.model.settings.items() if name not in searched}
    pairs["rank"] = record.rank, job.task.rank
    if job.selects:
        pairs["select"] = record.selected_on, job.task.select
    return [
        f"{name} ({json.dumps(there)} there, {json.dumps(here)} here)"
        for name, (there, here) in {"the revision": (record.revision, job.model.revision), **pairs}.items()
        if there != here
    ]


def shortfalls(plan: Plan) -> Iterator[str]:
    """What becomes of the runs whose record has less than the task asks for."""
    store = plan.store
    short = [job for job in plan.runs if store.falls_short(job)]
    if again := sum(map(store.has_weights, short)):
        yield f"{again:,} run(s) need another evaluation. The study makes it from their weights, and trains nothing."
    lacking: dict[str, list[str]] = {}
    for job in (job for job in short if not store.has_weights(job)):
        record = Record.load(store.record(job))
        lacks = [f"no K above {record.depth}"] * (record.depth < job.task.list_length)
        views = {view for part in record.ranks.values() for view in part}
        lacks += ["no warm view"] * ("warm" in job.task.views and "warm" not in views)
        lacks += ["no test of a gap on validation"] * (not job.test and "validation" not in record.ranks)
        if lacks and not record.divergence:
            lacking.setdefault(" and ".join(lacks), []).append(f"{job.model.name} on {job.split.dataset.name}")
    for lacks_text, names in lacking.items():
        yield (
            f"The records of {', '.join(dict.fromkeys(names))} give {lacks_text}, and their weights are not in this "
            "store. To get those values, train them again: delete the records, or leave out `reuse`."
        )
