"""Published values beside ours: in full, and as the compact grid near the top of the page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from string import ascii_lowercase

from bench.report.claims import RULE, Check, Claim
from bench.report.table import Column, Mark, Table, Value, interval, number
from bench.report.titles import measure_title, track_title
from bench.report.values import model, score

_VERDICTS = {
    "reproduced": Value("✓ reproduced", tone="good"),
    "ours higher": Value("↑ ours higher", tone="warn"),
    "ours lower": Value("↓ ours lower", tone="warn"),
}


def _source(claim: Claim) -> str:
    return "; ".join(f"{own.source} (second-hand)" if own.about.second_hand else own.source for own in claim.printings)


def _measure(claim: Claim) -> str:
    return str(claim.measure) if claim.measure.candidates == "all" else f"{claim.measure}, {claim.measure.candidates}"


def published_table(name: str, title: str, checks: Sequence[Check]) -> Table:
    differences = dict.fromkeys(text for check in checks for text in check.differences)
    marks = {text: Mark(f"({place})", text) for place, text in enumerate(differences, 1)}
    rows = []
    for check in checks:
        claim, row = check.claim, check.row
        names = model(row) if row else Value(claim.model), Value(claim.dataset), Value(_measure(claim))
        ours = [Value("")] * 3
        if row and check.ours is not None:
            gap = number(check.ours - claim.value, "+.4f")
            ours = [score(row, claim.measure), interval(check.interval), gap]
        verdict = Value(check.verdict, marks=tuple(mark for text, mark in marks.items() if text in check.differences))
        rows.append([*names, number(claim.value), *ours, verdict, Value(_source(claim))])
    labels = ["Model", "Data set", "Metric", "Published", "Ours", "95% interval", "Gap", "Verdict", "Source"]
    sources = {own.source: own.about.citation for check in checks for own in check.claim.printings}
    notes = [RULE, f"Sources. {'; '.join(f'{source}: {text}' for source, text in sources.items())}."]
    if marks:
        notes.append("A verdict's numbers name the differences between the two protocols.")
    return Table(name, title, list(map(Column, labels)), rows, notes=notes, keys=3)


def verdict_grid(checks: Sequence[Check]) -> Iterator[Table]:
    """For each data set with a comparable run: the values in its paper's main measure, and a count of the others."""
    measured = [(check, check.row) for check in checks if check.row]
    sources = dict.fromkeys(check.claim.source for check, _ in measured if check.claim.about.second_hand)
    letters = zip(sources, ascii_lowercase, strict=False)
    marks = {source: (Mark(f"({letter})", f"Second-hand: {source}."),) for source, letter in letters}
    for track in dict.fromkeys(row.track for _, row in measured):
        own = [(check, row) for check, row in measured if row.track is track]
        main = max((check for check, _ in own), key=lambda check: check.is_main).claim.measure
        rows = []
        for check, row in (pair for pair in own if pair[0].claim.measure == main):
            claim = check.claim
            alike = [other for other, same in own if same is row and other.claim.source == claim.source]
            hits = sum(other.verdict == "reproduced" for other in alike)
            published = replace(number(claim.value), marks=marks.get(claim.source, ()))
            verdict = _VERDICTS.get(check.verdict, Value(check.verdict))
            count = Value("" if check.withheld else f"{hits} of {len(alike)}", order=hits / len(alike))
            rows.append([model(row), published, replace(score(row, main), deviation=None), verdict, count])
        title = f"{track_title(track)}: {measure_title(track, main)}"
        yield Table("", title, list(map(Column, ("Model", "Published", "Ours", "Verdict", "All metrics"))), rows)
