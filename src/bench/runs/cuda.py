"""Whether torch can compute on this machine's NVIDIA cards, and which build of it could."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

import torch

from bench.errors import BenchError

_ON_THE_CPU = "To compute on the CPU, pass `--config device=cpu`, or `--device cpu` to `bench run`."


class Build(NamedTuple):
    """One of PyTorch's wheels for x86-64 Linux."""

    cuda: str
    oldest_driver: int
    oldest_card: tuple[int, int]
    newest_generation: int
    """Cards are given by their compute capability, whose first number is the generation."""


TORCH_VERSION = "2.13.0"
#: The builds of `TORCH_VERSION`, newest first.
BUILDS = (Build("13.0", 580, (7, 5), 12), Build("12.9", 525, (7, 5), 12), Build("12.6", 525, (5, 0), 9))


class Gpu(NamedTuple):
    name: str
    driver: str
    capability: tuple[int, ...] | None
    """None if the driver is too old to tell."""

    def fits(self, build: Build) -> bool:
        if self.capability is None or int(self.driver.split(".")[0]) < build.oldest_driver:
            return False
        return self.capability >= build.oldest_card and self.capability[0] <= build.newest_generation


def has_gpu(*, required: bool) -> bool:
    """Whether torch finds a GPU. A card that is there, but that torch does not find, is an error."""
    if torch.cuda.is_available():
        return True
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    # CUDA shows no card if the list starts with anything but an index or a UUID.
    if visible is None or re.match(r"\d|GPU-|MIG-", visible):
        if cards := _listed_cards():
            raise _unusable(cards, f"torch finds none (CUDA_VISIBLE_DEVICES: {visible or 'not set'})")
        if "mismatch" in _nvidia_smi("name"):
            raise BenchError(
                "this machine's NVIDIA driver does not match its libraries, as after an update without a restart. "
                f"Restart it. {_ON_THE_CPU}"
            )
    if required:
        raise BenchError(
            f"this job was told to use a GPU, and torch {torch.__version__} finds none (CUDA_VISIBLE_DEVICES: "
            f"{'not set' if visible is None else repr(visible)}). {_ON_THE_CPU}"
        )
    return False


def try_card(index: int) -> str:
    """Compute once on a card, and return its name. torch also finds cards for which it has no kernels."""
    try:
        ones = torch.ones(2, 2, device=torch.device("cuda", index))
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        raise _unusable(_listed_cards(), str(error).strip().partition("\n")[0]) from error
    return torch.cuda.get_device_name(index)


def try_cards_apart() -> list[str]:
    """`try_card` for each visible card, in a process of its own, so that this one holds no GPU memory afterwards."""
    command = [sys.executable, "-P", "-m", "bench", "job", "cards"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(done.stderr.strip().rpartition("\n")[2].removeprefix("Error: ") or "CUDA crashed on first use")
    return done.stdout.splitlines()


def _nvidia_smi(fields: str) -> str:
    """One line for each card, or the program's complaint."""
    if not shutil.which("nvidia-smi"):
        return ""
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False).stdout


def _listed_cards() -> list[Gpu]:
    cards = re.findall(r"^(.+), (\d+\.[\d.]+)$", _nvidia_smi("name,driver_version"), re.MULTILINE)
    # Asked apart, because an old driver refuses a whole query that has this field.
    found = re.findall(r"^(\d+)\.(\d+)$", _nvidia_smi("compute_cap"), re.MULTILINE)
    capabilities = [tuple(map(int, pair)) for pair in found] if len(found) == len(cards) else [None] * len(cards)
    return [Gpu(name, driver, capability) for (name, driver), capability in zip(cards, capabilities, strict=True)]


def _unusable(cards: Sequence[Gpu], cause: str) -> BenchError:
    names = ", ".join(dict.fromkeys(f"{card.name} with driver {card.driver}" for card in cards)) or "a GPU"
    return BenchError(
        f"this machine has {names}, but torch {torch.__version__} cannot compute on it: {cause.rstrip('.')}. "
        f"{_remedy(cards)} {_ON_THE_CPU}"
    )


def _remedy(cards: Sequence[Gpu]) -> str:
    if not cards:
        return "`nvidia-smi` lists no card, so choose a build for yours at https://pytorch.org/get-started/locally/."
    fitting = [build.cuda for build in BUILDS if all(card.fits(build) for card in cards)]
    if torch.version.cuda in fitting:
        return "This build of torch fits the card, so see whether the card is busy, full or hidden from this process."
    if not fitting:
        oldest = BUILDS[-1]
        return (
            f"No build of torch {TORCH_VERSION} fits: it needs driver {oldest.oldest_driver} or newer, and cards of "
            f"compute capability {oldest.oldest_card[0]}.{oldest.oldest_card[1]} or more. CUDA_VISIBLE_DEVICES can "
            "hide an older card."
        )
    tag = "cu" + fitting[0].replace(".", "")
    install = f"pip install torch=={TORCH_VERSION}+{tag} --index-url https://download.pytorch.org/whl/{tag}"
    return f"Install a build that fits: `{shlex.quote(sys.executable)} -m {install}`."
