"""What the leaderboard says of a board: its lines, who leads, and how sure that is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.analysis.leaderboard import Standing
from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.report.scopes import Board, Scope
from bench.report.titles import NDCG_HITS, counted, listed, selection_note, short_title, track_title


class Line(NamedTuple):
    """One model that has a place on a board."""

    row: Row
    """Its row on the board's first data set."""
    place: int
    open_places: tuple[int, int] | None
    """On one data set, the best and the worst place that the tests leave open."""
    value: float
    """Over several data sets, its mean rank."""
    interval: tuple[float, float] | None
    seconds: float | None
    parts: Sequence["Line"] = ()
    """Over several data sets, its line on each."""
    share_of_best: float | None = None

    @property
    def label(self) -> str:
        return self.row.title

    @property
    def may_be_first(self) -> bool:
        """On one data set, whether no model is significantly above it. Over several, whether it is first."""
        return (self.open_places[0] if self.open_places else self.place) == 1

    @property
    def on_gpu(self) -> bool:
        return any(part.row.on_gpu for part in self.parts or [self])


class Answer(NamedTuple):
    leader: str
    certainty: str
    """In a few words."""
    sentence: str


def _line(standing: Standing, row: Row) -> Line:
    place, best, worst = standing.places[row]
    return Line(row, place, (best, worst), standing.values[row], standing.intervals[row], row.seconds)


def lines(board: Board) -> list[Line]:
    """Best first."""
    if not board.order:
        return [_line(board.standings[0], row) for row in board.standings[0].places]
    return [
        Line(
            *(model.rows[0], model.place, None, model.mean_rank, model.interval, model.seconds),
            parts=list(map(_line, board.standings, model.rows)),
            share_of_best=model.share_of_best,
        )
        for model in board.order
    ]


def without_place(board: Board) -> list[tuple[Row, float | None]]:
    """On one data set, the models with a missing or diverged run, each with its mean over the other runs."""
    if board.order:
        return []
    [standing] = board.standings
    return [(row, standing.values.get(row)) for row in [*standing.rows, *standing.unfinished] if row.problems]


def place_range(places: tuple[int, int]) -> str:
    return " to ".join(map(str, dict.fromkeys(places)))


def _leaders(board: Board) -> list[Line]:
    return [line for line in lines(board) if line.place == 1]


def answer(board: Board) -> Answer:
    if not (leaders := _leaders(board)):
        return Answer("No result", "", "No model has a place, because none has finished all of its runs.")
    first = leaders[0]
    best = f"the highest {board.measure_title}, {first.value:.4f}"
    if board.order:
        best = f"the best mean rank on {len(board.standings)} data sets by {board.measure_title}"
    certainty, sentence = _certainty(board)
    return Answer(first.label, certainty, f"{first.label} {'shares' if leaders[1:] else 'has'} {best}. {sentence}")


def _certainty(board: Board) -> tuple[str, str]:
    """How sure the first line's lead is: in a few words, and in a sentence."""
    first, *others = lines(board)
    if not others:
        return "the only result", "No other model has a place."
    if board.gameable:
        return (
            "this view names no winner",
            "But this view names no winner: a model gains just by pushing warm targets down.",
        )
    if board.order:
        highest = sum(part.place == 1 for part in first.parts)
        beaten = sum(not part.may_be_first for part in first.parts)
        sure = "No model is significantly above it on any."
        if beaten:
            sure = f"Another model is significantly above it on {beaten}."
        return f"first on {highest} of {len(first.parts)}", f"It is first on {highest or 'none'} of them. {sure}"
    tests = [board.standings[0].tests[first.row, line.row] for line in others]
    if not any(test.tested for test in tests):
        return "not tested", "Its lead is not tested."
    if unclear := [test.other for test in tests if not test.significant]:
        return (
            f"not clear of {counted(len(unclear), 'other model')}",
            f"It is not significantly above: {listed(unclear)}.",
        )
    return "ahead of all others", "It is significantly above every other model."


def change_with_view(scope: Scope, board: Board) -> str:
    """A sentence if no model leads in every view of the board's metric and K; else nothing."""
    views = [other for other in scope.boards if other.choice[1:] == board.choice[1:] and _leaders(other)]
    leaders = list(map(_leaders, views))
    if not views or set.intersection(*({line.row.name for line in own} for own in leaders)):
        return ""
    each = (f"{own[0].label}{view.where}" for view, own in zip(views, leaders, strict=True))
    return f"The leader changes with the view: {'; '.join(each)}."


def board_notes(results: Results, board: Board) -> Iterator[str]:
    """What its titles leave out, which models it lacks, and whether they were selected for what it shows."""
    shown = {line.row.name for line in lines(board)} | {row.name for row, _ in without_place(board)}
    absent = {row.name: row for s in board.standings for row in results.contenders(s.track) if row.name not in shown}
    tracks = [standing.track for standing in board.standings]
    if any(short_title(results, track) != track_title(track) for track in tracks):
        yield f"On {'; '.join(map(track_title, tracks))}."
    if absent:
        lack = "no place on some of them" if board.order else "no value"
        yield f"Left out, with {lack}: {listed(list(absent.values()))}."
    if board.choice.metric == "ndcg_hits":
        yield NDCG_HITS
    yield from filter(None, dict.fromkeys(selection_note(s.rows, s.measure) for s in board.standings))
