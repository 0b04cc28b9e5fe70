"""Evaluates an expression of einops on a small tensor."""

import einops
import einops.layers.torch
import torch


def evaluate(expression):
    torch.manual_seed(0)
    x = torch.rand(2, 3, 4, 6, requires_grad=True)
    result = eval(expression, {**vars(einops), **vars(einops.layers.torch), "x": x})
    if not result.requires_grad:
        return result
    return result, torch.autograd.grad((result * torch.rand(result.shape)).sum(), x)
