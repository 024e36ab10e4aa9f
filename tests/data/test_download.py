import hashlib
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bench.catalog import builtin_datasets, builtin_sources, find_dataset
from bench.data import download
from bench.data.download import fetch, fetch_dataset
from bench.data.spec import FileSource
from bench.errors import BenchError

BODY = b"0\t1\n" * 1000
HASH = hashlib.sha256(BODY).hexdigest()
LARGE = random.Random(0).randbytes(10 << 16)
RAW = Path("raw")


def files():
    return [path.name for path in RAW.rglob("*") if path.is_file()]


def cut_off(handler):
    handler.answer(200, b"", len(BODY))


def stall(handler):
    cut_off(handler)
    handler.server.closing.wait(5)


def ranged(starts, body=LARGE, most=None):
    """A reply that honours `Range`, notes where it started, and breaks off after `most` bytes."""

    def reply(handler):
        start = int(handler.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        starts.append(start)
        rest = body[start:]
        handler.answer(200 if not start else 206 if rest else 416, rest[:most], len(rest))

    return reply


@pytest.fixture
def source(server, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.5)
    return FileSource(url=f"{server.url}/file", sha256=HASH)


@pytest.mark.parametrize(
    ("reply", "cause", "attempts"),
    [
        (403, "HTTP status 403", 1),
        (429, "HTTP status 429", 3),
        (500, "HTTP status 500", 3),
        (b"\n<!DOCTYPE html><p>Sign in", "an HTML page", 1),
        (BODY[:100], "wrong checksum (100 bytes)", 1),
        (cut_off, "cut off", 3),
        (stall, "stalled", 3),
    ],
)
def test_a_failure_leaves_no_file_and_says_what_to_do(server, source, reply, cause, attempts):
    server.replies["/file"] = [reply]
    with pytest.raises(BenchError) as error:
        fetch("set/a.txt", source, RAW)
    for part in (cause, source.url, HASH, str(RAW.resolve() / "set/a.txt")):
        assert part in str(error.value)
    assert (files(), len(server.asked)) == ([], attempts)


@pytest.mark.parametrize("fault", [429, 500, cut_off, stall])
def test_a_passing_fault_is_survived(server, source, fault, capsys):
    server.replies["/file"] = [fault, BODY]
    assert fetch("a.txt", source, RAW).read_bytes() == BODY
    assert "100%" in capsys.readouterr().err


@pytest.fixture
def large(source):
    return source.model_copy(update={"sha256": hashlib.sha256(LARGE).hexdigest()})


def test_a_download_that_keeps_breaking_off_gets_each_byte_once(server, large):
    starts = []
    server.replies["/file"] = [ranged(starts, most=1 << 16)]
    assert fetch("a.txt", large, RAW).read_bytes() == LARGE
    assert (starts, files()) == ([n << 16 for n in range(10)], ["a.txt"])


@pytest.mark.parametrize(
    ("first", "asked"),
    [(LARGE, [1 << 17]), (LARGE[::-1], [1 << 17, 0])],
    ids=["the same file", "an older file"],
)
def test_a_later_call_goes_on_from_what_an_earlier_one_left(server, large, first, asked):
    server.replies["/file"] = [ranged([], first, most=1 << 17), 503]
    with pytest.raises(BenchError, match="goes on from 131,072 bytes"):
        fetch("a.txt", large, RAW)
    assert not (RAW / "a.txt").exists()
    starts = []
    server.replies["/file"] = [ranged(starts)]
    assert fetch("a.txt", large, RAW).read_bytes() == LARGE
    assert (starts, files()) == (asked, ["a.txt"])


def test_a_download_that_lacked_only_its_name_is_not_repeated(server, large):
    starts = []
    server.replies["/file"] = [lambda handler: handler.answer(200, LARGE, len(LARGE) + 1), ranged(starts)]
    assert fetch("a.txt", large, RAW).read_bytes() == LARGE
    assert starts == [len(LARGE)]


def test_a_server_without_ranges_starts_over_and_is_not_asked_for_ever(server, large):
    def half(handler):
        handler.answer(200, LARGE[: 5 << 16], len(LARGE))

    server.replies["/file"] = [half]
    with pytest.raises(BenchError, match="cut off"):
        fetch("a.txt", large, RAW)
    assert len(server.asked) == 3
    server.replies["/file"] = [LARGE]
    assert fetch("a.txt", large, RAW).read_bytes() == LARGE
    assert len(server.asked) == 4


def test_two_jobs_that_need_one_file_download_it_once(server, large):
    def slowly(handler):
        handler.server.closing.wait(0.2)
        handler.answer(200, LARGE)

    server.replies["/file"] = [slowly]
    with ThreadPoolExecutor() as pool:
        assert {path.read_bytes() for path in pool.map(lambda _: fetch("a.txt", large, RAW), range(2))} == {LARGE}
    assert len(server.asked) == 1


@pytest.mark.parametrize("as_url", [False, True])
@pytest.mark.parametrize(("mirrored", "upstream_asked"), [(BODY, False), (b"other", True)])
def test_the_mirror_comes_first_under_the_same_checksum(server, source, monkeypatch, as_url, mirrored, upstream_asked):
    server.replies |= {"/file": [BODY], "/mirror/a.txt": [mirrored]}
    Path("mirror").mkdir()
    Path("mirror/a.txt").write_bytes(mirrored)
    monkeypatch.setenv("BENCH_MIRROR", f"{server.url}/mirror/" if as_url else "mirror")
    assert fetch("a.txt", source, RAW).read_bytes() == BODY
    assert ("/file" in server.asked) == upstream_asked


def test_a_file_placed_by_hand_is_verified_and_never_lost(server, source):
    RAW.mkdir()
    (RAW / "a.txt").write_bytes(BODY)
    fetch("a.txt", source, RAW)
    assert not server.asked
    (RAW / "a.txt").write_bytes(b"mine")
    with pytest.raises(BenchError, match="has another checksum"):
        fetch("a.txt", source, RAW)
    assert (RAW / "a.txt").read_bytes() == b"mine"


def test_a_git_blob_hash_is_checked(server):
    source = FileSource(
        url=f"{server.url}/file", git_blob="ce013625030ba8dba906f756967f9e9ca394464a"
    )  # git's, of "hello\n"
    server.replies["/file"] = [b"hallo\n", b"hello\n"]
    with pytest.raises(BenchError, match="git-blob:ce0136"):
        fetch("a.txt", source, RAW)
    assert fetch("a.txt", source, RAW).read_bytes() == b"hello\n"


def test_other_files_go_on_after_one_fails(server):
    names = find_dataset("amazon").config.files.values()
    server.replies["/1"] = [BODY]
    sources = {name: {"url": f"{server.url}/{index}", "sha256": HASH} for index, name in enumerate(names)}
    with pytest.raises(BenchError, match=r"Movies_and_TV\.csv"):
        fetch_dataset(find_dataset("amazon", sources=sources), RAW)
    assert files() == ["meta_Movies_and_TV.json.gz"]


def test_every_built_in_file_has_a_source_and_only_its_hash_is_identity():
    assert {"youshu", "citeulike-aldi", "lastfm"} <= set(builtin_datasets())
    for name in builtin_datasets():
        assert all(source.url.startswith("https://") for source in find_dataset(name).sources.values())
    file = "amazon-movies/Movies_and_TV.csv"
    assert builtin_sources()[file]["sha256"]
    assert find_dataset("amazon", sources={file: {"url": "elsewhere"}}).key == find_dataset("amazon").key
    assert find_dataset("amazon", sources={file: {"sha256": HASH}}).key != find_dataset("amazon").key
