"""`make gpu-check`: trains every torch model on CUDA, compares it with the CPU, and prints its speed-up.

It needs no Snakemake and no download, and all of its data is generated. The exit status is 1 if a check fails.
"""

import argparse
import copy
import io
import signal
import sys
import tempfile
import time
from contextlib import redirect_stderr
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from common import AMAZON, CPU, IFASHION, generated, model_on, steps_of

from bench.data.spec import Kind
from bench.data.split import TrainingData
from bench.errors import BenchError
from bench.evaluation.evaluate import evaluate
from bench.models.base import Backbone, Factors, Model
from bench.models.registry import Entry, Registry
from bench.runs.checkpoint import Checkpoint
from bench.runs.devices import device_name, take_device
from bench.runs.seeding import seeded
from bench.study.contract import KINDS, demo_split, demo_task, fit_on_demo, gains_on_chance

LIMIT_SECONDS = 450
#: For each model on each device.
TIMED_SECONDS = 1.5
#: How far one set of weights may differ in NDCG@20 between the devices.
TOLERANCE = 1e-3
#: How far recall after training on the device may lie below that after training on the CPU. The devices draw other
#: random numbers, and CVAR's seeds differ by up to 0.15 on this data.
SHORTFALL = 0.2
_ITEM_MODELS = ("jtcn", "fm", "vbpr", "dropoutnet")


class Comparison(NamedTuple):
    """`recalls` are the gains on chance after training on the device and on the CPU."""

    recalls: tuple[float, float]
    faults: list[str]


@cache
def factors_on(kind: Kind, device: torch.device) -> Factors:
    """BPR's, trained on `device`. They also stand in for WMF's, which never leave the CPU."""
    model = fit_on_demo(Registry()["bpr"], kind, 0, {"embedding_size": 16}, device=device).model
    assert isinstance(model, Backbone)
    return model.factors()


@torch.no_grad()
def measure(model: Model, kind: Kind, device: torch.device) -> tuple[float, float]:
    """NDCG@20, and the gain in cold recall on chance."""
    with seeded(device, 0, "score"):
        scorer = model.to(device).scorer()
        ranks = evaluate(scorer, model.data, demo_split(kind)[1].held_out("test"), demo_task(kind), device).ranks["all"]
        gains = gains_on_chance(scorer, demo_task(kind), device)
    return ranks.values("ndcg", 20).mean(), gains.mean()


def compare(entry: Entry, kind: Kind, device: torch.device) -> Comparison:
    def fit(where: torch.device, checkpoint: Checkpoint | None = None, **settings: int) -> Model:
        factors = factors_on(kind, where) if entry.model.backbone else None
        return fit_on_demo(entry, kind, 0, settings, factors, where, checkpoint).model

    model, faults = fit(device), []
    (ndcg, gain), (_, usual) = measure(model, kind, device), measure(fit(CPU), kind, CPU)
    if gain < usual - SHORTFALL:
        faults.append("it learns far less than on the CPU")
    if abs(moved := measure(model, kind, CPU)[0] - ndcg) > TOLERANCE:
        faults.append(f"its weights score {moved:+.4f} NDCG@20 on the CPU")
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()) as said:
        for epochs in (1, 2):
            fit(device, Checkpoint(Path(folder, "checkpoint.safetensors"), ""), epochs=epochs)
    if "Resuming" not in said.getvalue():
        faults.append("it did not resume from its checkpoint")
    return Comparison((gain, usual), faults)


@cache
def large_data(kind: Kind) -> TrainingData:
    return generated(*{"bundles": IFASHION, "items": AMAZON}[kind])[0]


def step_seconds(untrained: Model, device: torch.device) -> float:
    """Of the last stage. Each step is waited for only as far as training itself waits."""
    model = copy.deepcopy(untrained).to(device)
    model.solve(torch.Generator(device))
    steps, done = steps_of(model), 0
    float(next(steps)["loss"])
    started = time.perf_counter()
    while not done or time.perf_counter() - started < TIMED_SECONDS:
        losses, done = next(steps), done + 1
    float(losses["loss"])  # waits for the device
    return (time.perf_counter() - started) / done


def check(entry: Entry, device: torch.device) -> bool:
    passed = True
    for kind in (kind for kind in KINDS if entry.name in Registry().names and not entry.model.declines(kind)):
        (ours, theirs), faults = compare(entry, kind, device)
        outcome = "FAILED: " + "; ".join(faults) if faults else "passed"
        print(f"{entry.name} on {kind}: recall above chance {ours:.3f} (CPU {theirs:.3f}), {outcome}", flush=True)
        passed &= not faults
    if not entry.parent:
        size, data = (
            ("Amazon", large_data("items")) if entry.name in _ITEM_MODELS else ("iFashion", large_data("bundles"))
        )
        untrained = model_on(entry.name, data)  # once, since EpicCBR takes minutes to relate its items
        ours, theirs = (step_seconds(untrained, where) for where in (device, CPU))
        times = f"{1000 * ours:.1f} ms a step (CPU {1000 * theirs:.1f})"
        print(f"{entry.name} at the size of {size}: {times}, speed-up {theirs / ours:.1f}", flush=True)
    return passed


def main() -> None:
    entries = {name: entry for name, entry in Registry().entries.items() if entry.model.uses_gpu}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="Default: all.")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries the check itself.")
    options = parser.parse_args()
    if strangers := set(options.models) - set(entries):
        parser.error(f"no torch model is named {strangers.pop()}. They are: {', '.join(entries)}")
    left, failed = list(options.models or entries), []
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f'Out of time. Go on with MODELS="{" ".join(left)}".'))
    signal.alarm(LIMIT_SECONDS)
    # One thread, as the costs in docs/speed.md have. The inner call flushes denormal floats, as CPU jobs do.
    torch.set_num_threads(1)
    with take_device(options.device) as device, take_device("cpu"):
        print(f"{device_name(device)} against one thread of the CPU, torch {torch.__version__}. All data is generated.")
        while left:
            try:
                passed = check(entries[left[0]], device)
            except Exception as error:  # the other models are still checked
                print(f"{left[0]}: FAILED: {type(error).__name__}: {error}", flush=True)
                passed = False
            name = left.pop(0)
            failed += [] if passed else [name]
    print(f"FAILED: {', '.join(failed)}" if failed else "All passed.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(f"Error: {error}")
