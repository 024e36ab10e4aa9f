"""The sentences that open the report. Each is computed from the results."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from bench.analysis.published import Check
from bench.analysis.results import Measure, Results, Row, by_score, headline
from bench.analysis.significance import Comparison, Comparisons, compare_pairs, families
from bench.analysis.statistics import NO_LABELS
from bench.data.spec import SplitSpec

_MOST_NAMES = 5


class Finding(NamedTuple):
    tone: Literal["good", "warn", "plain"]
    headline: str
    detail: str


def findings(results: Results, split: SplitSpec, comparisons: Comparisons, checks: Sequence[Check]) -> list[Finding]:
    measure, rows = headline(split), results.on(split)
    focuses = [focus for focus in families(results) if focus in rows and focus.has(measure)]
    found = list(_published(split, [check for check in checks if check.row in rows], focuses))
    if split.key not in results.labels and any(row.records for row in rows):
        found.append(Finding("warn", "No gap is tested.", _sentence(NO_LABELS.partition(": ")[2])))
    found += _best(rows, measure, comparisons)
    for focus in focuses:
        tests = [test for (own, _, on), test in comparisons.items() if own is focus and on == measure]
        ablations = _ablations(results, split, focus)
        found += _baselines(focus, [t for t in tests if not t.other.cell.reference and t.other not in ablations])
        found += _references(focus, [t for t in tests if t.other.cell.reference])
        found += _changes(focus, [t for t in tests if t.other in ablations])
    if audit := results.audits.get(split.key):
        found += [Finding("warn", "The data leaks.", _sentence(leak)) for leak in audit.leaks]
        if audit.warnings:
            found.append(Finding("warn", "The data has a defect.", " ".join(map(_sentence, audit.warnings))))
    return found


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:].rstrip(".") + "."


def _listed(rows: Sequence[Row]) -> str:
    """With semicolons, since titles may hold commas."""
    shown = rows if len(rows) <= _MOST_NAMES + 1 else rows[:_MOST_NAMES]
    return "; ".join(row.label for row in shown) + f"; and {len(rows) - len(shown)} more" * (len(shown) < len(rows))


def _evidence(test: Comparison) -> str:
    gap = test.gap
    values = f"{test.measure} {test.other.mean(test.measure):.4f} against {test.focus.mean(test.measure):.4f}"
    if test.p_holm is None or gap.low is None or gap.high is None:
        return f"{values}; {gap.note}."
    p = "p < 0.001" if test.p_holm < 0.001 else f"p = {test.p_holm:.3f}"
    return f"{values}; the gap is {'' if test.significant else 'not '}significant (Holm's {p})."


def _published(split: SplitSpec, checks: Sequence[Check], focuses: Sequence[Row]) -> Iterator[Finding]:
    measure = headline(split)
    main = [check for check in checks if check.claim.measure == measure]
    if withheld := next((check.withheld for check in main if check.withheld), ""):
        yield Finding("warn", f"No published value gets a verdict on {split.dataset.title}.", withheld)
        return
    for focus in focuses:
        for check in [check for check in main if check.row is focus][:1]:
            word = {"reproduced": "is reproduced", "inconclusive": "is neither confirmed nor refuted"}.get(
                check.verdict, "is not reproduced"
            )
            seeds = f"{len(focus.records)} seed{'s' * (len(focus.records) > 1)}"
            detail = (
                f"{measure} {check.ours:.4f} over {seeds}, against {check.claim.value:.4f} in {check.claim.source}."
            )
            yield Finding(
                "good" if check.verdict == "reproduced" else "warn",
                f"{focus.label} {word} on {split.dataset.title}.",
                detail,
            )
    if others := [check for check in main if check.row not in focuses]:
        missed: dict[str, list[Row]] = {}
        for check in others:
            if check.row and check.verdict != "reproduced":
                source = check.claim.source + ", second-hand" * check.claim.about.second_hand
                missed.setdefault(f"{check.verdict.capitalize()} ({source})", []).append(check.row)
        hits = sum(check.verdict == "reproduced" for check in others)
        detail = " ".join(f"{outcome}: {_listed(rows)}." for outcome, rows in missed.items())
        yield Finding(
            "warn" if missed else "good",
            f"Of {len(others)} other published {measure} value{'s' * (len(others) > 1)}, {hits} reproduced.",
            detail,
        )


def _best(rows: Sequence[Row], measure: Measure, comparisons: Comparisons) -> Iterator[Finding]:
    ranked = by_score(rows, measure)
    if not ranked:
        return
    first, *others = ranked
    value = f"{measure} {first.mean(measure):.4f}"
    if not others:
        yield Finding("plain", f"{first.label} scores {value}.", "There is no other result to compare.")
        return
    pairs = compare_pairs(ranked, measure, comparisons)
    _, _, unclear, untested = _outcomes([pairs[first, other, measure] for other in others])
    doubts = _parts(not_told_apart_from=unclear, not_tested_against=untested)
    sure = doubts or "It is significantly ahead of every other model."
    detail = f"{value}; next is {others[0].label} with {others[0].mean(measure):.4f}. {sure}"
    shared = first.mean(measure) == others[0].mean(measure)
    yield Finding("plain", f"{first.label} {'shares' if shared else 'has'} the highest mean.", detail)


def _outcomes(tests: Sequence[Comparison]) -> tuple[list[Row], list[Row], list[Row], list[Row]]:
    """The rows that are significantly below the focus, significantly above it, not told apart, and not tested."""
    below = [test.other for test in tests if test.significant and test.gap.gap > 0]
    above = [test.other for test in tests if test.significant and test.gap.gap < 0]
    unclear = [test.other for test in tests if test.p_holm is not None and not test.significant]
    return below, above, unclear, [test.other for test in tests if test.p_holm is None]


def _parts(**groups: Sequence[Row]) -> str:
    return " ".join(f"{name.replace('_', ' ').capitalize()}: {_listed(rows)}." for name, rows in groups.items() if rows)


def _baselines(focus: Row, tests: Sequence[Comparison]) -> Iterator[Finding]:
    if not tests:
        return
    below, above, unclear, untested = _outcomes(tests)
    baselines = f"{len(tests)} baseline{'s' * (len(tests) > 1)}"
    if len(untested) == len(tests):
        ahead = sum(test.gap.gap > 0 for test in tests)
        yield Finding(
            "plain", f"{focus.label} has a higher mean than {ahead} of {baselines}.", _sentence(tests[0].gap.note)
        )
        return
    detail = _parts(significantly_ahead_of_it=above, not_told_apart=unclear, not_tested=untested)
    tone: Literal["good", "warn", "plain"] = "good" if len(below) == len(tests) else "warn" if above else "plain"
    yield Finding(tone, f"{focus.label} is significantly ahead of {len(below)} of {baselines}.", detail)


def _lead(test: Comparison) -> str:
    """For a model with a higher mean than the focus. It is only called ahead if the test says so."""
    return f"{'is ahead of' if test.significant else 'has a higher mean than'} {test.focus.label}"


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
            else f"No reference model is ahead of {focus.label}."
        )
        tone: Literal["good", "warn", "plain"] = (
            "warn" if strongest.gap.gap < 0 else "good" if strongest.significant else "plain"
        )
        yield Finding(tone, lead, f"{strongest.other.label}: {_evidence(strongest)}")


def _ablations(results: Results, split: SplitSpec, focus: Row) -> list[Row]:
    grids = [grid for grid in results.plan.grids if grid.experiment.ablation and grid.focus == focus.name]
    return [row for grid in grids for row in results.of(grid, split) if row is not focus and not row.cell.reference]


def _changes(focus: Row, tests: Sequence[Comparison]) -> Iterator[Finding]:
    below, above, unclear, untested = _outcomes(tests)
    if len(untested) < len(tests):
        detail = _parts(worse=below, better=above, not_told_apart=unclear, not_tested=untested)
        changes = f"{len(tests)} change{'s' * (len(tests) > 1)}"
        yield Finding("plain", f"{focus.label} is significantly worse after {len(below)} of {changes}.", detail)
