"""The permissions, temporary files and checksums of weights, factors and checkpoints."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import ROOT, carry_out, write_study

import bench
from bench.runs.run import own_folder
from bench.runs.tensorfile import read_tensors, write_tensors
from bench.storage import DamagedFileError
from bench.study.config import load_study
from bench.study.plan import Plan

PATH = Path("run/weights.safetensors")


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o002, 0o664), (0o077, 0o600)])
def test_a_file_gets_the_mode_of_the_umask(umask, mode):
    before = os.umask(umask)
    try:
        write_tensors(PATH, "weights", {}, {"a": torch.ones(3)})
    finally:
        os.umask(before)
    assert stat.S_IMODE(PATH.stat().st_mode) == mode
    assert list(PATH.parent.iterdir()) == [PATH]


def kill_while_writing(*paths):
    """The system ends each writer as its file grows past a limit, which is inside safetensors."""
    program = """
import os, pathlib, resource, signal, sys, torch
from bench.runs.tensorfile import write_tensors
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_tensors(pathlib.Path(sys.argv[1]), "weights", {}, {"a": torch.ones(10_000)})
"""
    for path in paths:
        assert subprocess.run([sys.executable, "-B", "-c", program, path]).returncode < 0
        assert list(path.parent.glob(".*"))


def test_what_a_killed_writer_left_is_swept_and_nothing_else():
    kill_while_writing(PATH)
    own = [PATH.with_name(name) for name in (".tmpAbC123", ".notes.part")]
    for path in own:
        path.touch()
    with own_folder(PATH.parent):
        pass
    assert set(PATH.parent.iterdir()) == set(own)


def test_a_job_sweeps_beside_its_factors_and_its_record():
    plan = Plan(load_study(write_study(datasets=["demo-items"], models=["heater"])))
    [run] = plan.runs
    results = [*map(plan.store.factors, run.backbones.values()), plan.store.own_record(run)]
    kill_while_writing(*results)
    carry_out(plan)
    assert [list(path.parent.iterdir()) for path in results] == [[path] for path in results]


def test_tensors_of_every_type_and_shape_come_back():
    tensors = {
        "flags": torch.tensor([True, False]),
        "half": torch.ones(2, 3, dtype=torch.bfloat16).T,
        "step": torch.tensor(3),
        "empty": torch.zeros(0, 4),
        "column": torch.arange(6.0).view(1, 6)[:, 2],
    }
    write_tensors(PATH, "weights", {"note": "é"}, tensors)
    meta, found = read_tensors(PATH, "weights")
    assert meta == {"note": "é"}
    torch.testing.assert_close(found, tensors)


@pytest.mark.parametrize("kind", ["weights", "factors", "checkpoint"])
@pytest.mark.parametrize(
    ("old", "new"), [(b"AAAA", b"AABA"), (b"1234", b"1235"), (b"1234", b"12x4"), (b"table", b"cable"), (b"U8", b"I8")]
)
def test_a_changed_byte_is_noticed(kind, old, new):
    write_tensors(PATH, kind, {"seed": 1234}, {"table": torch.full([4], ord("A"), dtype=torch.uint8)})
    PATH.write_bytes(PATH.read_bytes().replace(old, new))
    with pytest.raises(DamagedFileError):
        read_tensors(PATH, kind)


def test_damaged_weights_are_refused_and_trained_again():
    data = bench.load_data("demo-items")
    expected = bench.train(data, "ridge", out="run").evaluate()
    PATH.write_bytes(PATH.read_bytes()[:-4] + b"AAAA")
    with pytest.raises(bench.BenchError, match="do not match its checksum"):
        bench.load_run("run")
    assert bench.train(data, "ridge", out="run").evaluate().equals(expected)


def test_a_file_without_a_checksum_opens():
    path = ROOT / "tests/released/run/weights.safetensors"
    assert b"checksum" not in path.read_bytes()
    assert read_tensors(path, "weights")[1]
