"""Writes the winners of finished searches into config/winners.yaml: `python tests/winners.py STORE`.

It reads the trials that the study `leaderboard` plans on the development data sets. Other entries stay as they are.
"""

import sys
from pathlib import Path

import yaml

from bench.runs.job import searches_of
from bench.study.config import load_study
from bench.study.plan import Plan
from bench.tuning.sampler import best_trial

PATH = Path(__file__).parents[1] / "config/winners.yaml"


def write(table):
    lines = [line for line in PATH.read_text().splitlines() if line.startswith("#")]
    for dataset, own in table.items():
        lines += [f"{dataset}:", f"  cold: {own['cold']}", "  winners:"]
        for name, winner in sorted(own["winners"].items()):
            text = yaml.safe_dump(winner, default_flow_style=True, sort_keys=False, width=1000)
            lines.append(f"    {name}: {text.strip()}")
    PATH.write_text("\n".join(lines) + "\n")


def entry(record, space):
    values = {name: record.settings[name] for name in space}
    rounded = {name: float(f"{own:.3g}") if isinstance(own, float) else own for name, own in values.items()}
    return {"epoch": record.kept_epoch, "settings": rounded}


def best_of_each_search(plan):
    """By data set and model. A backbone has a search for each width, and the best of them all counts."""
    trials = {}
    for jobs in searches_of(job for job in plan.jobs if job.role != "trial").values():
        if all(records := list(map(plan.store.read, jobs))):
            trials.setdefault((jobs[0].split.dataset.name, jobs[0].model.name), []).extend(records)
    return {place: records[best_trial(records)] for place, records in trials.items()}


if __name__ == "__main__":
    table = yaml.safe_load(PATH.read_text())
    plan = Plan(load_study("leaderboard", {"datasets": list(table)}), Path(sys.argv[1]))
    for (dataset, name), record in best_of_each_search(plan).items():
        table[dataset]["winners"][name] = entry(record, record.about.search.space)
    write(table)
