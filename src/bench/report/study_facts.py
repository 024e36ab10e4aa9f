"""What the page says of a study as a whole: what it compared, what it lacks, and what made it."""

from collections import defaultdict

from bench.analysis.results import Results
from bench.report.titles import counted, run_unit, track_title


def _joined(words: list[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def what_was_compared(results: Results) -> str:
    tracks = results.main_tracks
    models = {row.name for track in tracks for row in results.contenders(track) or results.on(track, every=True)}
    datasets = {track.dataset.name for track in tracks}
    kinds = [f"cold {kind}" for kind in dict.fromkeys(track.task.kind for track in tracks)]
    runs = {
        counted(len(track.members) or max(len(row.cell.jobs) for row in results.on(track, every=True)), run_unit(track))
        for track in tracks
    }
    return (
        f"{counted(len(models), 'model')} on {counted(len(datasets), 'data set')} with {_joined(kinds, 'and')}, "
        f"compared by {results.part} accuracy over {_joined(sorted(runs), 'or')}."
    )


def generated(results: Results) -> list[str]:
    """The names of the data sets that a program made."""
    return list(dict.fromkeys(split.dataset.name for split in results.plan.splits if split.dataset.generated))


def metrics(results: Results) -> set[str]:
    shown = {metric for track in results.main_tracks for _, metric, _ in results.measures(track)}
    return shown | set(results.study.paper_table.metrics if results.study.paper_table else ())


def problems(results: Results) -> list[tuple[str, str, str, str]]:
    """What began and has no result. Seeds of one cell with the same fate share a line."""
    found: list[tuple[str, str, str, str]] = []
    for row in results.rows.values():
        seeds = defaultdict(list)
        for seed, status in row.problems.items():
            if status.state != "waiting":
                seeds[status].append(str(seed))
        what = f"{row.title} on {track_title(row.track)}"
        found += [(what, ", ".join(own), status.state, status.detail) for status, own in seeds.items()]
    return found


def waiting(results: Results) -> dict[str, list[str]]:
    """What has not begun, by split: that is most of a young study, and would bury the failures."""
    found = defaultdict(list)
    for row in results.rows.values():
        if seeds := [str(seed) for seed, status in row.problems.items() if status.state == "waiting"]:
            some = f", seed {', '.join(seeds)}" if len(seeds) < len(row.cell.jobs) else ""
            found[track_title(row.track)].append(row.title + some)
    return found


def provenance(results: Results) -> dict[str, list[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for record in (record for row in results.rows.values() for record in row.records.values()):
        about = record.provenance
        found["Commits"].add(about["commit"] or "none (an installed package)")
        found["Devices"].add(about["device"] + (f", {about['threads']} thread(s)" if about["threads"] else ""))
        found["Versions"].add(", ".join(f"{name} {version}" for name, version in about["versions"].items()))
    return {name: sorted(values) for name, values in found.items()}
