"""Train a Wasserstein GAN with a gradient penalty to draw points from a ring of eight clusters.

    glasstorch run examples/gradient_penalty.py

This is plain PyTorch. The critic's loss contains its own gradient, so each step differentiates a
backward pass.
"""

import argparse
import math

import torch
from torch import nn
from tqdm import trange

BATCH_SIZE = 128
NOISE_SIZE = 4
PENALTY_WEIGHT = 1.0


def real_points(count: int) -> torch.Tensor:
    """Points around eight centres on the unit circle."""
    angles = torch.randint(8, (count,)) * (math.pi / 4)
    return torch.stack([angles.cos(), angles.sin()], dim=1) + 0.05 * torch.randn(count, 2)


def perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, outputs)
    )


def gradient_penalty(critic: nn.Module, real: torch.Tensor, fake: torch.Tensor) -> torch.Tensor:
    """How far the critic's slope is from 1, at points between real and fake ones."""
    between = torch.lerp(real, fake, torch.rand(len(real), 1)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    return (slope.norm(dim=1) - 1).square().mean()


def main(arguments: list[str] | None = None) -> tuple[nn.Module, list[float]]:
    """Train, and report how near the ring the points fall. Returns the critic and its losses."""
    parser = argparse.ArgumentParser(description="Train a GAN with a gradient penalty.")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--dtype", choices=["float32", "float64"], default="float32")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    torch.set_default_dtype(getattr(torch, options.dtype))
    torch.manual_seed(options.seed)

    generator, critic = perceptron(NOISE_SIZE, 2), perceptron(2, 1)
    generator_optimizer = torch.optim.Adam(generator.parameters(), lr=5e-4, betas=(0.5, 0.9))
    critic_optimizer = torch.optim.Adam(critic.parameters(), lr=2e-3, betas=(0.5, 0.9))
    losses = []
    for step in trange(options.steps, desc="training", unit="step"):
        if step % 3 == 1:
            generator_optimizer.zero_grad()
            (-critic(generator(torch.randn(BATCH_SIZE, NOISE_SIZE))).mean()).backward()
            generator_optimizer.step()

        real, fake = (
            real_points(BATCH_SIZE),
            generator(torch.randn(BATCH_SIZE, NOISE_SIZE)).detach(),
        )
        loss = (
            critic(fake).mean()
            - critic(real).mean()
            + PENALTY_WEIGHT * gradient_penalty(critic, real, fake)
        )
        critic_optimizer.zero_grad()
        loss.backward()
        critic_optimizer.step()
        losses.append(loss.item())

    radii = generator(torch.randn(1000, NOISE_SIZE)).norm(dim=1)
    print(f"Mean distance of generated points from the ring: {(radii - 1).abs().mean().item():.3f}")
    return critic, losses


if __name__ == "__main__":
    main()
