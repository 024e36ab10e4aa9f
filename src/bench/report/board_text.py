"""What the report says of a board: who leads, and how sure that is."""

from collections.abc import Iterator
from typing import NamedTuple

from bench.report.tabs import Tab, choice
from bench.report.titles import NDCG_HITS, counted, listed, selection_note, short_title, track_title, view_words
from bench.results.boards import AnyBoard, Placing
from bench.results.result_set import ResultSet


class Answer(NamedTuple):
    leader: str
    certainty: str
    """How sure its lead is, in a few words."""
    claim: str
    """A sentence that names the leader."""
    support: str
    """A sentence on how sure that is."""


def view_of(board: AnyBoard) -> str:
    """A suffix such as " among cold items"."""
    words, view = {view_words(part.track, part.measure.candidates) for part in board.parts}, choice(board).candidates
    return words.pop() if len(words) == 1 else f" {'over' if view == 'all' else 'among'} {view} targets"


def board_title(board: AnyBoard) -> str:
    return f"{choice(board)}{view_of(board)}"


def _leaders(board: AnyBoard) -> list[Placing]:
    return [placing for placing in board.placings if placing.place == 1]


def answer(board: AnyBoard) -> Answer:
    if not (leaders := _leaders(board)):
        return Answer("No result", "", "No model has a place.", "None has finished all of its runs.")
    first = leaders[0]
    best = f"the highest {board_title(board)}, {first.value:.4f}"
    if board.is_overall:
        best = f"the best mean rank on {len(board.parts)} data sets by {board_title(board)}"
    certainty, support = _certainty(board)
    claim = f"{first.row.title} {'shares' if leaders[1:] else 'has'} {best}."
    return Answer(first.row.title, certainty, claim, support)


def _certainty(board: AnyBoard) -> tuple[str, str]:
    """How sure the leader's lead is: in a few words, and in a sentence."""
    first, *others = board.placings
    if not others:
        return "the only result", "No other model has a place."
    if any(part.measure.candidates == "all" and part.track.only_cold_positives for part in board.parts):
        reason = "a model gains just by pushing warm targets down"
        return "this view names no winner", f"But this view names no winner: {reason}."
    if board.is_overall:
        highest, sure = sum(part.place == 1 for part in first.parts), "No model is significantly above it on any."
        if beaten := sum(not part.may_be_first for part in first.parts):
            sure = f"Another model is significantly above it on {beaten}."
        return f"first on {highest} of {len(first.parts)}", f"It is first on {highest or 'none'} of them. {sure}"
    tests = board.parts[0].against(first.row, [placing.row for placing in others])
    if not any(test.tested for test in tests):
        return "not tested", "Its lead is not tested."
    if unclear := [test.other for test in tests if not test.significant]:
        certainty = f"not clear of {counted(len(unclear), 'other model')}"
        return certainty, f"It is not significantly above: {listed(unclear)}."
    return "ahead of all others", "It is significantly above every other model."


def change_with_view(tab: Tab, board: AnyBoard) -> str:
    """A sentence if no model leads in every view of the board's metric and K; else nothing."""
    views = [other for other in tab.boards if choice(other)[1:] == choice(board)[1:] and other.placings]
    if not views or set.intersection(*({placing.row.name for placing in _leaders(view)} for view in views)):
        return ""
    return f"The leader changes with the view: {'; '.join(v.placings[0].row.title + view_of(v) for v in views)}."


def board_notes(results: ResultSet, board: AnyBoard) -> Iterator[str]:
    """The notes below a board: the data behind it, the models that it lacks, and the view that selected them."""
    shown = {row.name for row in [*(placing.row for placing in board.placings), *board.unplaced]}
    absent = {row.name: row for part in board.parts for row in part.contenders if row.name not in shown}
    tracks = [part.track for part in board.parts]
    if any(short_title(results, track) != track_title(track) for track in tracks):
        yield f"On {'; '.join(map(track_title, tracks))}."
    for names, meaning in (
        (results.layout.development, "Development data, on whose validation parts the models were designed"),
        (results.layout.held_out, "Held-out data, which decided no design"),
    ):
        if titles := dict.fromkeys(track.split.title for track in tracks if track.split.dataset in names):
            yield f"{meaning}: {'; '.join(titles)}."
    if absent:
        lack = "no place on some of them" if board.is_overall else "no value"
        yield f"Left out, with {lack}: {listed(list(absent.values()))}."
    if choice(board).metric == "ndcg_hits":
        yield NDCG_HITS
    yield from filter(None, dict.fromkeys(selection_note(part.rows, part.measure) for part in board.parts))
