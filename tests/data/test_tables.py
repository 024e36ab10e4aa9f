import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import bench, same_data
from own_data import split_of, study_of

import bench as api
from bench.catalog import find_dataset
from bench.errors import BenchError
from bench.importer import lines
from bench.importer.readers import pairs

CLEAN = {
    "interactions.csv": "user,item,split\n007,7,train\n7,007,train\nNA,7,validation\nNA,NA,test\n7,é b,test\n",
    "items.csv": 'item,title\n7,red fox\n007,"red hen"\nNA,old hen\né b,old fox\nnew,red\n',
}


def each_line(change):
    return lambda text: "".join(change(number, line) + "\n" for number, line in enumerate(text.splitlines()))


SAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "commas in a header": lambda text: text.replace(",", ";").replace("title", "title, long, or short"),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "capitals and spaces": each_line(lambda n, line: line if n else line.replace("item", " Item ID ").upper()),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "extra column": each_line(lambda n, line: line + (f",note{n}" if n else ",remark")),
    "index column": each_line(lambda n, line: f"{n or ''},{line}"),
    "trailing separator": each_line(lambda n, line: line + ","),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n"),
    "title": lambda text: "Item,,\nExport of December, by user; final\n\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "capital values": lambda text: text.replace("train", "Train").replace("validation", "VALID"),
    "rows reversed": lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(form):
    saved = split_of({name: SAVED[form](text) for name, text in CLEAN.items()}, "saved")
    assert same_data(saved.dataset, split_of(CLEAN).dataset)


def test_gzip_and_other_names():
    clean = split_of(CLEAN).dataset
    packed = {f"{name.title()}.gz": gzip.compress(text.encode()) for name, text in CLEAN.items()}
    assert same_data(split_of(packed, "packed").dataset, clean)
    renamed = {
        "log.txt": CLEAN["interactions.csv"].replace("user,item", "reader,isbn"),
        "items.csv": CLEAN["items.csv"],
    }
    config = {"files": {"interactions": "log.txt"}, "columns": {"user": "Reader", "item": "ISBN"}}
    assert same_data(split_of(renamed, "renamed", **config).dataset, clean)


def test_ids_are_text_and_a_row_with_no_pair_is_a_target():
    data = split_of(CLEAN).dataset
    assert (data.users, data.targets) == (["007", "7", "NA"], ["007", "7", "NA", "new", "é b"])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("interactions.csv", "user,item\na,b\n\n,b\n", "line 4: the 'user' cell is empty"),
        ("interactions.csv", "user,item\na,b\nc\n", "line 3: the 'item' cell is empty"),
        ("interactions.csv", "user,item\na,b,c\n", "line 2: 3 cells under 2 headers"),
        ("interactions.csv", "user,item,split\n7,7,holdout\n", "line 2: the split is 'holdout'"),
        ("interactions.csv", "user,User ID,item\na,b,c\n", "line 1: 2 columns that could be 'user'"),
        ("interactions.csv", "user,item\na,b\nuser,item\n", "line 3: the header is repeated"),
        ("interactions.csv", "a,b\nc,d\n", "that has 'user'. Its first line is 'a,b'"),
        ("interactions.csv", "", "The file is empty"),
        ("items.csv", 'item,title\n7,"two\nlines"\n8,"open\n9,x\n', "line 4: a quote is not closed"),
        ("vectors.csv", "item,a,b\n7,1,x\n", "line 2: 'b' is 'x', not a number"),
        ("vectors.csv", "item,a\n7,1\n7,2\n", "line 3: '7' has two different vectors"),
    ],
)
def test_what_is_broken_gets_its_file_line_and_cause(name, text, cause):
    with pytest.raises(BenchError, match=f"{name}.*{cause}"):
        split_of(CLEAN | {name: text})


def test_content_under_other_ids_is_refused():
    with pytest.raises(BenchError, match="same ids"):
        split_of(CLEAN | {"items.csv": "item,title\n7.0,red fox\n8.0,red hen\n"})


def test_the_command_line_gives_no_traceback():
    Path("own").mkdir()
    Path("own/interactions.csv").write_text("user,item\na,b\n")
    assert bench("audit", "own", status=2).startswith(f"Error: {Path('own/items.csv').resolve()} is missing")


@pytest.mark.parametrize(("module", "limit"), [(lines, "MAX_FILE_BYTES"), (pairs, "MAX_PAIRS"), (pairs, "MAX_IDS")])
def test_input_past_a_limit_is_refused(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(BenchError, match="the limit of"):
        split_of(CLEAN)


def test_a_repeat_is_merged_within_a_part_and_is_a_leak_across_parts():
    repeated = split_of(CLEAN | {"interactions.csv": CLEAN["interactions.csv"] + "007,7,train\n"})
    assert repeated.dataset.notes == {"repeated pairs merged in interactions.csv": 1}
    leaky = split_of(CLEAN | {"interactions.csv": CLEAN["interactions.csv"] + "007,7,test\n"}, holdout="pairs")
    with pytest.raises(BenchError, match=r"in both train and test, such as \('007', '7'\)"):
        leaky.validate()


def test_ratings_and_vectors_with_decimal_commas():
    files = {
        "interactions.csv": "user;item;rating\na;x;4,5\na;y;3,5\nb;z;4\n",
        "vectors.csv": "item;e0;e1\nx;0,6;-0,8\ny;1;0\n",
    }
    data = split_of(files, min_rating=4).dataset
    assert data.pairs.toarray().tolist() == [[1, 0, 0], [0, 0, 1]]
    assert data.content.tfidf.toarray().ravel() == pytest.approx([0.6, -0.8, 1, 0, 0, 0])
    assert data.notes == {"pairs dropped by the rating threshold": 1, "items with no row of content": 1}


def test_an_item_seen_only_inside_a_bundle_stays_distinct():
    files = {
        "interactions.csv": "user,bundle\nu,7\nv,007\n",
        "bundle_items.csv": "bundle,item\n7,007\n7,7\n007,NA\n",
        "user_items.csv": "user,item\nu,7\n",
    }
    data = split_of(files).dataset
    assert data.content.values.toarray().tolist() == [[0, 0, 1], [1, 1, 0]]
    assert data.user_items.toarray().tolist() == [[0, 1, 0], [0, 0, 0]]


def planted(folder, cold, other):
    """Three clusters of 10 cold things, each liked by its own 60 partners. The last has no text."""
    Path(folder).mkdir()
    topics = ["stars planets orbit", "pasta sauce basil", "goal match league"]
    rows = [(f"p{p}", f"c{c}") for c in range(30) for p in range(180) if p % 3 == c % 3 and (p + 5 * c) % 7 < 4]
    pd.DataFrame([*rows, ("only-cold", "c3")], columns=[other, cold]).to_csv(f"{folder}/interactions.csv", index=False)
    texts = pd.DataFrame([(f"c{c}", topics[c % 3] * (c < 29)) for c in range(30)], columns=[cold, "text"])
    texts.sample(frac=1, random_state=0).to_csv(f"{folder}/{cold}s.csv", index=False)


@pytest.mark.parametrize("model", ["knn", "jtcn"])
def test_cold_users_mirror_cold_items(model):
    planted("by-item", "item", "user")
    planted("by-user", "user", "item")
    settings = {"embedding_size": 16, "batch_size": 4, "learning_rate": 0.01, "epochs": 20} if model == "jtcn" else {}
    items, users = (
        api.train(api.load_data(name), model, out=f"{name}-run", settings=settings) for name in ("by-item", "by-user")
    )
    pd.testing.assert_frame_equal(items.evaluate("test"), users.evaluate("test"))
    assert users.evaluate("test").query("metric == 'recall' and k == 50").value.item() > 2 * 50 / 181
    assert list(users.recommend(1).columns) == ["user", "rank", "item", "score"]


def test_a_user_with_only_cold_pairs_is_counted():
    planted("own", "item", "user")
    data = api.load_data("own")._split
    with Path("own/interactions.csv").open("a") as stream:
        stream.write(f"newcomer,{data.dataset.targets[data.test.indices[0]]}\n")
    before = int(((data.test.sum(axis=1) > 0) & (data.train.sum(axis=1) == 0)).sum())
    line = next(line for line in bench("audit", "own").splitlines() if "a test pair and no training pair" in line)
    assert int(line.split()[-1]) == before + 1


def test_a_folder_never_takes_a_built_in_name_and_keeps_its_identity_when_moved():
    split_of(CLEAN, "meal")
    shutil.copytree("meal", "elsewhere/meal")
    assert find_dataset("./meal").name == "meal-folder"
    assert find_dataset("./meal").key == find_dataset("elsewhere/meal").key


def test_meal_as_spreadsheet_tables_gives_the_same_overlap_metrics(mirror):
    def read(name, *columns):
        frame = pd.read_csv(mirror / "meal" / name, sep="\t", names=columns)
        return frame.apply(lambda ids: [f"{ids.name[0]} {value:05x}"[::-1] for value in ids])

    parts = {"train": "train", "tune": "validation", "test": "test"}
    tables = {
        "interactions": pd.concat(
            read(f"user_bundle_{file}.txt", "User", "Bundle").assign(Split=part) for file, part in parts.items()
        ),
        "bundle_items": read("bundle_item.txt", "Bundle", "Item"),
        "user_items": read("user_item.txt", "User", "Item"),
    }
    Path("own").mkdir()
    for name, frame in tables.items():
        text = frame.sample(frac=1, random_state=0).to_csv(sep=";", index=False, lineterminator="\r\n")
        Path(f"own/{name}.csv").write_bytes(f"\ufeffMeal export;\r\n;\r\n{text};\r\n".encode())
    own, meal = api.load_data("own", study=study_of({}, user_items="supplied")), api.load_data("meal")
    for model in ("overlap", "overlap-bundles", "overlap-counts"):
        found, expected = (api.train(data, model, out=f"{data.name}-{model}").evaluate("test") for data in (own, meal))
        pd.testing.assert_frame_equal(found, expected, atol=1e-12, rtol=0)
