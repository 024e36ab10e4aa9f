"""The optimisers of the built-in models, and the step that they all take.

They call torch's functional updates. torch's own classes import its compiler when first built, which takes as long
as importing torch and is paid by each of a study's jobs. A plug-in may use those classes all the same.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

Losses = Mapping[str, Tensor]


class Optimizer:
    """Takes parameters, or groups of them with their own `weight_decay`, and saves its state as torch's classes do.

    Weight decay is coupled: it equals a penalty of half that weight on the squared norm.
    """

    def __init__(self, parameters: Iterable[Any], learning_rate: float, weight_decay: float = 0.0) -> None:
        given = list(parameters)
        groups: list[Any] = given if isinstance(given[0], dict) else [{"params": given}]
        self.learning_rate = learning_rate
        self.parameters: list[Tensor] = []
        self.groups: list[tuple[range, float]] = []
        for group in groups:
            start = len(self.parameters)
            self.parameters += group["params"]
            self.groups.append((range(start, len(self.parameters)), group.get("weight_decay", weight_decay)))
        self.state: dict[int, dict[str, Tensor]] = {}

    def _start(self, parameter: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def _update(
        self, parameters: list[Tensor], gradients: list[Any], state: dict[str, Any], weight_decay: float
    ) -> None:
        raise NotImplementedError

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        for members, weight_decay in self.groups:
            if active := [index for index in members if self.parameters[index].grad is not None]:
                self.state |= {
                    index: self._start(self.parameters[index]) for index in active if index not in self.state
                }
                state = {name: [self.state[index][name] for index in active] for name in self.state[active[0]]}
                parameters = [self.parameters[index] for index in active]
                self._update(parameters, [parameter.grad for parameter in parameters], state, weight_decay)

    def state_dict(self) -> dict[str, Any]:
        return {"state": self.state, "param_groups": [{"lr": self.learning_rate}]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.learning_rate = state_dict["param_groups"][0]["lr"]
        self.state = {
            index: {name: value.to(self.parameters[index].device) for name, value in slots.items()}
            for index, slots in state_dict["state"].items()
        }


class Adam(Optimizer):
    def _start(self, parameter: Tensor) -> dict[str, Tensor]:
        steps = torch.zeros((), dtype=torch.float32, device=parameter.device)
        return {
            "exp_avgs": torch.zeros_like(parameter),
            "exp_avg_sqs": torch.zeros_like(parameter),
            "state_steps": steps,
        }

    def _update(
        self, parameters: list[Tensor], gradients: list[Any], state: dict[str, Any], weight_decay: float
    ) -> None:
        usual: dict[str, Any] = {
            "beta1": 0.9,
            "beta2": 0.999,
            "eps": 1e-8,
            "amsgrad": False,
            "maximize": False,
            "max_exp_avg_sqs": [],
        }
        adam(parameters, gradients, **state, **usual, lr=self.learning_rate, weight_decay=weight_decay, fused=True)


class MomentumSGD(Optimizer):
    def _start(self, parameter: Tensor) -> dict[str, Tensor]:
        return {"momentum_buffer_list": torch.zeros_like(parameter)}

    def _update(
        self, parameters: list[Tensor], gradients: list[Any], state: dict[str, Any], weight_decay: float
    ) -> None:
        usual: dict[str, Any] = {"momentum": 0.9, "dampening": 0.0, "nesterov": False, "maximize": False}
        sgd(parameters, gradients, **state, **usual, lr=self.learning_rate, weight_decay=weight_decay, fused=True)


def descend(optimizer: Optimizer, losses: Losses) -> Losses:
    """One step on `losses["loss"]`. Returns all terms without their graphs, for the history."""
    optimizer.zero_grad()
    losses["loss"].backward()
    optimizer.step()
    return {name: value.detach() for name, value in losses.items()}
