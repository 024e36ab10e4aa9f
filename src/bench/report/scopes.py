"""What the leaderboard can show: one data set or several, in a view, a metric and a K."""

from dataclasses import dataclass
from functools import cached_property

from bench.analysis.leaderboard import Leaderboard, Standing
from bench.analysis.overall import Overall, comparable_tracks, overall_order
from bench.evaluation.task import Measure
from bench.report.titles import short_title, track_slug, view_words
from bench.study.tracks import Track


@dataclass(frozen=True)
class Board:
    """A scope in one measure."""

    choice: Measure
    """As the page's switches name it."""
    standings: list[Standing]
    """One for each data set."""

    @cached_property
    def order(self) -> list[Overall]:
        """Empty for one data set."""
        return overall_order(self.standings) if len(self.standings) > 1 else []

    @property
    def where(self) -> str:
        """The view, in words that follow a measure or a claim."""
        words = {view_words(standing.track, standing.measure.candidates) for standing in self.standings}
        if len(words) == 1:
            return words.pop()
        return f" {'over' if self.choice.candidates == 'all' else 'among'} {self.choice.candidates} targets"

    @property
    def measure_title(self) -> str:
        return f"{self.choice}{self.where}"

    @property
    def gameable(self) -> bool:
        return any(s.measure.candidates == "all" and s.track.only_cold_positives for s in self.standings)


@dataclass(frozen=True)
class Scope:
    """One data set, or several over which models are ranked."""

    slug: str
    title: str
    tracks: list[Track]
    boards: list[Board]
    """The first is shown until another is chosen. There is none if no run has finished."""


def as_chosen(track: Track, measure: Measure) -> Measure:
    """Where each query is cold, the one view stands under `cold`, beside that of other data sets."""
    cold_queries = not track.task.ranks_targets and track.split.holdout == "targets"
    return measure._replace(candidates="cold") if cold_queries else measure


def _boards(leaderboard: Leaderboard, tracks: list[Track]) -> list[Board]:
    """In the measures that all of the tracks have. One that may name a winner comes first."""
    offers = [{as_chosen(track, s.measure): s for s in leaderboard.standings(track)} for track in tracks]
    deciding = [as_chosen(track, leaderboard.results.deciding(track)) for track in tracks]
    choices = dict.fromkeys([*deciding, *sorted(offers[0], key=lambda choice: choice.candidates != "cold")])
    boards = [Board(c, [own[c] for own in offers]) for c in choices if all(c in own for own in offers)]
    return [board for board in boards if len(tracks) == 1 or board.order]


def scopes(leaderboard: Leaderboard) -> list[Scope]:
    """Each data set, after the overall orders that it is part of."""
    results = leaderboard.results
    overall: list[Scope] = []
    for tracks in comparable_tracks(results):
        # A data set with no finished run would leave no model in common.
        tracks = [track for track in tracks if leaderboard.standings(track)]
        if len(tracks) > 1 and (boards := _boards(leaderboard, tracks)):
            kinds = list(dict.fromkeys(track.task.kind for track in tracks))
            slug, title = (f"cold-{kinds[0]}", f"Cold {kinds[0]}") if len(kinds) == 1 else ("overall", "All kinds")
            if alike := sum(scope.slug.startswith(slug) for scope in overall):
                slug, title = f"{slug}-{alike + 1}", f"{title} ({alike + 1})"
            overall.append(
                Scope(slug, f"{title}, overall" + " (generated)" * tracks[0].dataset.generated, tracks, boards)
            )
    ordered = dict.fromkeys(track for scope in overall for track in scope.tracks) | dict.fromkeys(results.main_tracks)
    found = []
    for track in (track for track in ordered if results.on(track)):
        found += [scope for scope in overall if scope.tracks[0] is track]
        found.append(
            Scope(track_slug(results, track), short_title(results, track), [track], _boards(leaderboard, [track]))
        )
    return found
