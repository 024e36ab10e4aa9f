"""The sentences that sum up each data set. Each is computed from the results."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.analysis.leaderboard import Leaderboard, Standing
from bench.analysis.published import Check, papers_task
from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.analysis.significance import NO_LABELS, Comparison
from bench.data.audit import UNSEEN
from bench.report.table import Tone
from bench.report.titles import listed, measure_title, selection_note, view_words
from bench.study.tracks import Track


class Finding(NamedTuple):
    tone: Tone
    headline: str
    detail: str
    on_models: bool = True
    """Whether a model's title in the detail means that model."""


def findings(leaderboard: Leaderboard, track: Track, checks: Sequence[Check]) -> list[Finding]:
    """The focus model's claims are judged on the headline measure, and who is best on the deciding one."""
    results = leaderboard.results
    headline, deciding, rows = results.headline(track), results.deciding(track), results.on(track)
    focuses = [focus for focus in leaderboard.focuses(track) if focus.has(headline)]
    found = list(_published(track, [check for check in checks if check.row in rows], focuses))
    found += _best(leaderboard.standing(track, deciding))
    for focus in focuses:
        ablations = _ablations(results, track, focus)
        claims = [test for test in leaderboard.against_rivals(focus, headline) if not test.other.cell.reference]
        found += _baselines(focus, [test for test in claims if test.other not in ablations])
        found += _references(focus, [t for t in leaderboard.against_rivals(focus, deciding) if t.other.cell.reference])
        found += _changes(focus, [test for test in claims if test.other in ablations])
    return found + warnings(results, track)


def warnings(results: Results, track: Track) -> list[Finding]:
    """What a reader must know before trusting any value on the track."""
    found = list(_caveats(results, track))
    if audit := results.audits.get(track.split.key):
        for leak in audit.leaks:
            headline = "A file that leaks is kept from the models." if leak.endswith(UNSEEN) else "The data leaks."
            found.append(Finding("warn", headline, _sentence(leak), on_models=False))
        if audit.warnings:
            found.append(
                Finding("warn", "The data has a defect.", " ".join(map(_sentence, audit.warnings)), on_models=False)
            )
    return found


def _caveats(results: Results, track: Track) -> Iterator[Finding]:
    """What is not tested, selected or shown as the study asked."""
    rows, asked, used = [row for row in results.on(track) if row.records], track.task.select, results.selection(track)
    if rows and any(member.split.key not in results.labels for member in track.singles):
        yield Finding("warn", "No gap is tested.", _sentence(NO_LABELS.partition(": ")[2]))
    if used != asked:
        causes = [f"Validation has no {asked.candidates} positive."] * (used.candidates != asked.candidates)
        causes += [f"A list of {asked.k} would hold every candidate of validation."] * (used.k != asked.k)
        headline = f"{measure_title(track, used)} selects, and not {measure_title(track, asked)}."
        yield Finding("warn", headline, " ".join(causes))
        if older := [row for row in rows if row.selects and any(r.selected_on == asked for r in row.records.values())]:
            detail = f"{listed(older)}. Delete their records, so that the study trains them again."
            yield Finding("warn", f"Some stored runs were still selected on {asked}.", detail)
    if not track.task.ranks_targets and track.split.holdout != "targets":
        kind = track.task.kind
        detail = f"This split also holds out pairs of warm {kind}. With `rank: {kind}`, the two have a view each."
        yield Finding("warn", f"Not every query is one of the cold {kind}.", detail)
    wanted = [measure for measure in results.measures(track) if results.has_view(track, measure.candidates)]
    if short := [row for row in rows if not row.cell.outside and not all(map(row.has, wanted))]:
        lacking = [measure for measure in wanted if not all(row.has(measure) for row in short)]
        depth = min(record.depth for row in short for record in row.records.values())
        lacks = [f"no K above {depth}"] * any(measure.k > depth for measure in lacking)
        lacks += [f"no {view} view" for view in dict.fromkeys(m.candidates for m in lacking if m.k <= depth)]
        detail = f"{listed(short)}. A study evaluates them again where its store has their weights."
        yield Finding("warn", f"Some records give {' and '.join(lacks)}.", detail)


def _where(test: Comparison) -> str:
    return view_words(test.focus.track, test.measure.candidates)


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:].rstrip(".") + "."


def _evidence(test: Comparison) -> str:
    gap = test.gap
    values = f"{test.measure} {test.other.mean(test.measure):.4f} against {test.focus.mean(test.measure):.4f}"
    if (q_value := test.corrected.q_value) is None:
        return f"{values}; {gap.note}."
    q = "q < 0.001" if q_value < 0.001 else f"q = {q_value:.3f}"
    return f"{values}; the gap is {'' if test.significant else 'not '}significant ({q})."


def _published(track: Track, checks: Sequence[Check], focuses: Sequence[Row]) -> Iterator[Finding]:
    measure = papers_task(track.split).select
    main = [check for check in checks if check.claim.measure == measure]
    if withheld := next((check.withheld for check in main if check.withheld), ""):
        yield Finding("warn", f"No published value gets a verdict on {track.dataset.title}.", withheld)
        return
    for focus in focuses:
        for check in [check for check in main if check.row is focus][:1]:
            word = {"reproduced": "is reproduced", "inconclusive": "is neither confirmed nor refuted"}.get(
                check.verdict, "is not reproduced"
            )
            seeds = f"{len(focus.records)} seed{'s' * (len(focus.records) > 1)}"
            ours = f"{measure_title(track, measure)} is {check.ours:.4f} over {seeds}"
            detail = f"{ours}, against {check.claim.value:.4f} in {check.claim.source}."
            yield Finding(
                "good" if check.verdict == "reproduced" else "warn",
                f"{focus.label} {word} on {track.dataset.title}.",
                detail,
            )
    if others := [check for check in main if check.row not in focuses]:
        missed: dict[str, list[Row]] = {}
        for check in others:
            if check.row and check.verdict != "reproduced":
                source = check.claim.source + ", second-hand" * check.claim.about.second_hand
                missed.setdefault(f"{check.verdict.capitalize()} ({source})", []).append(check.row)
        hits = sum(check.verdict == "reproduced" for check in others)
        detail = " ".join(f"{outcome}: {listed(rows)}." for outcome, rows in missed.items())
        yield Finding(
            "warn" if missed else "good",
            f"Of {len(others)} other published {measure} value{'s' * (len(others) > 1)}, {hits} reproduced.",
            detail,
        )


def _best(standing: Standing) -> Iterator[Finding]:
    ranked, measure = list(standing.places), standing.measure
    if apart := [row for row in standing.rows if row.problems]:
        yield Finding("warn", "A model with a missing or diverged run has no place.", f"{listed(apart)}.")
    if not ranked:
        return
    first, *others = ranked
    value, where = f"{measure} {first.mean(measure):.4f}", view_words(first.track, measure.candidates)
    if not others:
        yield Finding("plain", f"{first.label} scores {value}{where}.", "No other model has a place.")
        return
    _, _, unclear, untested = _outcomes([standing.tests[first, other] for other in others])
    doubts = _parts(not_told_apart_from=unclear, not_tested_against=untested)
    sure = doubts or "It is significantly ahead of every other model."
    detail = f"{value}; next is {others[0].label} with {others[0].mean(measure):.4f}. {sure}"
    detail = f"{detail} {selection_note(ranked, measure)}".rstrip()
    shared = standing.places[others[0]].position == 1
    yield Finding("plain", f"{first.label} {'shares' if shared else 'has'} the highest mean{where}.", detail)


def _outcomes(tests: Sequence[Comparison]) -> tuple[list[Row], list[Row], list[Row], list[Row]]:
    """The rows that are significantly below the focus, significantly above it, not told apart, and not tested."""
    below = [test.other for test in tests if test.significant and test.gap.gap > 0]
    above = [test.other for test in tests if test.significant and test.gap.gap < 0]
    unclear = [test.other for test in tests if test.tested and not test.significant]
    return below, above, unclear, [test.other for test in tests if not test.tested]


def _parts(**groups: Sequence[Row]) -> str:
    return " ".join(f"{name.replace('_', ' ').capitalize()}: {listed(rows)}." for name, rows in groups.items() if rows)


def _baselines(focus: Row, tests: Sequence[Comparison]) -> Iterator[Finding]:
    if not tests:
        return
    below, above, unclear, untested = _outcomes(tests)
    baselines = f"{len(tests)} baseline{'s' * (len(tests) > 1)}{_where(tests[0])}"
    if len(untested) == len(tests):
        ahead = sum(test.gap.gap > 0 for test in tests)
        yield Finding(
            "plain", f"{focus.label} has a higher mean than {ahead} of {baselines}.", _sentence(tests[0].gap.note)
        )
        return
    detail = _parts(significantly_ahead_of_it=above, not_told_apart=unclear, not_tested=untested)
    tone: Tone = "good" if len(below) == len(tests) else "warn" if above else "plain"
    yield Finding(tone, f"{focus.label} is significantly ahead of {len(below)} of {baselines}.", detail)


def _lead(test: Comparison) -> str:
    """For a model with a higher mean than the focus. It is only called ahead if the test says so."""
    return f"{'is ahead of' if test.significant else 'has a higher mean than'} {test.focus.label}{_where(test)}"


def _references(focus: Row, tests: Sequence[Comparison]) -> Iterator[Finding]:
    if not tests or focus.cell.reference:
        return
    # The reference models that have no setting are the ones that only count.
    counts = [test for test in tests if not next(iter(test.other.records.values())).settings]
    strongest = min(tests, key=lambda test: test.gap.gap)
    ahead = [test for test in counts if test.gap.gap < 0]
    if ahead:
        best = min(ahead, key=lambda test: test.gap.gap)
        yield Finding("warn", f"A model with no training {_lead(best)}.", f"{best.other.label}: {_evidence(best)}")
    if strongest not in ahead:
        lead = (
            f"A reference model {_lead(strongest)}."
            if strongest.gap.gap < 0
            else f"No reference model is ahead of {focus.label}{_where(strongest)}."
        )
        tone: Tone = "warn" if strongest.gap.gap < 0 else "good" if strongest.significant else "plain"
        yield Finding(tone, lead, f"{strongest.other.label}: {_evidence(strongest)}")


def _ablations(results: Results, track: Track, focus: Row) -> list[Row]:
    grids = [
        grid
        for grid in results.plan.grids
        if grid.experiment.ablation and grid.focus == focus.name and track in grid.shown_tracks
    ]
    return [row for grid in grids for row in results.of(grid, track) if row is not focus and not row.cell.reference]


def _changes(focus: Row, tests: Sequence[Comparison]) -> Iterator[Finding]:
    below, above, unclear, untested = _outcomes(tests)
    if len(untested) < len(tests):
        detail = _parts(worse=below, better=above, not_told_apart=unclear, not_tested=untested)
        changes = f"{len(tests)} change{'s' * (len(tests) > 1)}{_where(tests[0])}"
        yield Finding("plain", f"{focus.label} is significantly worse after {len(below)} of {changes}.", detail)
