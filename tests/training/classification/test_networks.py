import copy

import pytest
import torch
from torch import nn

from overflight.errors import UsageError
from overflight.training.classification.depthwise import quicken_depthwise
from overflight.training.classification.ghostnet import GhostNet
from overflight.training.classification.networks import new_network, require_architecture
from overflight.training.classification.recipes import SceneRecipe
from overflight.training.counting import mac_count, parameter_count


@pytest.mark.parametrize(
    ("name", "parameters", "macs"),
    [("ghostnet", 3_912_072, 180_011_328), ("modified-ghostnet", 1_279_744, 133_887_232)],
)
def test_the_papers_networks_have_their_sizes(name, parameters, macs):
    network = new_network(name, 21, SceneRecipe())
    assert parameter_count(network) == parameters
    assert mac_count(network, torch.zeros(1, 3, network.input_px, network.input_px)) == macs


@pytest.mark.parametrize("name", ["short-mobilenet", "ghostnet", "mobilenetv3_small_100", "test_vit"])
def test_the_class_layers_are_all_that_depends_on_the_classes(name):
    few, many = (new_network(name, classes, SceneRecipe(input_px=32)).eval() for classes in (2, 5))
    assert many(torch.zeros(3, 3, 32, 32)).shape == (3, 5)
    shapes = {key: tensor.shape for key, tensor in few.state_dict().items()}
    differing = {key.rpartition(".")[0] for key, one in many.state_dict().items() if one.shape != shapes[key]}
    assert differing == set(many.class_layers)


@pytest.mark.parametrize("layer", [5, 7, 9, 11])
def test_dropout_follows_the_chosen_layer_alone(layer):
    network = GhostNet(21, modified=True, dropout_after=layer)
    rates = {name: one.p for name, one in network.named_modules() if isinstance(one, nn.Dropout) and one.p}
    assert rates == {f"layers.{layer}.1": 0.05}


@pytest.mark.parametrize(("name", "without"), [("ghostnet", (9, 10, 12)), ("short-mobilenet", (7, 13))])
def test_layers_that_are_left_out_leave_the_rest_as_they_were(name, without):
    whole, short = (new_network(name, 4, SceneRecipe(without=one)).eval() for one in ((), without))
    missing, unexpected = whole.load_state_dict(short.state_dict(), strict=False)
    assert {int(key.split(".")[1]) for key in missing} == set(without)
    assert not unexpected
    assert short(torch.zeros(1, 3, 32, 32)).shape == (1, 4)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("modified-ghostnet", {"without": (12,)}, "from 2 to 11"),
        ("modified-ghostnet", {"without": (9,), "dropout_after": 9}, "no such layer"),
        ("short-mobilenet", {"without": (2,)}, "layer 2 cannot be left out"),
        ("short-mobilenet", {"dropout_after": 9}, "dropout_after names a layer of ghostnet"),
        ("resnet18", {"without": (2,)}, "not of resnet18"),
    ],
)
def test_a_layer_that_is_not_there_is_refused(name, settings, cause):
    with pytest.raises(UsageError, match=cause):
        new_network(name, 4, SceneRecipe(**settings))


def test_a_misspelt_network_gets_a_suggestion():
    with pytest.raises(UsageError, match="Did you mean modified-ghostnet"):
        require_architecture("modified_ghostnet")


@pytest.mark.parametrize(("kernel", "stride", "side"), [(5, 1, 6), (5, 2, 9), (7, 2, 8)])
def test_quick_depthwise_layers_have_the_same_gradients(kernel, stride, side):
    torch.manual_seed(0)
    plain = nn.Conv2d(4, 4, kernel, stride, kernel // 2, groups=4, bias=False)
    quick = copy.deepcopy(plain)
    quicken_depthwise(quick)
    assert type(quick) is not nn.Conv2d
    maps = torch.randn(2, 4, side, side + 1, requires_grad=True)
    wanted, found = (
        torch.autograd.grad(one(maps).square().sum(), (maps, one.weight)) for one in (plain, quick)
    )
    torch.testing.assert_close(found, wanted, atol=1e-4, rtol=1e-4)
