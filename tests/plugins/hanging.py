"""Models that never end, and slow ones that do."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import torch

from bench import Model


class Quick(Model):
    name = "quick"
    uses_gpu = False
    deterministic = True

    def scorer(self):
        return self.inner_products(torch.ones(self.data.n_users, 1), self.target_ids[:, None].float())


class Waiting(Quick):
    name = "waiting"

    def solve(self, generator):
        helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        Path("helper").write_text(str(helper.pid))
        threading.Event().wait()


class Looping(Quick):
    name = "looping"

    def solve(self, generator):
        while True:
            pass


class Slow(Quick):
    """It computes in silence until it has been made to give way once, and then for longer than a job may be idle."""

    name = "slow"

    def solve(self, generator):
        end = time.monotonic() + (3 if Path("tried").exists() else 600)
        Path("tried").touch()
        while time.monotonic() < end:
            pass


class Polling(Quick):
    """It hardly uses the processor, but says what it does."""

    name = "polling"

    def solve(self, generator):
        for _ in range(15):
            print("Asking a server.")
            time.sleep(0.2)
