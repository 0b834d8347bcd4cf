"""One network's optimiser, and the running average of its weights."""

import functools
from typing import Any
from unittest import mock

import torch
from timm.optim import Muon, muon
from torch import Tensor, nn

from overflight.training.checkpoint import Tensors
from overflight.training.recipe import Recipe

_AVERAGED_SHARE = 0.03  # Of the steps so far.
# AdamW moves every weight of a spatial gate alike, and no batch norm follows. At the full rate the gate's
# sigmoid sticks at 1 within a few dozen steps.
_GATE_RATE_SHARE = 0.02
# timm orthogonalises in bfloat16 and has no setting for it. Most CPUs multiply such matrices 30 times slower.
_ORTHOGONALISE_IN_FLOAT32 = functools.partial(muon.zeropower_via_newtonschulz, dtype=torch.float32)


def copied_state(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in network.state_dict().items()}


class Optimiser:
    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        self._recipe = recipe
        self._parameters = {name: one for name, one in network.named_parameters() if one.requires_grad}
        self._optimiser = _optimiser(list(self._parameters.values()), recipe)
        self._live = network.state_dict()
        self.average = copied_state(network) if recipe.averaging else self._live

    def step(self, loss: Tensor, number: int, done: float) -> None:
        for group in self._optimiser.param_groups:
            group["lr"] = self._recipe.rate_at(done) * group.get("rate_share", 1)
        self._optimiser.zero_grad()
        loss.backward()
        with mock.patch.object(muon, "zeropower_via_newtonschulz", _ORTHOGONALISE_IN_FLOAT32):
            self._optimiser.step()
        if self._recipe.averaging:
            names = [name for name, tensor in self._live.items() if tensor.is_floating_point()]
            averages, lives = ([state[name] for name in names] for state in (self.average, self._live))
            torch._foreach_lerp_(averages, lives, 1 / (1 + _AVERAGED_SHARE * number))

    def moments(self) -> Tensors:
        return {
            f"{name}/{key}": torch.as_tensor(value)
            for name, parameter in self._parameters.items()
            for key, value in self._optimiser.state[parameter].items()
        }

    def restore(self, moments: Tensors, average: Tensors) -> None:
        for name, tensor in average.items():
            self.average[name].copy_(tensor)
        for path, tensor in moments.items():
            name, _, key = path.partition("/")
            parameter = self._parameters[name]
            value = torch.empty_like(parameter).copy_(tensor) if tensor.ndim else tensor
            self._optimiser.state[parameter][key] = value.item() if value.dtype == torch.bool else value


def _optimiser(parameters: list[nn.Parameter], recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.optimiser == "adam":
        return torch.optim.Adam(parameters, weight_decay=recipe.weight_decay, foreach=True)
    # Muon suits wide matrices. Output layers, depthwise filters and vectors take its AdamW.
    matrices, gates, rest = [], [], []
    for one in parameters:
        if one.ndim > 1 and min(one.shape[:2]) >= 8:
            matrices.append(one)
        elif one.ndim == 4 and len(one) == 1 and one.shape[-1] > 1:
            gates.append(one)
        else:
            rest.append(one)
    adamw = {"use_fallback": True, "weight_decay": 0.0}
    groups: list[dict[str, Any]] = [
        {"params": matrices},
        {"params": rest, **adamw},
        {"params": gates, "rate_share": _GATE_RATE_SHARE, **adamw},
    ]
    return Muon(groups, weight_decay=recipe.weight_decay, nesterov=True)
