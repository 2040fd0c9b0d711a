import pytest
import torch

from uw_detector.nets.architectures import build_network
from uw_detector.training.batches import Batch, Targets
from uw_detector.training.learner import Learner
from uw_detector.training.recipes import RECIPES
from uw_detector.training.settings import Settings
from uw_detector.training.start import Start
from uw_detector.training.team import Team


def bias_steps(recipe, progress, apart=0, heads_trained=False):
    """Each head's class bias after a step, from the first's before it. AdamW's is its rate."""
    torch.manual_seed(0)
    network = build_network("bse", 1)
    network.heads[1].classes[0][-1].bias.data += apart
    learner = Learner(network, None, recipe, Team(torch.device("cpu")), False, heads_trained)
    zero = torch.zeros(1, dtype=torch.long)
    targets = Targets(zero, zero, torch.tensor([[8.0, 8, 40, 40]]))
    unknown = Targets(*(column[:0] for column in targets))
    biases = [head.classes[0][-1].bias for head in network.heads]
    before = biases[0].item()
    learner.step(Batch(torch.rand(2, 3, 64, 64), targets, unknown, None, None), progress, 0)
    return [abs(bias.item() - before) for bias in biases]


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_late_head_gets_the_whole_schedule_of_rates(share):
    recipe = RECIPES["default"]
    progress = recipe.one_to_one_from + share * (1 - recipe.one_to_one_from)
    rates = [recipe.rate_at(progress), recipe.rate_at(share)]
    assert bias_steps(recipe, progress) == pytest.approx(rates, rel=0.02)


def test_a_late_head_waits():
    recipe = RECIPES["default"]
    assert bias_steps(recipe, 0.5) == pytest.approx([recipe.rate_at(0.5), 0], rel=0.02)


@pytest.mark.parametrize("trained", [False, True])
def test_a_late_head_starts_from_the_first_unless_it_is_trained(trained):
    _, late = bias_steps(RECIPES["default"], 0.9, apart=1, heads_trained=trained)
    assert late == pytest.approx(int(trained), abs=0.01)


@pytest.mark.parametrize(
    ("init", "classes", "trained"),
    [
        ("bse", ["starfish", "echinus"], True),
        ("bse", ["starfish", "crab"], False),
        ("swift", ["starfish"], False),
        (None, ["starfish"], False),
    ],
)
def test_heads_are_trained_if_the_same_network_knew_every_class(init, classes, trained):
    start = Start(Settings(data=[], architecture="bse", init=init))
    assert start.has_heads_for(classes) == trained


def test_a_paper_trains_both_heads_alike():
    recipe = RECIPES["emr-paper"]
    assert bias_steps(recipe, 0.5) == pytest.approx([recipe.rate_at(0.5)] * 2, rel=0.02)
