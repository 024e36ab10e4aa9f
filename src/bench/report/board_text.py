"""What the leaderboard says of a board: its lines, who leads, and how sure that is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.analysis.leaderboard import Standing
from bench.analysis.overall import above
from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.report.scopes import Board, Scope
from bench.report.titles import NDCG_HITS, listed, selection_note, short_title, track_title


class Line(NamedTuple):
    """One model on a board."""

    row: Row
    """On the board's first data set."""
    label: str
    place: int | None
    value: float
    """Over several data sets, its mean rank."""
    interval: tuple[float, float] | None
    seconds: float | None
    parts: Sequence["Line"] = ()
    """Over several data sets, its line on each."""

    @property
    def on_gpu(self) -> bool:
        return any(part.row.on_gpu for part in self.parts or [self])


class Answer(NamedTuple):
    leader: str
    certainty: str
    """In a few words."""
    sentence: str


def _line(standing: Standing, row: Row) -> Line:
    return Line(row, row.label, standing.places[row], standing.values[row], standing.intervals[row], row.seconds)


def lines(board: Board) -> list[Line]:
    """Best first."""
    if not board.order:
        return [_line(board.standings[0], row) for row in board.standings[0].rows]
    found = []
    for model in board.order:
        label = next((row for row in model.rows if row.problems), model.rows[0]).label
        parts = list(map(_line, board.standings, model.rows))
        found.append(Line(model.rows[0], label, model.place, model.mean_rank, model.interval, model.seconds, parts))
    return found


def _leaders(board: Board) -> list[Line]:
    """Those with the best value."""
    own = lines(board)
    return [line for line in own if line.value == own[0].value]


def answer(board: Board) -> Answer:
    first = lines(board)[0]
    best = f"the highest {board.measure_title}, {first.value:.4f}"
    if board.order:
        best = f"the best mean rank on {len(board.standings)} data sets by {board.measure_title}"
    certainty, sentence = _certainty(board)
    return Answer(
        first.label, certainty, f"{first.label} {'shares' if _leaders(board)[1:] else 'has'} {best}. {sentence}"
    )


def _certainty(board: Board) -> tuple[str, str]:
    """Of the first line's lead: in a few words, and in a sentence."""
    first, *others = lines(board)
    clearly = "consistently" if board.order else "significantly"
    if not others:
        return "the only result", "There is no other result to compare."
    if board.gameable:
        return (
            "this view names no winner",
            "But this view names no winner: a model gains just by pushing warm targets down.",
        )
    if first.place is None or not any(line.place for line in others):
        return "not tested", "Its lead is not tested."
    if first.place > 1:
        ahead = [line.row for line in others if _clearly_above(board, line, first)]
        return "but not in first place", f"Yet these are {clearly} above it: {listed(ahead)}."
    if sharing := sum(line.place == 1 for line in others):
        return (
            f"{sharing + 1} of {len(others) + 1} share first place",
            f"First place is shared by {sharing + 1} models: no model is {clearly} above any of them.",
        )
    if unclear := [line.row for line in others if not _clearly_above(board, first, line)]:
        return "first, but not clear of all", f"It is first, but not {clearly} above: {listed(unclear)}."
    return "ahead of all others", f"It is {clearly} above every other model."


def _clearly_above(board: Board, first: Line, second: Line) -> bool:
    own, theirs = ([part.row for part in line.parts or [line]] for line in (first, second))
    return above(board.standings, own, theirs)


def change_with_view(scope: Scope, board: Board) -> str:
    """A sentence if no model leads in every view of the board's metric and K; else nothing."""
    views = [other for other in scope.boards if other.choice[1:] == board.choice[1:]]
    leaders = list(map(_leaders, views))
    if set.intersection(*({line.row.name for line in own} for own in leaders)):
        return ""
    each = (f"{own[0].label}{view.where}" for view, own in zip(views, leaders, strict=True))
    return f"The leader changes with the view: {'; '.join(each)}."


def board_notes(results: Results, board: Board) -> Iterator[str]:
    """What its titles leave out, which models it lacks, and whether they were selected for what it shows."""
    shown = {line.row.name for line in lines(board)}
    absent = {row.name: row for s in board.standings for row in results.contenders(s.track) if row.name not in shown}
    tracks = [standing.track for standing in board.standings]
    if any(short_title(results, track) != track_title(track) for track in tracks):
        yield f"On {'; '.join(map(track_title, tracks))}."
    if absent:
        where = " on some of them" * bool(board.order)
        yield f"Left out, with no value{where}: {listed(list(absent.values()))}."
    if board.choice.metric == "ndcg_hits":
        yield NDCG_HITS
    yield from filter(None, dict.fromkeys(selection_note(s.rows, s.measure) for s in board.standings))
