"""Autocast chooses PyTorch's dtypes, and GradScaler follows PyTorch's scales."""

import pytest

from programs import same_as_pytorch

CALLS = """
x @ x.T; x[0] @ x[0]; F.linear(x, x, x[:, 0]); torch.addmm(x[:, :4], x, x.T); x.double() @ x.double().T
torch.einsum('ij,kj', x, x); torch.bmm(x[None], x.T[None]); F.conv1d(x[None], x[None]); F.prelu(x, x[0, :1])
F.conv2d(x[None, None], x[None, None]); F.conv_transpose2d(x[None, None], x[None, None])
F.scaled_dot_product_attention(*[x[None, None]] * 3); x + low; low.relu(); low.softmax(0); low.sum(); low.prod()
F.layer_norm(low, (6,), x[0], x[1]); F.mse_loss(low, low); F.l1_loss(low, x); F.cross_entropy(low, x.argmax(1))
F.nll_loss(low, x.argmax(1)); F.binary_cross_entropy_with_logits(low, x); torch.cat([low, x])
"""


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize(
    "call", [text.strip() for text in CALLS.replace("\n", ";").split(";") if text]
)
def test_result_dtype(call, dtype):
    def program(torch):
        x, low = torch.rand(4, 6), torch.rand(4, 6).to(getattr(torch, dtype))
        with torch.autocast("cpu", low.dtype):
            return eval(call, {"torch": torch, "F": torch.nn.functional, "x": x, "low": low}).dtype

    same_as_pytorch(program)()


@same_as_pytorch
def test_regions_nest_and_gradients_stay_wide(torch):
    layer, x = torch.nn.Linear(4, 2), torch.rand(3, 4)
    with torch.autocast("cpu"):
        low = layer(x)
        with torch.autocast("cpu", enabled=False):
            wide = layer(x)
        enabled = torch.is_autocast_enabled("cpu")
    with torch.cuda.amp.autocast():
        untouched = layer(x)
    low.sum().backward()
    return (
        low,
        wide,
        untouched,
        enabled,
        layer.bias.grad,
        torch.autocast("cpu")(layer.forward)(x).dtype,
    )


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_scaler(device):
    def program(torch):
        weight = torch.ones(2, requires_grad=True)
        optimizer = torch.optim.SGD([weight], lr=0.1)
        scaler = torch.amp.GradScaler(device, init_scale=8, growth_interval=2)
        history = []
        for factor in (1, 1, 1, float("inf") if device == "cpu" else 2, 1, 1):
            optimizer.zero_grad()
            scaler.scale((weight * weight).sum() * factor).backward()
            scaler.step(optimizer)
            scaler.update()
            history.append((scaler.get_scale(), weight.detach().clone()))
        return history, scaler.state_dict()

    same_as_pytorch(program)()
