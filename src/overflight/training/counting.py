"""A network's size and work, counted as the papers' tables are reproduced."""

import copy

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode


def parameter_count(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters() if parameter.requires_grad)


def mac_count(network: nn.Module, *example: Tensor) -> int:
    """The multiplications of convolutions and linear layers, for one call on `example`."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        copy.deepcopy(network).cpu().eval()(*example)
    return int(counter.get_total_flops()) // 2
