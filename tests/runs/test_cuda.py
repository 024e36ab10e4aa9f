"""What happens on machines whose card torch cannot use. `nvidia-smi` is a stand-in that only lists cards."""

import re
from pathlib import Path

import pytest
import torch
from helpers import ROOT, bench, fake_cards

from bench.errors import BenchError
from bench.runs import cuda as checks
from bench.runs.devices import describe_device, take_device

V100, A100 = ("Tesla V100-SXM2-32GB", "580.65.06", "7.0"), ("NVIDIA A100-PCIE-40GB", "535.183.01", "8.0")


@pytest.fixture
def machine(monkeypatch):
    def install(*cards):
        for name, value in fake_cards(*cards).items():
            monkeypatch.setenv(name, value)

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    return install


@pytest.mark.parametrize(
    ("cards", "remedy"),
    [
        ([V100], "torch==2.13.0+cu126 --index-url https://download.pytorch.org/whl/cu126`"),
        ([A100], "torch==2.13.0+cu129"),
        ([A100, V100], "torch==2.13.0+cu126"),
        ([("NVIDIA GeForce RTX 5090", "575.64", "12.0")], "torch==2.13.0+cu129"),
        ([("NVIDIA H100 80GB HBM3", "580.65.06", "9.0")], "This build of torch fits"),
        ([("Tesla K80", "470.256.02", 'Field "compute_cap" is not a valid field to query.')], "needs driver 525"),
    ],
)
def test_a_card_that_torch_does_not_find_is_named_with_a_build_that_fits(machine, cards, remedy):
    machine(*cards)
    with pytest.raises(BenchError, match=re.escape(remedy)) as error, take_device("auto"):
        pass
    assert f"{cards[0][0]} with driver {cards[0][1]}" in str(error.value)
    assert describe_device("cpu") == "CPU"


def test_a_torch_without_cuda_is_told_its_replacement(machine, monkeypatch):
    machine(("NVIDIA H100 80GB HBM3", "580.65.06", "9.0"))
    monkeypatch.setattr(torch.version, "cuda", None)
    with pytest.raises(BenchError, match=re.escape("torch==2.13.0+cu130")):
        describe_device("auto")


def test_a_card_that_torch_finds_but_has_no_kernels_for_is_refused(machine, monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor debugging, ...")

    machine(V100)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.raises(BenchError, match=r"no kernel image is available for execution on the device\. .*\+cu126"):
        checks.try_card(0)


def test_a_failure_in_the_process_that_tries_the_cards_reaches_the_caller(machine, monkeypatch):
    machine(V100)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.raises(BenchError, match=r"^this machine has Tesla V100.* cannot compute on it"):
        describe_device("auto")


def test_a_driver_that_was_updated_under_its_libraries_is_named(machine):
    machine(V100)
    Path("nvidia/nvidia-smi").write_text("#!/bin/sh\necho 'Failed to initialize NVML: Driver/library version mismatch'")
    with pytest.raises(BenchError, match="does not match its libraries"):
        describe_device("auto")


@pytest.mark.parametrize("visible", ["", "-1", "NoDevFiles"])
def test_a_hidden_card_is_no_card(machine, monkeypatch, visible):
    machine(V100)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert describe_device("auto") == "CPU, as there is no GPU"


def test_the_builds_are_those_that_the_pinned_torch_lists():
    assert f"torch=={checks.TORCH_VERSION}\n" in (ROOT / "requirements-dev.txt").read_text()
    if not torch.__version__.startswith(checks.TORCH_VERSION):
        pytest.skip("needs the pinned torch")
    for build in checks.BUILDS:
        listed = torch.cuda.PYTORCH_RELEASES_CODE_CC[build.cuda]["x86_64"]
        assert (build.oldest_card, build.newest_generation) == (divmod(min(listed), 10), max(listed) // 10)


def test_status_names_an_unusable_card_and_still_answers():
    printed = bench("status", "demo", "--config", "models=[fm]", env=fake_cards(V100))
    assert printed.startswith("demo: 0 done")
    assert "Device on this machine: none that can be used: this machine has Tesla V100" in printed


def test_a_real_card_is_named(cuda):
    assert torch.cuda.get_device_name(cuda) in describe_device("auto")
