"""What the report calls a track, a view and a list of models."""

from collections.abc import Sequence

from bench.evaluation.task import Measure
from bench.results.result_set import ResultSet
from bench.results.rows import Row, Track

NDCG_HITS = "NDCG-hits is what JTCN's table calls NDCG. Its ideal list holds only the hits, so it flatters."
_MOST_NAMES = 5


def track_title(track: Track) -> str:
    """The data set, with the split and the direction unless they are its default ones."""
    parts = [track.split.title]
    if track.members:
        parts.append(f"{len(track.members)} {run_unit(track)}s {track.label}")
    elif track.split.method == "time":
        parts.append("split by time")
    elif track.label != track.split.usual_label:
        parts.append(f"split {track.label}")
    if track.task.rank != track.split.usual_rank:
        parts.append(f"lists of {track.task.rank}")
    return ", ".join(parts)


def short_title(results: ResultSet, track: Track) -> str:
    """The data set alone, unless the study has it under several splits or directions."""
    alike = [own for own in results.main_tracks if own.split.title == track.split.title]
    return track_title(track) if len(alike) > 1 else track.split.title


def track_slug(results: ResultSet, track: Track) -> str:
    """The track's name in the names of files. A data set's first main track has the data set's name alone."""
    first = next(own for own in results.main_tracks if own.split.dataset == track.split.dataset)
    return track.split.dataset if track is first else f"{track.split.dataset}-{track.label}-{track.task.rank}"


def is_papers_view(track: Track, view: str) -> bool:
    """Whether all bundles are ranked although every positive is cold, as in DisCo's paper and those before it."""
    return view == "all" and track.task.rank == "bundles" and track.only_cold_positives


def view_words(track: Track, view: str) -> str:
    """A suffix such as " among cold items". It is empty for a task with one view."""
    if is_papers_view(track, view):
        return " in the paper's view"
    return f" {'over' if view == 'all' else 'among'} {view} {track.task.rank}" if track.task.ranks_targets else ""


def measure_title(track: Track, measure: Measure) -> str:
    return f"{measure}{view_words(track, measure.candidates)}"


def axis_title(track: Track, measure: Measure) -> str:
    """The measure's title on two lines, for a short vertical axis."""
    return f"{measure}\n{view_words(track, measure.candidates).strip()}".strip()


def run_unit(track: Track) -> str:
    """What the track's means and deviations are taken over."""
    return "seed" if not track.members else "fold" if track.split.is_fold else "split"


def listed(rows: Sequence[Row]) -> str:
    """The labels of the first few rows, and a count of the others. Semicolons part them, as titles may hold commas."""
    labels = [row.label for row in rows]
    if len(rows) > _MOST_NAMES + 1:
        labels[_MOST_NAMES:] = [f"and {len(rows) - _MOST_NAMES} more"]
    return "; ".join(labels)


def range_text(low: int, high: int) -> str:
    return str(low) if low == high else f"{low} to {high}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def selection_note(rows: Sequence[Row], measure: Measure) -> str:
    """For rows of one track: a sentence if they were selected in another view than the measure's, else nothing."""
    track = rows[0].track
    if track.task.select.candidates == measure.candidates or not any(row.about.selects for row in rows):
        return ""
    return f"Epochs and settings were selected{view_words(track, track.task.select.candidates)}."
