import subprocess
import sys
import threading
import time
from pathlib import Path

from helpers import bench

from bench.runs.devices import take_slot


def test_four_jobs_never_hold_one_of_two_cards_twice():
    held, seen, guard = [], [], threading.Lock()

    def job():
        with take_slot(["a", "b"], 1, Path("slots")) as card:
            with guard:
                held.append(card)
                seen.append(sorted(held))
            time.sleep(0.3)
            with guard:
                held.remove(card)

    jobs = [threading.Thread(target=job) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in jobs:
            step(thread)
    assert len(seen) == 4
    assert [0, 1] in seen
    assert all(len(set(cards)) == len(cards) for cards in seen)


def test_cards_are_shared_only_once_each_has_a_job():
    slots = [take_slot(["a", "b"], 2, Path("slots")) for _ in range(4)]
    assert [slot.__enter__() for slot in slots] == [0, 1, 0, 1]
    for slot in slots:
        slot.__exit__(None, None, None)


def test_a_killed_holder_frees_its_card():
    program = """
import pathlib, time
from bench.runs.devices import take_slot
with take_slot(["a", "b"], 1, pathlib.Path("slots")) as card:
    print(card, flush=True)
    time.sleep(100)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"0\n"
        with take_slot(["a", "b"], 1, Path("slots")) as card:
            assert card == 1
        holder.kill()
    with take_slot(["a", "b"], 1, Path("slots")) as card:
        assert card == 0


def test_a_job_told_to_use_a_gpu_never_falls_back():
    printed = bench(
        "run", "demo-items", "fm", "--out", "run", "--device", "cuda", status=2, env={"CUDA_VISIBLE_DEVICES": ""}
    )
    assert "was told to use a GPU" in printed
    assert not Path("run/metrics.csv").exists()
