"""Every classifier by its name: our own, the paper's two, and timm's.

Each takes (N, 3, S, S) in 0..1, and offers timm's `forward_features` and `forward_head`.
"""

import difflib
from collections import OrderedDict
from collections.abc import Collection
from typing import Any

import timm
import torch
from torch import Tensor, nn

from overflight.errors import OverflightError, UsageError
from overflight.training.classification.ghostnet import GhostNet
from overflight.training.classification.recipes import SceneRecipe
from overflight.training.graphs import unit_pixels

SHORT_MOBILENET = "short-mobilenet"
_GHOSTNETS = ("ghostnet", "modified-ghostnet")
OWN_NETWORKS = (SHORT_MOBILENET, *_GHOSTNETS)
"""Their `layers` are numbered from 1, the stem."""
_MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"


class ShortMobileNet(nn.Module):
    """MobileNetV4-Conv-Small without its last four blocks and its hidden layer."""

    input_px = 128
    class_layers = ("classifier",)

    def __init__(self, classes: int, *, pretrained: bool = False, without: Collection[int] = ()) -> None:
        super().__init__()
        whole = from_timm(_MOBILENET, pretrained=pretrained)
        *early, late, widen = whole.blocks
        blocks = [*(block for stage in early for block in stage), *late[:2]]
        # Its batch norm takes up the pixels' mean and spread, so they can enter as they are.
        stem = nn.Sequential(whole.conv_stem, whole.bn1)
        layers = dict(enumerate([stem, *blocks], start=1))
        optional = [number for number, layer in layers.items() if getattr(layer, "has_skip", False)]
        if strays := set(without) - set(optional):
            raise UsageError(f"layer {min(strays)} cannot be left out: choose from {optional}")
        self.layers = nn.Sequential(OrderedDict((str(n), layers[n]) for n in layers if n not in without))
        self.widen = widen
        widen[0].bn1.reset_parameters()  # ImageNet's leave nearly all the features at zero.
        self.classifier = nn.Conv2d(whole.num_features, classes, 1)

    def forward_features(self, pictures: Tensor) -> Tensor:
        return self.widen(self.layers(pictures))

    def forward_head(self, features: Tensor) -> Tensor:
        return self.classifier(features.mean((2, 3), keepdim=True)).flatten(1)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.forward_head(self.forward_features(pictures))


class TimmNetwork(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(
        self, name: str, classes: int, *, pretrained: bool = False, input_px: int | None = None
    ) -> None:
        super().__init__()
        settings = timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
        self.input_px = input_px or settings.input_size[-1]
        sizing = {"img_size": self.input_px} if settings.fixed_input_size else {}
        self.body = from_timm(name, pretrained=pretrained, num_classes=classes, **sizing)
        heads = (settings.classifier,) if isinstance(settings.classifier, str) else settings.classifier or ()
        self.class_layers = tuple(f"body.{head}" for head in heads)
        self.register_buffer("mean", torch.tensor(settings.mean).view(1, 3, 1, 1))
        self.register_buffer("spread", torch.tensor(settings.std).view(1, 3, 1, 1))

    def forward_features(self, pictures: Tensor) -> Tensor:
        return self.body.forward_features((pictures - self.mean) / self.spread)

    def forward_head(self, features: Tensor) -> Tensor:
        return self.body.forward_head(features)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.forward_head(self.forward_features(pictures))

    def as_maps(self, features: Tensor) -> Tensor:
        """(N, C, H, W), whether the network keeps tokens or puts its channels last."""
        if features.ndim == 3:
            patches = features[:, getattr(self.body, "num_prefix_tokens", 0) :]
            return patches.unflatten(1, (round(patches.shape[1] ** 0.5), -1)).permute(0, 3, 1, 2)
        is_first = features.shape[1] == self.body.num_features
        return features if is_first else features.permute(0, 3, 1, 2)


SceneNetwork = ShortMobileNet | GhostNet | TimmNetwork


class Deployed(nn.Module):
    """A network as the model file holds it: uint8 (N, S, S, 3) to (N, classes) probabilities."""

    def __init__(self, network: SceneNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> tuple[Tensor]:
        return (self.network(unit_pixels(pictures)).softmax(1),)


def require_architecture(name: str) -> None:
    if name in OWN_NETWORKS or name in timm.list_pretrained() or name in timm.list_models():
        return
    alike = difflib.get_close_matches(name, [*OWN_NETWORKS, *timm.list_models()], n=1)
    raise UsageError(
        f"there is no classifier {name!r}; choose {', '.join(OWN_NETWORKS)} or a network of timm"
        + (f". Did you mean {alike[0]}?" if alike else "")
    )


def new_network(
    architecture: str, classes: int, recipe: SceneRecipe, *, pretrained: bool = False
) -> SceneNetwork:
    if architecture in _GHOSTNETS:
        if pretrained:
            raise UsageError(f"timm has no weights for {architecture}: start with --from modified-ghostnet")
        modified = architecture != "ghostnet"
        return GhostNet(
            classes, modified=modified, without=recipe.without, dropout_after=recipe.dropout_after
        )
    if recipe.dropout_after is not None:
        raise UsageError(f"dropout_after names a layer of {' or '.join(_GHOSTNETS)}, not of {architecture}")
    if architecture == SHORT_MOBILENET:
        return ShortMobileNet(classes, pretrained=pretrained, without=recipe.without)
    if recipe.without:
        raise UsageError(f"without names layers of {', '.join(OWN_NETWORKS)}, not of {architecture}")
    return TimmNetwork(architecture, classes, pretrained=pretrained, input_px=recipe.input_px)


def from_timm(name: str, **options: Any) -> Any:
    try:
        return timm.create_model(name, **options)
    except (OSError, RuntimeError) as error:
        raise OverflightError(f"timm cannot make {name}, or fetch its weights: {error}") from error
