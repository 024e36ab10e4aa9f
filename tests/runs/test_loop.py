from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch
from helpers import CPU, demo_data, demo_model, selector_for

from bench.errors import NonFiniteError
from bench.models.base import Factors, Model, Stage
from bench.runs import checkpoint
from bench.runs.checkpoint import Checkpoint
from bench.runs.loop import Trainer, chosen_epochs
from bench.study.contract import all_scores

SELECTOR = selector_for(demo_data())


class Scripted(Model):
    """Its one weight is the number of the last epoch, and its validation values are given."""

    name = "scripted"

    def __init__(self, values, **stage):
        super().__init__(None, demo_data())
        self.values, self.stage, self.weight = values, stage, torch.nn.Parameter(torch.zeros(()))

    def stages(self):
        def epoch(number, _):
            self.weight.data.fill_(number)
            yield from ({"loss": torch.tensor(loss)} for loss in (1.0, 3.0))

        return [Stage(len(self.values), [], epoch, **self.stage)]

    def scorer(self):
        return self.values[int(self.weight) - 1]


@pytest.mark.parametrize(
    ("values", "stage", "kept", "ran"),
    [
        ([0.1, 0.3, 0.2, 0.3], {}, 2, 4),
        ([0.1, 0.3, 0.2, 0.2, 0.9], {"patience": 2}, 2, 4),
        ([0.1, 0.3, 0.2, 0.4, 0.1], {"patience": 2}, 4, 5),
        ([0.1, 0.3, 0.2], {"keep": "last"}, 3, 3),
        ([0.9, 0.1, 0.9, 0.3, 0.2], {"validate_every": 2}, 4, 5),
        ([0.9, 0.1, 0.2], {"validate_every": 2}, 3, 3),
        ([0.9, 0.1], {"validate_every": None}, 2, 2),
        ([0.0, 0.0, 0.0], {}, 3, 3),
        ([0.0, 0.0, 0.0, 0.9], {"patience": 2}, 3, 3),
        ([0.0, 0.2, 0.0], {}, 2, 3),
    ],
)
def test_selection_and_early_stopping(values, stage, kept, ran):
    model = Scripted(values, **stage)
    progress = Trainer(model, lambda value, _: value, 0, CPU, quiet=True).fit()
    assert (progress.kept_epoch, model.weight.item(), len(progress.history)) == (kept, kept, ran)
    assert progress.history[0]["loss"] == 2
    assert chosen_epochs(model.stages(), asdict(progress)) == [kept]


def test_each_stage_keeps_an_epoch_by_its_own_history():
    model = Scripted([0.1, 0.9, 0.2, 0.3])
    (stage,) = model.stages()
    stages = [stage, replace(stage, epochs=0), replace(stage, keep="last"), replace(stage, validate_every=3)]
    model.stages = lambda: stages
    progress = Trainer(model, lambda value, _: value, 0, CPU, quiet=True).fit()
    assert chosen_epochs(stages, asdict(progress)) == [2, 0, 4, 4]
    assert (progress.kept_epoch, model.weight.item()) == (4, 4)


class KilledError(Exception):
    pass


def fit(name, path=None, kill_after=None, identity="same", **settings):
    model, file = demo_model(name, epochs=5, **settings), path and Checkpoint(Path(path), identity)
    trainer, epochs = Trainer(model, SELECTOR, 0, CPU, file, quiet=True), []
    run_epoch = trainer._epoch

    def counted(stage):
        if len(epochs) == kill_after:
            raise KilledError
        epochs.append(stage.name)
        return run_epoch(stage)

    trainer._epoch = counted
    history = trainer.fit().history
    return all_scores(model), history, len(epochs)


@pytest.fixture
def every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoint, "_WORK_PER_SAVE", 0)


@pytest.mark.usefixtures("every_epoch")
@pytest.mark.parametrize(
    ("name", "kill_after", "settings"),
    [
        *((name, 3, {}) for name in ("disco", "jtcn", "coheat", "gar", "ccfcrec")),
        ("heater", 3, {"decay_epochs": 2}),
        ("dropoutnet", 3, {"decay_blocks": 2}),
        *(("cvar", epoch, {"click_epochs": 2}) for epoch in (1, 2, 4)),
    ],
)
def test_a_resumed_run_equals_one_left_alone(name, kill_after, settings):
    scores, history, epochs = fit(name, **settings)
    with pytest.raises(KilledError):
        fit(name, "state", kill_after, **settings)
    resumed = fit(name, "state", **settings)
    assert torch.equal(resumed[0], scores)
    assert resumed[1:] == (history, epochs - kill_after)


@pytest.mark.usefixtures("every_epoch")
@pytest.mark.parametrize("fault", ["identity", "cut off"])
def test_a_checkpoint_that_cannot_serve_is_ignored(fault):
    with pytest.raises(KilledError):
        fit("fm", "state", 3)
    if fault == "cut off":
        Path("state").write_bytes(Path("state").read_bytes()[:-50])
    assert fit("fm", "state", identity="other" if fault == "identity" else "same")[1:] == fit("fm")[1:]


@pytest.mark.usefixtures("every_epoch")
def test_a_full_disk_keeps_the_last_checkpoint_and_the_run_goes_on(monkeypatch):
    with pytest.raises(KilledError):
        fit("fm", "state", 2)
    before = Path("state").read_bytes()

    def full(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("bench.runs.tensorfile.save_file", full)
    assert fit("fm", "state")[1] == fit("fm")[1]
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("state", before)]


def test_training_leaves_the_global_stream_alone():
    before = torch.get_rng_state()
    fit("jtcn")
    assert torch.equal(torch.get_rng_state(), before)


def test_a_model_diverges_with_its_backbone():
    model = demo_model("heater")
    broken = Factors(model.user_factors * torch.nan, model.target_factors)
    with pytest.raises(NonFiniteError, match="its backbone, bpr, diverged"):
        Trainer(model, SELECTOR, 0, CPU, quiet=True).fit(broken)
