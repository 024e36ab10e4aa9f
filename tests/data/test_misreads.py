"""Inputs that could give a wrong number in silence: each gives the right one, or a refusal with its cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import same_data
from own_data import audit_of, bundle_shop, shop, spec_of, split_of, study_of, trained, vectors_for
from typer.testing import CliRunner

from bench.cli import app
from bench.data.matrices import binary
from bench.errors import BenchError
from bench.runs.store import Store

PAIRS, ITEMS = shop()
FILES = {"interactions.csv": PAIRS, "items.csv": ITEMS}
BOUGHT, CONTENTS = bundle_shop()
BUNDLES = {"interactions.csv": BOUGHT, "bundle_items.csv": CONTENTS}
OWNED = BOUGHT.merge(CONTENTS)[["user", "item"]].drop_duplicates()


@pytest.mark.parametrize("kept", [1, 0.95, 0.76, 0.7])
def test_user_items_that_give_bundles_away_are_rebuilt_unless_they_are_asked_for(kept):
    files = BUNDLES | {"user_items.csv": OWNED.sample(frac=kept, random_state=0)}
    split, asked = split_of(files), split_of(files, user_items="supplied")
    assert (split.user_items != binary(split.train @ split.dataset.content.values)).nnz == 0
    assert asked.user_items.nnz == len(files["user_items.csv"])
    assert "rebuilt from training bundles" in audit_of(files).leaks[0]
    assert "`user_items: rebuilt` replaces" in audit_of(files, user_items="supplied").leaks[0]


def test_user_items_that_hold_training_bundles_and_others_are_no_leak():
    split, rng = split_of(BUNDLES), np.random.default_rng(0)
    users, items = (split.user_items.toarray() + (rng.random(split.user_items.shape) < 0.3)).nonzero()
    owned = {"user": np.array(split.dataset.users)[users], "item": np.array(split.dataset.content.vocabulary)[items]}
    files = BUNDLES | {"user_items.csv": pd.DataFrame(owned)}
    assert (audit_of(files).leaks, split_of(files, user_items="supplied").user_items.nnz) == ([], len(users))


def test_supplied_items_that_hold_half_of_their_users_bundles_get_a_warning():
    files = BUNDLES | {"user_items.csv": OWNED.sample(frac=0.5, random_state=0)}
    result = audit_of(files, user_items="supplied")
    assert result.leaks == []
    assert "if they were taken from those bundles" in result.warnings[0]


def test_whatever_shows_a_metric_shows_the_leak():
    files = BUNDLES | {"user_items.csv": OWNED}
    done = CliRunner().invoke(app, ["run", "own", "overlap", "--study", study_of(files), "--out", "run"])
    assert done.stdout.index("recall@20") < done.stdout.index("LEAK: the supplied user-item pairs")
    with pytest.warns(UserWarning, match="LEAK: the supplied"):
        trained(files, "overlap").evaluate()
    audit_of(files).save(Store().own_audit(spec_of(files)))
    assert Store().leaks([spec_of(files)])[0].startswith("LEAK in own (random-0): the supplied")


USERS_OF = PAIRS.groupby("item").user.agg(list).reindex(ITEMS.item).to_numpy()


@pytest.mark.parametrize(
    "cells",
    [
        [" ".join(users) for users in USERS_OF],
        ["|".join(users[:3]) for users in USERS_OF],
        [str(users) for users in USERS_OF],
        [f"Liked by {', '.join(users)}, in {n} shops." for n, users in enumerate(USERS_OF)],
    ],
)
def test_a_column_that_names_the_users_is_refused_unless_it_is_stated(cells):
    files = FILES | {"items.csv": ITEMS.assign(fans=cells)}
    with pytest.raises(BenchError, match=r"the column 'fans' names the other side.*under `content`"):
        split_of(files).validate()
    assert not audit_of(files, text_columns=["title"]).leaks
    split_of(files, content={"fans": "text"}).validate()
    assert "'fans'" in audit_of(files, content={"fans": "text"}).leaks[0]


def test_a_column_that_counts_the_pairs_is_a_leak_and_other_numbers_are_none():
    pairs, items = shop(users=150)
    pairs = pairs.assign(user=pairs.user.str[1:])
    counts = pairs.item.value_counts()[items.item].to_numpy()
    assert "'sold' follows" in audit_of({"interactions.csv": pairs, "items.csv": items.assign(sold=counts)}).leaks[0]
    assert not audit_of({"items.csv": items.assign(age=np.arange(30) * 7 % 50, shelf=np.arange(30) % 4)}).leaks


@pytest.mark.parametrize(("header", "values"), [("rating", (1, 0)), ("Label", (1, -1)), ("clicked", (True, False))])
def test_ratings_of_zero_or_less_need_a_threshold(header, values):
    rated = PAIRS.assign(**{header: np.where(PAIRS.index < 50, values[1], values[0])})
    with pytest.raises(BenchError, match=f"50 of {len(PAIRS)} rows have a '{header}' of 0 or less.*`min_rating`"):
        split_of(FILES | {"interactions.csv": rated})
    assert [split_of({}, min_rating=least).dataset.pairs.nnz for least in (1, -1)] == [len(PAIRS) - 50, len(PAIRS)]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({}, "'Partition' holds parts of a split"),
        ({"columns": {"split": "Partiton"}}, "no column 'Partiton'"),
        ({"columns": {"spilt": "Partition"}}, "unknown key 'spilt'. Did you mean 'split'"),
        ({"columns": {"split": "Partition", "user": "Custmer"}}, "no table .* has the header 'Custmer'"),
        ({"split": "released"}, "no column 'split'"),
    ],
)
def test_a_users_split_never_gives_way_to_a_random_one_unasked(config, cause):
    files = FILES | {"interactions.csv": PAIRS.assign(Partition=np.where(PAIRS.item == "i1", "test", "train"))}
    with pytest.raises(BenchError, match=cause):
        split_of(files, **config)
    assert split_of(files, columns={"split": "Partition"}).test.nnz == (PAIRS.item == "i1").sum()
    assert list(split_of(files, split="random").dataset.parts) == ["train"]


NUMBERS = PAIRS.item.str[1:]


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (NUMBERS + ".0", r"has '\d+\.0', and the second '\d+'"),
        (NUMBERS.str.zfill(2), r"has '0(\d)', and the second '\1'"),
        ("SKU-" + NUMBERS, r"30 of the 30 items .* has 'SKU-\d+', and the second '0'"),
        (
            NUMBERS.mask(NUMBERS.index > 99, NUMBERS + ".0"),
            r"line 102: 'item' is '\d+\.0', and other rows have it without",
        ),
        (NUMBERS.mask(NUMBERS.index == 5, "1,23E+12"), "line 7: .*a spreadsheet has rounded"),
    ],
)
def test_ids_that_do_not_join(written, cause):
    with pytest.raises(BenchError, match=cause):
        split_of({"interactions.csv": PAIRS.assign(item=written), "items.csv": ITEMS.assign(item=ITEMS.item.str[1:])})


def test_every_join_is_checked_and_some_ids_may_be_missing():
    for side in ("user", "item"):
        with pytest.raises(BenchError, match=f"do not use the same ids: .* {side}s"):
            split_of(BUNDLES | {"user_items.csv": OWNED.assign(**{side: OWNED[side].str.upper()})}, "bundles")
    others = ITEMS.assign(item=ITEMS.item.mask(ITEMS.index < 4, "new " + ITEMS.item))
    assert split_of(FILES | {"items.csv": others}).dataset.notes == {"items with no row of content": 4}


def numbered_bundles(ids=lambda number: number):
    def text(frame):
        return "".join(f"{ids(int(a[1:]))}\t{ids(int(b[1:]))}\n" for a, b in frame.to_numpy())

    part = BOUGHT.bundle.str[1:].astype(int) % 5
    frames = {
        "user_bundle_train": BOUGHT[part > 1],
        "user_bundle_tune": BOUGHT[part == 1],
        "user_bundle_test": BOUGHT[part == 0],
    }
    return {f"{name}.txt": text(frame) for name, frame in (frames | {"bundle_item": CONTENTS}).items()}


@pytest.mark.parametrize("ids", [lambda number: number + 1, lambda number: 19_000_000_000 * number])
def test_only_the_ids_that_occur_exist(ids):
    split, plain = split_of(numbered_bundles(ids), "other"), split_of(numbered_bundles())
    assert (split.digest, split.dataset.targets) == (plain.digest, [str(ids(number)) for number in range(40)])


def test_files_under_near_names_are_read_or_refused():
    files = numbered_bundles()
    tune = files.pop("user_bundle_tune.txt")
    assert same_data(
        split_of(files | {"user_bundle_val.txt": tune}, "val").dataset, split_of(numbered_bundles()).dataset
    )
    with pytest.raises(BenchError, match=r"user_bundle_eval\.txt would not be read.*`files\.validation`"):
        split_of(files | {"user_bundle_eval.txt": tune}, "eval")
    assert split_of(BUNDLES | {"user_item.csv": OWNED}, "single").dataset.user_items.nnz == len(OWNED)
    with pytest.raises(BenchError, match=r"user_itmes\.csv would not be read"):
        split_of(BUNDLES | {"user_itmes.csv": OWNED}, "typo")
    assert split_of({}, "typo", ignore=["user_itmes.csv"]).dataset.user_items is None


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (pd.concat([ITEMS, pd.DataFrame({"item": ["Total"]})]), "line 32: the last row, 'Total', is no item"),
        (ITEMS[:0], "has no rows"),
    ],
)
def test_a_table_of_content_with_a_total_or_with_nothing(rows, cause):
    with pytest.raises(BenchError, match=cause):
        split_of(FILES | {"items.csv": rows, "vectors.csv": vectors_for(ITEMS)})


def test_test_pairs_in_a_file_of_their_own_are_not_passed_over():
    with pytest.raises(BenchError, match=r"interactions_test\.csv would not be read"):
        split_of(FILES | {"interactions_test.csv": PAIRS[:9]})


def test_the_audit_names_each_file_and_column_and_its_use():
    items = ITEMS.assign(row=range(30), size=["S", "L"] * 15, url=[f"x.org/{n}" for n in range(30)])
    files = {"interactions.csv": PAIRS.assign(device="phone"), "items.csv": items, "vectors.csv": vectors_for(ITEMS)}
    result = audit_of(files | {"links.csv": ""})
    result.save(Path("audit.npz"))
    lines = [" ".join(line.split()) for line in result.load(Path("audit.npz")).describe().split("\n\n")[1].splitlines()]
    assert lines == [
        *("interactions.csv: interactions; UTF-8, separated by ','", "user user", "item item", "device not used"),
        *("items.csv: items; UTF-8, separated by ','", "item item", "title text (inferred), 12 words"),
        *("row not used: it numbers the rows", "size category (inferred), 2 values"),
        "url not used: it has one value, or no value occurs in at least 2 rows",
        *("vectors.csv: vectors; UTF-8, separated by ','", "item item", "e0 to e5 vector of 6", "links.csv: not used"),
    ]
