"""The papers' kind of table: models by data sets and metrics."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from scipy.stats import kendalltau

from bench.analysis.results import Measure, Results, Row, by_score, headline
from bench.analysis.significance import Comparisons
from bench.data.spec import SplitSpec
from bench.evaluation.protocol import protocol_for
from bench.report.table import Column, Table, Value, interval, number, p_value
from bench.study.cells import Cell, Grid


def score(row: Row | None, measure: Measure) -> Value:
    """Mean and standard deviation over seeds. A missing cell, or a mean over fewer seeds, is marked."""
    if row is None or (row.records and not row.has(measure)):
        return Value("n/a")
    means = row.seed_means(measure)
    if not len(means):
        states = {status.state for status in row.problems.values()}
        return Value("diverged" if states == {"diverged"} else "failed" if "failed" in states else "missing")
    return Value(
        f"{means.mean():.4f}",
        float(means.mean()),
        float(means.std(ddof=1)) if len(means) > 1 else None,
        mark=row.seed_mark,
    )


def part_note(results: Results) -> str:
    return f"{results.part.capitalize()} values: mean ± standard deviation over seeds."


@dataclass(frozen=True)
class _Series:
    """One column: a measure on a split."""

    group: str
    measure: Measure
    rows: dict[str, Row]
    focus: Row | None

    def values(self, names: Sequence[str], comparisons: Comparisons) -> list[Value]:
        values = [score(self.rows.get(name), self.measure) for name in names]
        # By what is printed, so that two cells that read the same are set the same.
        podium = sorted({float(value.text) for value in values if value.number}, reverse=True)[:2]
        for index, (name, value) in enumerate(zip(names, values, strict=True)):
            if value.number is None:
                continue
            place = podium.index(float(value.text)) if float(value.text) in podium else None
            test = comparisons.get((self.focus, self.rows[name], self.measure)) if self.focus else None
            sign = ("†" if test.gap.gap > 0 else "‡") if test and test.significant else ""
            values[index] = replace(
                value, rank="best" if place == 0 else "second" if place == 1 else "", mark=sign + value.mark
            )
        return values

    def improvement(self, *, reference: bool) -> Value:
        rivals = by_score(
            (r for r in self.rows.values() if r is not self.focus and r.cell.reference == reference), self.measure
        )
        own, best = (
            self.focus.mean(self.measure) if self.focus else None,
            rivals[0].mean(self.measure) if rivals else None,
        )
        return number(100 * (own / best - 1) if own is not None and best else None, "+.1f")


def _measures(grid: Grid, split: SplitSpec, view: str) -> list[Measure]:
    protocol = protocol_for(split.dataset.config.cold)
    if view not in protocol.views or (view == "cold" and split.dataset.config.holdout == "pairs"):
        return []
    if grid.experiment.ablation or len(grid.experiment.split_seeds) > 1:
        return [headline(split, view, metric) for metric in ("recall", "ndcg")]
    ks = protocol.ks if "cold" in protocol.views else [protocol.headline_k]
    return [Measure(view, metric, k) for metric in protocol.metrics for k in ks]


def experiment_title(grid: Grid) -> str:
    return grid.experiment.title or grid.experiment.name


def comparison_tables(results: Results, grid: Grid, comparisons: Comparisons) -> Iterator[Table]:
    for view in ("all", "cold"):
        series = []
        for split in grid.splits:
            rows = {row.name: row for row in results.of(grid, split)}
            group, focus = results.split_title(split), rows.get(grid.focus or "")
            series += [_Series(group, measure, rows, focus) for measure in _measures(grid, split, view)]
        if not series:
            continue
        known = {name: row for one in series for name, row in one.rows.items()}
        names = sorted(known, key=lambda name: known[name].cell.reference and name != grid.focus)
        columns = [one.values(names, comparisons) for one in series]
        table = Table(
            grid.experiment.name + ("-cold" if view == "cold" else ""),
            experiment_title(grid) + (", over cold candidates only" if view == "cold" else ""),
            [Column("Model"), *(Column(str(one.measure), one.group) for one in series)],
            [[Value(known[name].title), *values] for name, *values in zip(names, *columns, strict=True)],
            notes=_notes(results, series, known.get(grid.focus or "")),
        )
        for reference, rival in ((False, "baseline"), (True, "reference")) if not grid.experiment.ablation else ():
            gains = [one.improvement(reference=reference) for one in series]
            if any(gain.number is not None for gain in gains):
                table.footer.append([Value(f"Gain on best {rival}, %"), *gains])
        yield table


def _notes(results: Results, series: Sequence[_Series], focus: Row | None) -> list[str]:
    rows = list(dict.fromkeys(row for one in series for row in one.rows.values()))
    notes = [f"{part_note(results)} The best is bold and the second underlined."]
    if focus:
        notes[0] += f" † significantly below {focus.title}, ‡ significantly above it (Holm's p < 0.05, on this split)."
    if any(not row.cell.deterministic and len(row.records) == 1 for row in rows):
        notes.append("A trained model with one seed has no deviation and is not tested.")
    if any(row.problems for row in rows):
        notes.append("[n/m]: only n of m seeds have finished.")
    if any(one.measure.metric == "ndcg_hits" for one in series):
        notes.append("NDCG-hits is what JTCN's table calls NDCG. Its ideal list holds only the hits, so it flatters.")
    for split in {row.cell.split.key: row.cell.split for row in rows}.values():
        origins: dict[str, list[str]] = {}
        for row in rows:
            if row.cell.split.key == split.key and row.records and (row.cell.trials or row.cell.official):
                origins.setdefault(row.cell.origin, []).append(row.title)
        if origins:
            listed = " ".join(f"{origin}: {'; '.join(titles)}." for origin, titles in origins.items())
            notes.append(f"Settings on {results.split_title(split)}. {listed}")
        if (audit := results.audits.get(split.key)) and audit.leaks:
            notes.append(f"{results.split_title(split)} leaks: {' '.join(audit.leaks)}")
    return notes


def order_tables(results: Results, grid: Grid) -> Iterator[Table]:
    """For each data set with several splits: whether the order of the models holds."""
    for dataset in dict.fromkeys(split.dataset.name for split in grid.splits):
        splits = [split for split in grid.splits if split.dataset.name == dataset]
        measure = headline(splits[0])
        ranked = [by_score(results.of(grid, split), measure) for split in splits]
        means = [{row.name: row.seed_means(measure).mean() for row in rows} for rows in ranked]
        common = [row for row in ranked[0] if all(row.name in other for other in means)]
        if len(splits) < 2 or len(common) < 2:
            continue
        places = [[1 + sum(one[b.name] > one[a.name] for b in common) for a in common] for one in means]
        taus = [
            kendalltau(places[0], other).statistic if len(set(other)) > 1 < len(set(places[0])) else None
            for other in places
        ]
        outcome = "holds" if all(other == places[0] for other in places) else "changes"
        yield Table(
            f"{grid.experiment.name}-order-{dataset}",
            f"{splits[0].dataset.title}: the order by {measure} {outcome} over {len(splits)} splits",
            [Column("Model"), *(Column(split.label, "Place") for split in splits)],
            [
                [Value(row.label), *(number(place, "d") for place in own)]
                for row, *own in zip(common, *places, strict=True)
            ],
            [[Value("Kendall's tau with the first"), *(number(tau, ".2f") for tau in taus)]],
        )


def sweep_notes(cells: Iterable[Cell]) -> list[str]:
    """Values that were tuned at one point can put the others at a disadvantage, so the reader must be told."""
    titles = "; ".join(dict.fromkeys(cell.title for cell in cells if cell.tuned_as))
    return [f"Tuned once, and not again at each point, so some points may be too low: {titles}."] if titles else []


def sweep_tables(results: Results, grid: Grid) -> Iterator[Table]:
    for name, points in grid.sweeps.items():
        splits = {cell.split.key: cell.split for _, cell in points}.values()
        series = [(split, headline(split, metric=metric)) for split in splits for metric in ("recall", "ndcg")]
        lines: dict[tuple[str, str], dict[str, Row]] = {}
        for value, cell in points:
            lines.setdefault((cell.title, str(value)), {})[cell.split.key] = results.rows[cell.key]
        yield Table(
            f"{grid.experiment.name}-{name}",
            f"{experiment_title(grid)}: by {name}",
            [
                Column("Model"),
                Column(name),
                *(Column(str(measure), results.split_title(split)) for split, measure in series),
            ],
            [
                [*map(Value, line), *(score(rows.get(split.key), measure) for split, measure in series)]
                for line, rows in lines.items()
            ],
            notes=[part_note(results), *sweep_notes(cell for _, cell in points)],
        )


def gap_table(results: Results, split: SplitSpec, focus: Row, others: Sequence[Row], comparisons: Comparisons) -> Table:
    """All models of a data set by their headline value, each with its gap to the focus."""
    measure, rows = headline(split), []
    ranked = by_score([focus, *others], measure)
    for row in ranked + [row for row in [focus, *others] if row not in ranked]:
        figures = [Value("")] * 5
        if test := comparisons.get((focus, row, measure)):
            gap = test.gap
            figures = [number(gap.gap, "+.4f"), interval(gap.low, gap.high, "+.4f"), number(gap.effect_size, "+.2f")]
            figures += [p_value(test.p_holm), p_value(gap.p_seeds)]
        rows.append([Value(row.title), score(row, measure), *figures])
    labels = ["Mean", "95% interval", "Effect size", "Holm's p", "p, seeds alone"]
    return Table(
        f"gaps-{split.dataset.name}-{focus.name}",
        f"{results.split_title(split)}: {focus.title} against every other model",
        [Column("Model"), Column(str(measure)), *(Column(label, f"The lead of {focus.title}") for label in labels)],
        rows,
        notes=[
            f"{part_note(results)} Intervals cover seeds, users and targets. They are not corrected for multiple tests."
        ],
    )
