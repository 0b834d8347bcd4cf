"""Depthwise convolutions whose gradients stay on the CPU's fast kernels.

oneDNN falls back to reference code, 30 to 100 times slower, for the input gradient of a strided depthwise
convolution in bfloat16, and for the weight gradient of one wider than 3×3. Mobile networks are full of both.
"""

import itertools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional, grad


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(maps, weight)
        context.stride = stride
        return functional.conv2d(maps, weight, None, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (maps, weight), stride, upstream = context.saved_tensors, context.stride, gradients[0]
        channels, kernel = len(weight), weight.shape[-1]

        spread = upstream
        if stride > 1:
            spread = torch.zeros_like(maps)
            spread[:, :, ::stride, ::stride] = upstream
        to_maps = functional.conv2d(spread, weight.flip(2, 3), None, 1, kernel // 2, groups=channels)

        # A wide kernel's gradient is pieced together from 3×3 ones.
        to_weight = torch.empty_like(weight)
        padded = functional.pad(maps, (kernel // 2,) * 4)
        height, width = maps.shape[2] + 2, maps.shape[3] + 2
        for top, left in itertools.product(range(0, kernel - 2, 2), repeat=2):
            shifted = padded[:, :, top : top + height, left : left + width]
            to_weight[:, :, top : top + 3, left : left + 3] = grad.conv2d_weight(
                shifted, (channels, 1, 3, 3), upstream, stride, groups=channels
            )
        return to_maps, to_weight, None


class _QuickConv2d(nn.Conv2d):
    def forward(self, maps: Tensor) -> Tensor:
        if self.training and maps.is_cpu and (self.kernel_size[0] > 3 or maps.dtype == torch.bfloat16):
            return _Depthwise.apply(maps, self.weight.to(maps.dtype), self.stride[0])
        return super().forward(maps)


def quicken_depthwise(network: nn.Module) -> None:
    """Change how the slow layers find their gradients. Weights and results stay the same."""
    for layer in network.modules():
        if type(layer) is not nn.Conv2d or layer.bias is not None or layer.dilation != (1, 1):
            continue
        kernel, stride = layer.kernel_size[0], layer.stride[0]
        depthwise = layer.groups == layer.in_channels == layer.out_channels
        square = layer.kernel_size == (kernel, kernel) and layer.stride == (stride, stride)
        centred = kernel % 2 == 1 and layer.padding == (kernel // 2, kernel // 2)
        if depthwise and square and centred and (kernel > 3 or (kernel == 3 and stride > 1)):
            layer.__class__ = _QuickConv2d
