"""Why a run is trained although a folder in `reuse` has a record of its model, data and seed."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.schema import released_values
from bench.study.jobs import Job
from bench.study.plan import Plan
from bench.training.record import Record


def near_misses(plan: Plan) -> Iterator[str]:
    """One sentence for each cell with such a run, on the record that is most like it."""
    store, planned = plan.store, {Path(job.key).name for job in plan.jobs}
    for key, cell in plan.cells.items():
        for job in (job for job in cell.jobs.values() if job.role == "run" and not store.record(job).exists()):
            pattern = f"records/{Path(job.key).parent}/seed{job.seed}-*.npz"
            paths = [path for folder in store.reuse for path in sorted(folder.glob(pattern))]
            records = [Record.load(path) for path in paths if path.stem.removesuffix("-validation") not in planned]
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
    return [
        f"{name} ({json.dumps(there)} there, {json.dumps(here)} here)"
        for name, (there, here) in {"the revision": (record.revision, job.model.revision), **pairs}.items()
        if there != here
    ]
