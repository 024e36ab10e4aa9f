import gzip
import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import same_data, sparse

from bench.catalog import find_dataset, find_split
from bench.data.spec import TextOptions
from bench.datasets.citeulike import read_word_counts
from bench.errors import BenchError
from bench.features.text import Vocabulary, strip_html
from bench.importer.readers.encoding import build_content
from bench.prepare import load_split, prepare

BUNDLES = {
    "user_bundle_train.txt": "0\t0\n1\t0\n1\t0\n",
    "user_bundle_tune.txt": "0\t1\n",
    "user_bundle_test.txt": "1\t2\n",
    "bundle_item.txt": "0\t0\n1\t1\n2\t1\n",
    "user_item.txt": "0\t1\n",
    "x_data_size.txt": "3\t4\t2",
}
CITEULIKE = {
    "users.dat": "2 0 1\n1 2\n0",
    "mult.dat": "2 1:3 0:1\n0\n1 1:1",
    "vocabulary.dat": "a\nb",
    "test_item_ids.csv": "3\n",
}
META = [{"asin": "A", "title": "red fox", "description": ["<b>quick</b> den", ""]}, {"asin": "B", "title": "red den"}]
AMAZON = {
    "Toys.csv": "A,u,5.0,1\nB,u,5.0,2\nB,v,3.0,3\nC,v,5.0,4\n",
    "meta_Toys.json": "\n".join(map(json.dumps, META)),
}


def read_folder(files, **config):
    Path("own").mkdir(exist_ok=True)
    for name, text in files.items():
        Path("own", name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return prepare(find_dataset("own", {"own": {"path": "own", **config}}), Path("raw"))


def served(server, name, bodies, **config):
    """A built-in data set's split, with its files replaced by `bodies` on the local server."""
    sources = {}
    for file in (find_dataset(name).config.files | config.get("files", {})).values():
        body = bodies[Path(file).name]
        body = body if isinstance(body, bytes) else body.encode()
        server.replies[f"/{file}"] = [body]
        sources[file] = {"url": f"{server.url}/{file}", "sha256": hashlib.sha256(body).hexdigest()}
    return load_split(find_split(find_dataset(name, {name: config}, sources)), Path("raw"))


def test_bundle_layout():
    assert read_folder(BUNDLES, ids="all").pairs.shape == (3, 4)
    data = read_folder(BUNDLES)
    assert (data.pairs.shape, data.content.values.shape) == ((2, 3), (3, 2))
    assert data.parts["test"].toarray()[1, 2] == data.user_items.toarray()[0, 1] == 1
    assert data.notes == {"repeated pairs merged in user_bundle_train.txt": 1}
    saved = {name: "\ufeff" + text.replace("\n", "\r\n\r\n").replace("\t", " ") for name, text in BUNDLES.items()}
    assert same_data(read_folder(saved), data)


def test_citeulike_layout_counts_test_items_from_one(server):
    data = served(server, "citeulike", CITEULIKE).dataset
    assert data.content.values.toarray().tolist() == [[1, 3], [0, 0], [0, 1]]
    assert data.parts["test"].toarray().tolist() == [[0, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_amazon_layout_is_item_first_and_counts_what_it_drops():
    data = read_folder(AMAZON, min_rating=5)
    assert (data.users, data.targets) == (["u", "v"], ["A", "B", "C"])
    assert data.pairs.toarray().tolist() == [[1, 1, 0], [0, 0, 1]]
    assert data.notes == {"pairs dropped by the rating threshold": 1, "items with no row of content": 1}
    assert data.content.values.toarray().tolist() == [[1, 1], [1, 1], [0, 0]]  # den, red


def test_amazons_text_is_that_of_the_chosen_fields():
    rows = [row | {"feature": ["<i>boxed</i>"]} for row in META]
    files = AMAZON | {"meta_Toys.json": "\n".join(map(json.dumps, rows))}
    assert read_folder(files).content.values.shape[1] == 2  # den, red
    assert read_folder(files, text_columns=find_dataset("amazon").config.text_columns).content.values.shape[1] == 3
    with pytest.raises(BenchError, match=r"meta_Toys\.json: unknown field 'features'\. Did you mean 'feature'"):
        read_folder(files, text_columns=["title", "features"])


@pytest.mark.parametrize(("repeat", "users"), [(False, ["u", "v", "w"]), (True, ["u", "v"])])
def test_the_core_filter_once_or_repeated(repeat, users):
    ratings = "".join(f"{item},{user},5,0\n" for user, item in ["uA", "uB", "vA", "vB", "wA", "wC"])
    assert read_folder(AMAZON | {"Toys.csv": ratings}, core=2, repeat_core=repeat).users == users


@pytest.mark.parametrize(
    ("files", "name", "text", "cause"),
    [
        (BUNDLES, "user_item.txt", "0\t1\n0\n", "line 2: expected a whole number from 0, but 'item' is ''"),
        (BUNDLES, "user_item.txt", "0\t1\t5\n", "line 1: expected 2 numbers"),
        (BUNDLES, "user_item.txt", "0\t1\n\n0\tx\n", "line 3: expected a whole number"),
        (BUNDLES, "user_item.txt", "0\t-1\n", "line 1: expected a whole number"),
        (BUNDLES, "bundle_item.txt", "0\t1\n5\t0\n", "line 2: bundle 5 is out of range"),
        (AMAZON, "Toys.csv", "A,u,5,1\nA,u\n", "line 2: 'rating' is '', not a number"),
        (AMAZON, "Toys.csv", "A\n", "line 1: expected item, user, rating, time"),
        (AMAZON, "meta_Toys.json", '{"asin": "A"}\n{"asin": ', "line 2: not JSON"),
        (AMAZON, "meta_Toys.json", "[1]", "line 1: expected an object"),
        (CITEULIKE, "users.dat", "1 0\n2 0", "line 2: announces 2 entries but holds 1"),
        (CITEULIKE, "users.dat", "1 0\n\n1 0", "line 2: expected a whole number"),
        (CITEULIKE, "users.dat", "1 3", "line 1: article 3 is out of range"),
        (CITEULIKE, "mult.dat", "1 0:1\n1 0\n0", "line 2: every entry must have the form"),
        (CITEULIKE, "mult.dat", "1 2:1\n0\n0", "line 1: word 2 is out of range"),
        (CITEULIKE, "test_item_ids.csv", "1\n0\n", "line 2: article 0 is out of range"),
    ],
)
def test_a_malformed_line_is_named(server, files, name, text, cause):
    with pytest.raises(BenchError, match=f"{name}, {cause}"):
        served(server, "citeulike", files | {name: text}) if files is CITEULIKE else read_folder(files | {name: text})


@pytest.mark.parametrize(("size", "cause"), [("3 4 99999999999", "past the limit"), ("3 2 2", "ids run from 0 to 2")])
def test_stated_sizes_are_checked(size, cause):
    with pytest.raises(BenchError, match=f"x_data_size.txt .*{cause}"):
        read_folder(BUNDLES | {"x_data_size.txt": size})


def test_a_cut_off_archive_is_named():
    with pytest.raises(BenchError, match=r"meta_Toys\.json\.gz is not a whole gzip file"):
        read_folder(
            {
                "Toys.csv": AMAZON["Toys.csv"],
                "meta_Toys.json.gz": gzip.compress(AMAZON["meta_Toys.json"].encode())[:-12],
            }
        )


@pytest.mark.parametrize(("files", "missing"), [(BUNDLES, "bundle_item.txt"), (AMAZON, "Toys.csv")])
def test_a_missing_file_is_named_before_anything_is_read(files, missing):
    Path("own").mkdir()
    for name in files.keys() - {missing}:
        Path("own", name).write_text("never parsed")
    with pytest.raises(BenchError, match=f"{missing.replace('Toys', '<category>')} is missing"):
        find_dataset("own")


def test_the_vocabulary_is_chosen_by_tf_idf_without_stop_words():
    texts = ["the common rare rare rare", "the common rare", "the common", "the common weak", "weak common", "once"]
    assert Vocabulary.fit(texts, **TextOptions(words=1).model_dump()).names == ["rare"]


def test_html_is_stripped_but_not_prose():
    assert strip_html('<p>A &amp; B</p><span class="a-size-medium"').split() == ["A", "&", "B"]
    assert strip_html("ages <5 and 3 < 4") == "ages <5 and 3 < 4"


def test_dense_content_is_the_standardised_svd_of_jtcns_weights():
    counts = np.random.default_rng(0).poisson(0.4, (40, 9))
    counts[0] = 0
    left, spectrum, _ = np.linalg.svd(np.log1p(counts) * np.log(40 / (1 + (counts > 0).sum(0))))
    used = counts.any(1)
    expected = (left[:, :3] * spectrum[:3])[used]
    dense = build_content("words", sparse(counts), 3).dense
    np.testing.assert_allclose(np.abs(dense[used]), np.abs((expected - expected.mean(0)) / expected.std(0)), atol=1e-3)
    assert not dense[0].any()


def test_ifashion_from_a_server_on_its_real_sample(server, samples):
    bodies = {path.name: path.read_bytes() for path in (samples / "ifashion-third").iterdir()}
    split = served(server, "ifashion", bodies | {"user_item.txt": "0\t0\n"}, components=2).validate()
    assert (split.train.shape, split.dataset.content.values.shape[1]) == ((53897, 27694), 42563)
    assert [part.nnz for part in split.parts.values()] == [401388, 56801, 111016]


def test_the_mirrors_word_counts_hold_the_lines_of_the_original(samples, mirror):
    original = read_word_counts(samples / "citeulike-a-head/mult.dat", 8000)
    assert (original.shape, original[[0]].nnz, original[0, 319]) == ((200, 8000), 63, 4)
    mirrored = read_word_counts(mirror / "citeulike-a/mult.dat", 8000)
    assert (mirrored.shape, mirrored.nnz) == ((16980, 8000), 1_130_920)
    ours, theirs = (
        {(*row.indices, *row.data) for row in (counts[[n]] for n in range(counts.shape[0]))}
        for counts in (mirrored, original)
    )
    assert theirs <= ours


def test_amazon_from_a_server_on_a_real_category(server, samples):
    folder = samples / "amazon-magazine"
    bodies = {
        path.name.replace("Magazine_Subscriptions", "Movies_and_TV"): path.read_bytes() for path in folder.iterdir()
    }
    loose = {"core": 0, "min_rating": None, "text": {"min_texts": 2}}
    data = served(server, "amazon", bodies, **loose).dataset
    assert data.notes["repeated pairs merged in Movies_and_TV.csv"] == 73
    assert data.notes["items with no row of content"] == 6
    assert same_data(
        data,
        served(server, "amazon", bodies, files={"ratings": "amazon-movies/Movies_and_TV_5.json.gz"}, **loose).dataset,
    )
    with pytest.raises(BenchError, match="the 10-core filter leaves none"):
        served(server, "amazon", bodies)


@pytest.mark.parametrize(
    ("name", "shape", "pairs", "test"),
    [
        ("youshu", (8039, 4771), 49351, 11385),
        ("youshu-warm", (8039, 4771), 49351, 9746),
        ("youshu-all", (8039, 4771), 49351, 10432),
        ("meal", (1575, 3817), 46767, 8739),
        ("mealrec-h", (1575, 3817), 46767, 9581),
        ("citeulike", (5551, 16980), 204986, 40776),
        ("citeulike-titles", (5551, 16980), 204986, 40776),
        ("citeulike-t", (7947, 25975), 134860, 26225),
        ("amazon-scientific", (8317, 4344), 58492, 12479),
    ],
)
def test_real_data_sets(mirror, name, shape, pairs, test):
    split = load_split(find_split(find_dataset(name, {name: {"components": 2}})), Path("raw")).validate()
    assert (split.train.shape, split.dataset.pairs.nnz, split.test.nnz) == (shape, pairs, test)


@pytest.mark.parametrize("name", ["demo-items", "amazon-scientific"])
def test_prepared_data_rebuilds_to_the_same_bytes(name, request):
    if name != "demo-items":
        request.getfixturevalue("mirror")
    for copy in ("first", "second"):
        prepare(find_dataset(name), Path(copy)).save(Path(f"{copy}.npz"))
    assert Path("first.npz").read_bytes() == Path("second.npz").read_bytes()
