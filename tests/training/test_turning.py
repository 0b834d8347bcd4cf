import torch

from overflight.training.twolook.networks import CROP_PX, SecondLook
from overflight.training.twolook.turning import TurningConv, unfolded


def test_turning_a_crop_only_swaps_the_groups_of_features():
    torch.manual_seed(0)
    body, crops = SecondLook(1).body.eval(), 100 * torch.rand(2, 3, CROP_PX, CROP_PX)
    upright, turned = body(crops), body(crops.rot90(1, (2, 3)))
    assert not torch.allclose(turned, upright, atol=1e-4)
    assert torch.allclose(turned, upright.roll(upright.shape[1] // 4, 1), atol=1e-4)


def test_the_unfolded_network_is_plain_and_gives_the_same_results():
    torch.manual_seed(0)
    network, crops = SecondLook(2).eval(), 100 * torch.rand(2, 3, CROP_PX, CROP_PX)
    plain = unfolded(network)
    assert [any(isinstance(layer, TurningConv) for layer in one.modules()) for one in (network, plain)] == [
        True,
        False,
    ]
    assert torch.allclose(plain.body(crops), network.body(crops), atol=1e-5)
