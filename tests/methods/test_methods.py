"""Methods against Captum on plain transformers, and against closed forms where the definitions depart from it."""

from functools import partial

import closed_form
import numpy as np
import plain
import pytest
import tiny
import torch
from captum import attr
from torch.testing import assert_close

from docxeval.backends.rules import Guided, Rescale
from docxeval.engine.attribution import Attribution
from docxeval.methods import BUILT_IN, attribute
from docxeval.settings.catalog import CONTROL, PAPER_METHODS
from docxeval.settings.plugins import MethodSpec

pytestmark = pytest.mark.filterwarnings("ignore:Input Tensor", "ignore:Setting ")

FEW = {
    "integrated_gradients": {"steps": 6},
    "gradient_shap": {"samples": 6},
    "deep_shap": {"references": 3},
    "lime": {"samples": 30},
    "kernel_shap": {"samples": 30},
}
SETTINGS = [("bert", "cls"), ("roberta", "qa"), ("lilt", "ser"), ("layoutlmv3", "ser")]


def run(game, name, **options):
    return attribute(game, MethodSpec(use=name, options=FEW.get(name, {}) | options))


def close(ours, theirs, tolerance=1e-3):
    assert theirs.abs().max() > 0
    assert_close(ours, theirs, rtol=0, atol=tolerance * float(theirs.abs().max()))


def agree(game, result, explain):
    """Compare group sums, and the dot products that `infid` reads, target by target."""
    for target in range(game.n_targets):
        raw = explain(target=target)
        close(result.sums[target], plain.group_sums(game, raw))
        close(result.projections[target], (game.pool.noise @ game.flat(raw)[0].detach().float()).double())


def prepare(architecture, task, **config):
    game = tiny.game(architecture, task, **config)
    oracle = plain.PlainModel(game)
    return game, oracle, game.shaped(game.baseline)


@pytest.mark.parametrize("setting", SETTINGS)
def test_gradient_methods_equal_captum(setting):
    game, oracle, b = prepare(*setting)
    agree(game, run(game, "saliency"), partial(attr.Saliency(oracle).attribute, oracle.x))
    agree(game, run(game, "input_x_gradient"), partial(attr.InputXGradient(oracle).attribute, oracle.x))
    integrate = partial(attr.IntegratedGradients(oracle).attribute, oracle.x, b, n_steps=6)
    agree(game, run(game, "integrated_gradients"), integrate)


def test_signed_saliency_equals_captum():
    game, oracle, _ = prepare("layoutlmv3", "cls")
    agree(game, run(game, "saliency", signed=True), partial(attr.Saliency(oracle).attribute, oracle.x, abs=False))


def test_gradient_shap_equals_captum_on_the_same_points(monkeypatch):
    game, oracle, b = prepare("lilt", "ser")
    monkeypatch.setattr(np.random, "uniform", lambda low, high, size: game.random("gradient_shap").random(size))
    agree(game, run(game, "gradient_shap"), partial(attr.GradientShap(oracle).attribute, oracle.x, b, n_samples=6))


@pytest.mark.parametrize("setting", SETTINGS)
def test_modified_gradients_equal_captum_on_relu_models(setting):
    game, oracle, b = prepare(*setting, hidden_act="relu")  # BERT's pooler adds a Tanh module
    guided = attr.GuidedBackprop(oracle)
    agree(game, run(game, "guided_backprop"), lambda target: [g.abs() for g in guided.attribute(oracle.x, target)])
    agree(game, run(game, "deeplift"), partial(attr.DeepLift(oracle).attribute, oracle.x, b))


def test_deep_shap_equals_captum_with_references_cut_or_filled():
    game, oracle, b = prepare("lilt", "ser", hidden_act="relu")
    train = tiny.documents("ser", 4, "train")
    others = [plain.PlainModel(tiny.explainer(game.network.checkpoint).game(page)).x for page in train]
    length = oracle.x[0].shape[1]
    assert min(other[0].shape[1] for other in others) < length or max(o[0].shape[1] for o in others) > length
    references = tuple(
        torch.cat([torch.cat([other[m], b[m][:, other[m].shape[1] :]], 1)[:, :length] for other in others])
        for m in range(3)
    )
    shap = partial(attr.DeepLiftShap(oracle).attribute, oracle.x, references)
    agree(game, run(game, "deep_shap", references=4), shap)


def test_rescale_is_the_chord_of_gelu_and_tanh():
    reference, z = torch.tensor([-2.0, 0.5, 1.0]), torch.tensor([1.0, -1.5, 1.0], requires_grad=True)
    for activation, place in (torch.nn.functional.gelu, "feed_forward"), (torch.tanh, "head"):
        rule = getattr(Rescale(), place)
        with torch.no_grad():
            rule(activation, reference)
        (slope,) = torch.autograd.grad(rule(activation, z).sum(), z)
        assert_close((slope * (z - reference))[:2], (activation(z) - activation(reference))[:2])
        assert_close(slope[2], torch.autograd.grad(activation(z)[2], z)[0][2])


def test_deeplift_reaches_a_functional_tanh():
    """With no layers' activations to differ on, Captum agrees once RoBERTa's tanh is made a module."""
    game, oracle, b = prepare("roberta", "cls", hidden_act="relu")
    head = oracle.model.classifier
    head.tanh = torch.nn.Tanh()
    head.forward = lambda features: head.out_proj(head.tanh(head.dense(features[:, 0])))
    agree(game, run(game, "deeplift"), partial(attr.DeepLift(oracle).attribute, oracle.x, b))


def test_guided_clamps_the_gradient_at_the_input_of_gelu():
    z = torch.tensor([-1.0, -1.0, 1.0, 1.0], requires_grad=True)  # GELU's slope is -0.0833 at -1 and 1.0833 at 1
    output = Guided().feed_forward(torch.nn.functional.gelu, z * 1)
    (gradient,) = torch.autograd.grad(output, z, torch.tensor([1.0, -1.0, 1.0, -1.0]))
    assert_close(gradient, torch.tensor([0, 0.0833, 1.0833, 0]), atol=1e-4, rtol=0)


@pytest.mark.parametrize("setting", SETTINGS)
def test_ablation_and_occlusion_equal_captum(setting):
    game, oracle, b = prepare(*setting, max_targets=2)
    masks = tuple(mask.expand_as(x) for mask, x in zip(plain.masks(game), oracle.x, strict=True))
    sizes = plain.group_sums(game, [torch.ones_like(x) for x in oracle.x])

    def ablate(target):
        raw = attr.FeatureAblation(oracle).attribute(oracle.x, b, target, feature_mask=masks, perturbations_per_eval=64)
        return tuple(scores / sizes[mask] for scores, mask in zip(raw, masks, strict=True))

    def occlude(target):
        windows = tuple((3, 16, 16) if x.dim() == 4 else (8, x.shape[2]) for x in oracle.x)
        strides = tuple((3, 8, 8) if x.dim() == 4 else (4, x.shape[2]) for x in oracle.x)
        raw = attr.Occlusion(oracle).attribute(oracle.x, windows, strides, b, target)
        return tuple(scores / np.prod(window) for scores, window in zip(raw, windows, strict=True))

    agree(game, run(game, "feature_ablation"), ablate)
    agree(game, run(game, "occlusion"), occlude)


def test_an_input_shorter_than_the_occlusion_window_gets_one():
    game = tiny.game()
    whole = torch.from_numpy(~game.groups.of("text"))[None]
    sums = run(game, "occlusion", tokens=500).sums
    close(sums[:, game.groups.of("text")].sum(1), game.drop(whole)[0])


@pytest.mark.parametrize("standardise", [True, False])
def test_lime_equals_captum_on_the_same_masks(standardise):
    from captum._utils.models.linear_model import SkLearnLasso
    from captum.attr._core.lime import get_exp_kernel_similarity_function

    game, oracle, _ = prepare("layoutlmv3", "ser", max_targets=2)
    game = game.replace(baseline=-game.x)  # far enough for the masks' weights to differ
    b = game.shaped(game.baseline)
    keep = torch.from_numpy(game.random("lime").random((30, game.n_groups)) < 0.5)
    alpha = 0.01 if standardise else 1e-4
    ours = run(game, "lime", standardise=standardise, alpha=alpha).sums
    for target in range(2):
        scale = game.value(keep)[:, target].std(correction=0) if standardise else 1
        draws = iter(keep.long())
        lime = attr.Lime(
            lambda *inputs, scale=scale: oracle(*inputs) / scale,
            SkLearnLasso(alpha=alpha, max_iter=20_000),
            get_exp_kernel_similarity_function("cosine", 1),
            lambda *_, draws=draws, **__: next(draws)[None],
        )
        theirs = lime.attribute(
            oracle.x, b, target, feature_mask=plain.masks(game), n_samples=30, return_input_shape=False
        )
        close(ours[target], theirs[0].double() * scale, 5e-3)


def test_lime_gives_zeros_for_a_constant_target():
    effects = np.zeros((3, tiny.game().n_groups))
    effects[1, 4] = 1e-3
    sums = run(closed_form.additive_game(effects), "lime", samples=100).sums
    assert not sums[[0, 2]].any()
    assert sums[1, 4] == pytest.approx(1e-3, rel=0.05)


def test_kernel_shap_equals_captum_on_the_same_coalitions():
    game, oracle, b = prepare("bert", "ser", max_targets=1)
    seen, drop = [], game.drop
    game.drop = lambda keep, **options: (seen.append(keep), drop(keep, **options))[1]
    ours = run(game, "kernel_shap", samples=150).sums[0]
    shap, ends = attr.KernelShap(oracle), torch.tensor([[1], [0]]).expand(2, game.n_groups)
    draws = iter(torch.cat([ends, seen[0].long()]))
    shap.perturb_func = lambda *_, **__: next(draws)[None]
    shap.similarity_func = lambda _, __, mask, **___: torch.tensor([1e4 if mask.float().std() == 0 else 1.0])
    theirs = shap.attribute(oracle.x, b, 0, feature_mask=plain.masks(game), n_samples=152, return_input_shape=False)
    close(ours, theirs[0].double(), 2e-2)


def test_kernel_shap_converges_to_shapley_values():
    game = closed_form.coalition_game(lambda p: (p[:, 0] * p[:, 1] * p[:, 2] + 0.5 * p[:, 3])[:, None].repeat(1, 3))
    exact = torch.zeros(game.n_groups, dtype=torch.float64)
    exact[:4] = torch.tensor([1 / 3, 1 / 3, 1 / 3, 0.5])
    close(run(game, "kernel_shap", samples=8000).sums[0], exact, 0.08)
    assert_close(run(game, "kernel_shap", samples=5).sums.sum(1), game.total)


@pytest.mark.parametrize("setting", SETTINGS)
def test_attention_equals_the_maps_of_transformers(setting):
    game, oracle, _ = prepare(*setting, num_hidden_layers=3)
    oracle.model.set_attn_implementation("eager")
    maps = [layer[0].mean(0).double() for layer in oracle.run(1, output_attentions=True).attentions]
    rollout = eye = torch.eye(len(maps[0]), dtype=torch.float64)
    for layer in maps:
        rollout = ((layer + eye) / (layer + eye).sum(1, keepdim=True)) @ rollout
    length = len(oracle.free)

    def spread(matrix, target):
        row, raw = matrix[game.targets[target].tokens[0]], []
        for name, x in zip(oracle.names, oracle.x, strict=True):
            if name == "image":
                raw.append(row[length + 1 :].view(2, 2).kron(torch.ones(16, 16)).expand_as(x) / 768)
            else:
                scored = name == "text" or (name, setting[0]) == ("layout", "lilt")
                raw.append(scored * row[:length][oracle.free][None, :, None].expand_as(x) / x.shape[2])
        return raw

    agree(game, run(game, "raw_attention"), partial(spread, maps[-1]))
    agree(game, run(game, "attention_rollout"), partial(spread, rollout))


def test_the_control_favours_no_size_of_group_and_draws_anew_under_noise():
    game = tiny.game("layoutlmv3", max_targets=None)
    scores = game.groups.weighted(run(game, CONTROL).sums.numpy())
    assert scores[:, game.groups.of("image")].std() == pytest.approx(scores[:, game.groups.of("text")].std(), rel=0.3)
    assert not torch.equal(run(game.replace(draw=0), CONTROL).sums, run(game, CONTROL).sums)


@pytest.mark.parametrize("name", [*PAPER_METHODS, CONTROL])
def test_contract(name):
    """A result depends neither on the other targets, nor on the batch size, nor on the methods that ran before."""
    checkpoint, document = tiny.checkpoint("layoutlmv3"), tiny.documents("ser")[0]
    explainer = tiny.explainer(checkpoint)
    game = explainer.game(document)
    together = run(game, name)
    assert isinstance(together, Attribution) and together.sums.isfinite().all()

    alone = run(explainer.play(game.features, game.targets[1:2]), name)
    close(alone.sums[0], together.sums[1])
    close(alone.projections[0], together.projections[1])

    close(run(tiny.explainer(checkpoint, batch_tokens=1).game(document), name).sums, together.sums)

    used = game.replace()
    for other in "saliency", "feature_ablation", "lime", "raw_attention":
        run(used, other)
    assert torch.equal(run(used, name).sums, together.sums)


def test_every_paper_method_is_built_in():
    assert PAPER_METHODS.keys() < BUILT_IN.keys()


def test_methods_that_need_the_same_gradient_share_it():
    game, calls = tiny.game(), []
    odds = game.odds
    game.odds = lambda *arguments: (calls.append(1), odds(*arguments))[1]
    run(game, "saliency")
    run(game, "input_x_gradient")
    assert len(calls) == 1
