"""What the leaderboard and the cards say."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import write_study
from invented import invented

from bench.report.board_layout import time_plot
from bench.report.board_text import answer, board_notes, change_with_view
from bench.report.cards import cards
from bench.report.study_facts import what_was_compared
from bench.report.tabs import choice, tabs
from bench.results.record import Record
from bench.study.collect import collect
from bench.study.output import build_all


def results_of(rates, datasets=("youshu",), seeds=(0, 1, 2), **keys):
    models = list(dict.fromkeys(key if isinstance(key, str) else key[0] for key in rates))
    return invented(write_study(datasets=datasets, models=models, seeds=seeds, **keys), rates)


def first_tab(*arguments, **keys):
    return tabs(results_of(*arguments, **keys))[0]


def test_a_board_says_which_of_its_data_sets_are_for_development_and_which_are_held_out():
    keys = {"development": ["youshu", "lastfm"], "held_out": "meal"}
    results = results_of({"knn": 0.3, "ridge": 0.1}, ["youshu", "meal"], [0], **keys)
    notes = {len(tab.tracks) > 1 or tab.slug: " ".join(board_notes(results, tab.boards[0])) for tab in tabs(results)}
    assert notes[True].endswith("were designed: Youshu. Held-out data, which decided no design: Meal.")
    assert ["Held-out" in notes[name] for name in ("youshu", "meal")] == [False, True]


@pytest.mark.parametrize(
    ("rates", "seeds", "certainty", "ending"),
    [
        ({"knn": 0.3, "ridge": 0.1}, [0], "ahead of all others", "It is significantly above every other model."),
        (
            {"knn": 0.3, "ridge": 0.299, "random": 0.1},
            [0],
            "not clear of 1 other model",
            "not significantly above: Ridge.",
        ),
        ({"fm": 0.3, "knn": 0.1}, [0], "not tested", "Its lead is not tested."),
        ({"knn": 0.3, "fm": 0.2, "ridge": 0.1}, [0], "not clear of 1 other model", "not significantly above: FM."),
        ({"knn": 0.3}, [0], "the only result", "No other model has a place."),
    ],
)
def test_the_answer_claims_no_more_than_the_tests(rates, seeds, certainty, ending):
    said = answer(first_tab(rates, seeds=seeds).boards[0])
    assert said.certainty == certainty
    assert said.claim == f"{said.leader} has the highest Recall@20 among cold bundles, 0.3000."
    assert said.support.endswith(ending)


def test_the_best_mean_rank_is_first_and_the_answer_says_where_it_is_beaten():
    rates = {"knn": 0.3, "ridge": 0.5, "profile": 0.299, "overlap": 0.298}
    rates |= {("ridge", "meal"): 0.297}
    said = answer(first_tab(rates, ["youshu", "meal"]).boards[0])
    assert (said.leader, said.certainty) == ("KNN", "first on 1 of 2")
    assert said.support.endswith("Another model is significantly above it on 1.")


@pytest.mark.parametrize(
    ("cold", "sentence"),
    [(0.5, "The leader changes with the view: KNN among cold bundles; Ridge in the paper's view."), (0.15, "")],
)
def test_a_leader_that_changes_with_the_view_is_named_in_each_view(cold, sentence):
    tab = first_tab({"knn": 0.1, "ridge": 0.2, ("knn", "cold"): cold}, experiment={"select": {"candidates": "all"}})
    assert choice(tab.boards[0]) == ("cold", "recall", 20)
    assert {change_with_view(tab, board) for board in tab.boards} == {sentence}
    assert {answer(board).certainty for board in tab.boards if choice(board).candidates == "all"} == {
        "this view names no winner"
    }


def test_folds_of_every_kind_are_ranked_together_among_their_cold_targets():
    rates, folds = {"knn": 0.3, "ridge": 0.2, "profile": 0.1, "overlap": 0.4}, {"split": "folds"}
    experiments = [{"name": data, "datasets": data, "models": list(rates), **folds} for data in ("youshu", "lastfm")]
    results = results_of(rates, experiments=experiments)
    overall, *single = tabs(results)
    assert [tab.title for tab in single] == ["Youshu", "Last.fm"]
    assert {choice(board).candidates for board in overall.boards} == {"cold"}
    assert [(own.row.title, own.place) for own in overall.boards[0].placings] == [
        ("KNN", 1),
        ("Ridge", 2),
        ("Profile", 3),
    ]
    assert list(board_notes(results, overall.boards[0])) == [
        "On Youshu, 5 folds pooled; Last.fm, 5 folds pooled.",
        "Left out, with no place on some of them: Overlap.",
    ]
    assert what_was_compared(results) == (
        "4 models on 2 data sets with cold bundles and cold users, compared by test accuracy over 5 folds."
    )


def test_a_model_is_efficient_if_no_faster_one_matches_it():
    # An invented run takes 2 seconds to the power of the letters in its model's name.
    plot = time_plot(first_tab({"knn": 0.2, "ridge": 0.1, "profile": 0.3}).boards[0].placings)
    assert {dot.placing.row.title: dot.efficient for dot in plot.dots} == {"KNN": True, "Ridge": False, "Profile": True}
    assert [dot.placing.row.title for dot in sorted(plot.dots, key=lambda dot: dot.x)] == ["KNN", "Ridge", "Profile"]


def test_a_time_on_a_gpu_is_marked_wherever_it_stands_beside_others():
    plan = results_of({"disco": 0.3, "knn": 0.2}, seeds=[0]).plan
    [path] = [plan.store.record(job) for job in plan.runs if job.model.name == "disco"]
    record = Record.load(path)
    replace(record, provenance=record.provenance | {"peak_gpu_memory_mb": 0}).save(path)
    times = [line[-2].text for card in cards(collect(plan)) for line in card.runs[0].seeds.rows]
    assert sorted(times) == ["32 s (GPU)", "8 s"]
    page = build_all(plan).read_text()
    assert "32 s <small>GPU</small>" in page
    assert "8 s <small>" not in page
    assert "Trained on a GPU: DisCo.<" in page


@pytest.mark.parametrize(("experiment", "name"), [({}, "Seed 3"), ({"split": "folds"}, "Fold 3")])
def test_a_card_names_the_run_that_collapsed(experiment, name):
    plan = results_of({"disco": 0.3, "coheat": 0.2}, seeds=range(5), experiment=experiment).plan
    [path] = [plan.store.record(job) for job in plan.runs if (job.model.name, job.seed) == ("disco", 3)]
    record = Record.load(path)
    missed = {view: replace(ranks, above=np.full(2000, 100)) for view, ranks in record.ranks["test"].items()}
    replace(record, ranks={**record.ranks, "test": missed}).save(path)
    [coheat], [disco] = (card.runs for card in cards(collect(plan)))
    assert (coheat.outliers, disco.outliers) == (
        [],
        [f"{name} lies far from the others in Recall@20 among cold bundles."],
    )
    assert [line[0].text for line in disco.seeds.rows if line[1].mark] == [name]
