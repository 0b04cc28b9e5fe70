"""timm's tools for training, and einops."""

import pytest

from libraries.workers import assert_agree

EINOPS = """
rearrange(x, "b c (h p) (w q) -> b (h w) (p q c)", p=2, q=3)
rearrange([x, x * 2], "n ... w -> ... (n w) 1")
reduce(x, "b c (h 2) (w 2) -> b c h w", "max")
reduce(x, "b c h w -> b 1", "min")
reduce(x, "b ... -> b", "mean")
reduce(x, "b c h w -> c", "sum")
reduce(x, "b c h w -> w b", "prod")
reduce(x > 0.9, "b c h w -> b h", "any")
reduce(x > 0.1, "b c h w -> b h", "all")
repeat(x, "b c h w -> b c (h 2) w r", r=3)
einsum(x, x, "b head i d, b head j d -> b head i j")
pack([x, x[:, 0], x[:, 0, 0]], "b * w")[0]
unpack(x, [[1], [-1]], "b * h w")[1]
x.new_tensor([*parse_shape(x, "b _ h w").values(), *asnumpy(x)[0, 0, 0]])
Rearrange("b c h w -> b (c h w)")(x)
Reduce("b c (h 2) w -> b c h", "mean")(x)
EinMix("b c h w -> b d h w", weight_shape="c d", bias_shape="d", c=3, d=5)(x)
""".strip().splitlines()
LOSSES = {
    "AsymmetricLossMultiLabel()": "many",
    "AsymmetricLossSingleLabel()": "labels",
    "BinaryCrossEntropy(target_threshold=0.2)": "labels",
    "JsdCrossEntropy()": "labels",
    "LabelSmoothingCrossEntropy()": "labels",
    "PolyBinaryCrossEntropy()": "many",
    "PolyCrossEntropy()": "labels",
    "SoftTargetCrossEntropy()": "soft",
    "TwoWayLoss()": "many",
    "ZlprLoss()": "many",
}
TRAINING = {"is_training": True, "num_workers": 0, "persistent_workers": False}
LOADERS = [
    ({"num_workers": 1, "interpolation": "bicubic"}, "batch"),
    (TRAINING | {"auto_augment": "rand-m9-mstd0.5", "re_prob": 0.5, "re_mode": "pixel"}, "elem"),
    (TRAINING | {"num_workers": 2, "grayscale_prob": 0.3, "gaussian_blur_prob": 0.5}, "pair"),
]


@pytest.mark.parametrize("expression", EINOPS)
def test_einops(both, expression):
    assert_agree(*both("einops_patterns.evaluate", expression), 1e-5)


def test_optimizers(both):
    failures = {}
    for name in both.ours("timm_training.optimizer_names"):
        try:
            assert_agree(*both("timm_training.optimize", name), 1e-7)
        except AssertionError as error:
            failures[name] = error
    assert not failures, "\n".join(f"{name}: {error}" for name, error in failures.items())


@pytest.mark.parametrize("name", ["adan", "adopt", "cadamw", "lion", "nadamw", "sgdw"])
def test_foreach_optimizers(both, name):
    assert_agree(*both("timm_training.optimize", name, foreach=True), 1e-7)


@pytest.mark.parametrize("name", ["cosine", "tanh", "step", "multistep", "plateau", "poly"])
def test_schedules(both, name):
    assert_agree(*both("timm_training.schedule", name), 1e-7)


@pytest.mark.parametrize(("expression", "target"), LOSSES.items())
def test_losses(both, expression, target):
    assert_agree(*both("timm_training.loss", expression, target), 1e-5)


def test_averaged_weights_and_clipping(both):
    assert_agree(*both("timm_training.average_and_clip"), 1e-10)


@pytest.mark.parametrize(("options", "mixing"), LOADERS)
def test_loaders(both, options, mixing):
    assert_agree(*both("timm_training.load", options, mixing), 1e-5)
