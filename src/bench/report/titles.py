"""What the report calls a track, a view and a list of models."""

from collections.abc import Sequence

from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.catalog import find_split
from bench.evaluation.task import Measure, Task
from bench.study.tracks import Track

NDCG_HITS = "NDCG-hits is what JTCN's table calls NDCG. Its ideal list holds only the hits, so it flatters."
_MOST_NAMES = 5


def track_title(track: Track) -> str:
    """The data set, with the split and the direction unless they are its default ones."""
    default, parts = find_split(track.dataset, holdout="targets"), [track.dataset.title]
    if track.members:
        parts.append(f"{len(track.members)} {'folds' if track.split.method == 'folds' else 'splits'} {track.label}")
    elif track.split.method == "time":
        parts.append("split by time")
    elif track.label != default.label:
        parts.append(f"split {track.label}")
    if track.task.rank != (track.dataset.config.rank or Task.of_papers(track.task.kind).rank):
        parts.append(f"lists of {track.task.rank}")
    return ", ".join(parts)


def short_title(results: Results, track: Track) -> str:
    """The data set alone, unless the study has it under several splits or directions."""
    alike = [own for own in results.main_tracks if own.dataset.title == track.dataset.title]
    return track_title(track) if len(alike) > 1 else track.dataset.title


def track_slug(results: Results, track: Track) -> str:
    """In the names of files. A data set's first main track has the data set's name alone."""
    first = next(own for own in results.main_tracks if own.dataset.name == track.dataset.name)
    return track.dataset.name if track is first else f"{track.dataset.name}-{track.label}-{track.task.rank}"


def is_papers_view(track: Track, view: str) -> bool:
    """All bundles are ranked although every positive is cold, as in DisCo's paper and those before it."""
    return view == "all" and track.task.rank == "bundles" and track.only_cold_positives


def view_words(track: Track, view: str) -> str:
    """They follow a measure or a claim, and begin with a space. A task with one view needs none."""
    if is_papers_view(track, view):
        return " in the paper's view"
    return f" {'over' if view == 'all' else 'among'} {view} {track.task.rank}" * track.task.ranks_targets


def measure_title(track: Track, measure: Measure) -> str:
    return f"{measure}{view_words(track, measure.candidates)}"


def axis_title(track: Track, measure: Measure) -> str:
    """On two lines, for a short upright axis."""
    return f"{measure}\n{view_words(track, measure.candidates).strip()}".strip()


def run_unit(track: Track) -> str:
    """What the track's means and deviations are taken over."""
    return "seed" if not track.members else "fold" if track.split.method == "folds" else "split"


def listed(rows: Sequence[Row]) -> str:
    """With semicolons, since titles may hold commas."""
    shown = rows if len(rows) <= _MOST_NAMES + 1 else rows[:_MOST_NAMES]
    return "; ".join(row.label for row in shown) + f"; and {len(rows) - len(shown)} more" * (len(shown) < len(rows))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def selection_note(rows: Sequence[Row], measure: Measure) -> str:
    """For rows of one track: a sentence if they were selected in another view than the measure's, else nothing."""
    track = rows[0].track
    if track.task.select.candidates == measure.candidates or not any(row.selects for row in rows):
        return ""
    return f"Epochs and settings were selected{view_words(track, track.task.select.candidates)}."
