"""A model that fails, diverges or stalls on request, for the tests of what happens then."""

import os
import signal
import time
from pathlib import Path

import torch

from bench import Model, Resources, Schema, Stage


class TroubledConfig(Schema):
    epochs: int = 6
    learning_rate: float = 0.05
    nan_seed_below: float = 0.0
    """Diverge at epoch 2 if the seed's first draw is below this."""
    nan_in: str = "loss"


class Troubled(Model):
    """Files in the working folder make trouble.

    With `fail` it raises, with `stall` it waits in epoch 4, once, and with `brief` it is killed after each epoch.
    """

    name = "troubled"
    Config = TroubledConfig

    def __init__(self, config, data):
        super().__init__(config, data)
        self.luck = torch.nn.Buffer(torch.rand(()))
        self.content = torch.nn.Buffer(torch.tensor(data.content.dense), persistent=False)
        self.goal = torch.nn.Buffer(torch.tensor(data.pairs.toarray()), persistent=False)
        self.weight = torch.nn.Parameter(0.01 * torch.randn(data.n_users, self.content.shape[1]))

    @classmethod
    def resources(cls, size):
        return Resources(mem_mb=1234, minutes=7)

    def stages(self):
        optimizer = torch.optim.Adam(self.parameters(), self.config.learning_rate)
        begun = []

        def epoch(number, generator):
            with Path("epochs.log").open("a") as log:
                log.write(f"{number} {os.environ.get('CUDA_VISIBLE_DEVICES', '-')}\n")
            if Path("fail").exists():
                raise RuntimeError("asked to fail")
            if Path("brief").exists() and begun:
                os.kill(os.getpid(), signal.SIGKILL)
            begun.append(number)
            if Path("stall").exists() and number == 3:
                time.sleep(3)  # long enough for a checkpoint to be due
            if Path("stall").exists() and number == 4:
                Path("stalled-process").write_text(str(os.getpid()))
                Path("stalling").write_text(os.environ.get("SLURM_JOB_ID", ""))
                Path("stall").unlink()
                time.sleep(300)
            # The global stream, as plug-ins will use it.
            loss = (self.weight @ torch.nn.functional.dropout(self.content, 0.2).T - self.goal).square().mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if number == 2 and self.luck < self.config.nan_seed_below:
                (loss if self.config.nan_in == "loss" else self.weight).data.fill_(torch.nan)
            yield {"loss": loss}

        return [Stage(self.config.epochs, [optimizer], epoch, keep="last")]

    def scorer(self):
        return self.inner_products(self.weight, self.content)
