"""Random streams that follow from a seed and a position, so that a resumed run draws what an unbroken one does."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from bench.storage import derive_seed


@contextmanager
def seeded(device: torch.device, *position: int | str) -> Iterator[torch.Generator]:
    """Yield a generator for `position`.

    torch's global stream, which initialisers and `nn.Dropout` use, is seeded too, and restored afterwards.
    """
    cuda = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=cuda):
        torch.default_generator.manual_seed(derive_seed(*position, "global"))
        for card in cuda:
            with torch.cuda.device(card):
                torch.cuda.manual_seed(derive_seed(*position, "global"))
        yield torch.Generator(device).manual_seed(derive_seed(*position))
