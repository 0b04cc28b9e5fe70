"""Learn weights from which one gradient step fits any sine wave (model-agnostic meta-learning).

    glasstorch run examples/meta_learning.py

This is plain PyTorch. The loss is measured after a step of training, and differentiated through it.
"""

import argparse
import math

import torch
import torch.nn.functional as F
from torch import nn
from torch.func import functional_call
from tqdm import trange

TASKS_PER_STEP = 4
EXAMPLES = 10
INNER_LEARNING_RATE = 0.01


def loss_after_adapting(model: nn.Module) -> torch.Tensor:
    """Takes one step on examples of a new wave, and measures the loss on other points of it."""
    amplitude, phase = 0.1 + 4.9 * torch.rand(()), math.pi * torch.rand(())
    inputs = 10 * torch.rand(2, EXAMPLES, 1) - 5
    targets = amplitude * torch.sin(inputs + phase)

    weights = dict(model.named_parameters())
    loss = F.mse_loss(model(inputs[0]), targets[0])
    slopes = torch.autograd.grad(loss, list(weights.values()), create_graph=True)
    adapted = {
        name: weight - INNER_LEARNING_RATE * slope
        for (name, weight), slope in zip(weights.items(), slopes, strict=True)
    }
    return F.mse_loss(functional_call(model, adapted, inputs[1]), targets[1])


def main(arguments: list[str] | None = None) -> tuple[nn.Module, list[float]]:
    """Train, and report the loss on new waves. Returns the model and the loss of each step."""
    parser = argparse.ArgumentParser(description="Meta-learn to fit sine waves in one step.")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    torch.set_default_dtype(getattr(torch, options.dtype))
    torch.manual_seed(options.seed)

    model = nn.Sequential(
        nn.Linear(1, 40), nn.Tanh(), nn.Linear(40, 40), nn.Tanh(), nn.Linear(40, 1)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    losses = []
    for _ in trange(options.steps, desc="training", unit="step"):
        loss = torch.stack([loss_after_adapting(model) for _ in range(TASKS_PER_STEP)]).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    final = torch.stack([loss_after_adapting(model) for _ in range(100)]).mean()
    print(f"Loss on new waves after one step: {final.item():.3f}")
    return model, losses


if __name__ == "__main__":
    main()
