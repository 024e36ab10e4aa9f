"""The HTML page: one file that loads nothing."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import jinja2

from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.report.table import Table
from bench.report.titles import track_title
from bench.study.freshness import results_folder

_DOWNLOADS = ("leaderboard", "pairs", "metrics", "validation", "significance")
_MEDIA = {
    "csv": "text/csv",
    "md": "text/markdown",
    "tex": "text/x-tex",
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
}


def _data_uri(data: bytes, ending: str) -> str:
    return f"data:{_MEDIA[ending]};base64,{base64.b64encode(data).decode()}"


def _problems(results: Results) -> Iterator[tuple[str, str, str, str]]:
    """What began and has no result. Seeds of one cell with the same fate share a line."""
    for row in results.rows.values():
        seeds = defaultdict(list)
        for seed, status in row.problems.items():
            if status.state != "waiting":
                seeds[status].append(str(seed))
        for status, own in seeds.items():
            yield f"{row.title} on {track_title(row.track)}", ", ".join(own), status.state, status.detail


def _waiting(results: Results) -> dict[str, list[str]]:
    """What has not begun, by split: that is most of a young study, and would bury the failures."""
    found = defaultdict(list)
    for row in results.rows.values():
        if seeds := [str(seed) for seed, status in row.problems.items() if status.state == "waiting"]:
            some = f", seed {', '.join(seeds)}" if len(seeds) < len(row.cell.jobs) else ""
            found[track_title(row.track)].append(row.title + some)
    return found


def _settings(row: Row) -> str:
    job = next(iter(row.cell.jobs.values()))
    settings = next(iter(row.records.values())).settings if row.records else job.model.settings
    if backbone := job.model.backbone:
        settings = {**settings, **{f"{backbone.name}.{key}": value for key, value in backbone.settings.items()}}
    return ", ".join(f"{key}={json.dumps(value)}" for key, value in settings.items()) or "It has no settings."


def _provenance(results: Results) -> dict[str, list[str]]:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for record in (record for row in results.rows.values() for record in row.records.values()):
        about = record.provenance
        found["Commits"].add(about["commit"] or "none (an installed package)")
        found["Devices"].add(about["device"] + (f", {about['threads']} thread(s)" if about["threads"] else ""))
        found["Versions"].add(", ".join(f"{name} {version}" for name, version in about["versions"].items()))
    return {name: sorted(values) for name, values in found.items()}


def render_page(results: Results, **sections: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"data_uri": _data_uri, "settings": _settings, "track_title": track_title}
    environment.tests["table"] = lambda item: isinstance(item, Table)
    paths = [results_folder(results.study) / f"{name}.csv" for name in _DOWNLOADS]
    return environment.get_template("page.html").render(
        results=results,
        generated=list(dict.fromkeys(split.dataset.name for split in results.plan.splits if split.dataset.generated)),
        metrics={metric for track in results.main_tracks for _, metric, _ in results.measures(track)},
        methods={split.method for split in results.plan.splits},
        problems=list(_problems(results)),
        waiting=_waiting(results),
        provenance=_provenance(results),
        downloads={path.name: path.read_bytes() for path in paths},
        **sections,
    )
