"""What timm offers for training: data, losses, optimizers, schedules and averaged weights."""

import random

import numpy
import timm.data
import timm.loss
import timm.optim
import timm.scheduler
import timm.utils
import torch
from PIL import Image
from torch import nn


def seed():
    for function in (random.seed, numpy.random.seed, torch.manual_seed):
        function(0)


def small_model():
    seed()
    convolution = nn.Conv2d(3, 4, 3, bias=False)
    layers = convolution, nn.BatchNorm2d(4), nn.GELU(), nn.Flatten(), nn.Linear(16, 40)
    return nn.Sequential(*layers).double(), torch.rand(6, 3, 4, 4, dtype=torch.float64)


def optimizer_names():
    left_out = ("bnb", "fused", "kron")  # two kinds need a GPU, and the third calls torch.compile
    return [name for name in timm.optim.list_optimizers() if not name.startswith(left_out)]


def optimize(name, **options):
    model, images = small_model()
    optimizer = timm.optim.create_optimizer_v2(model, name, lr=0.01, weight_decay=0.05, **options)
    for _ in range(4):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), torch.arange(6))
        gradients = torch.autograd.grad(loss, [*model.parameters()], create_graph="hessian" in name)
        for parameter, gradient in zip(model.parameters(), gradients, strict=True):
            parameter.grad = gradient
        optimizer.step()
    return model.state_dict()


def schedule(name):
    optimizer = timm.optim.create_optimizer_v2(small_model()[0], "sgd", lr=0.1)
    options = {"decay_epochs": 2, "decay_milestones": [4], "patience_epochs": 1, "noise": 0.5}
    scheduler, _ = timm.scheduler.create_scheduler_v2(
        optimizer, name, 8, warmup_epochs=2, **options
    )
    rates = []
    for epoch in range(8):
        scheduler.step(epoch, 1.0)
        rates.append(optimizer.param_groups[0]["lr"])
    return rates


def loss(expression, target):
    seed()
    logits = torch.randn(6, 5, requires_grad=True)
    targets = {"labels": torch.randint(5, (6,)), "soft": torch.rand(6, 5).softmax(1)}
    targets["many"] = (torch.rand(6, 5) > 0.6).float()
    value = eval(expression, vars(timm.loss).copy())(logits, targets[target])
    return value, torch.autograd.grad(value, logits)


def average_and_clip():
    model, images = small_model()
    kinds = timm.utils.ModelEma, timm.utils.ModelEmaV2, timm.utils.ModelEmaV3
    averages = [kind(model, decay=0.7) for kind in kinds]
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for mode in ("norm", "value", "agc"):
        model(images).square().sum().backward()
        timm.utils.dispatch_clip_grad(list(model.parameters()), 0.1, mode)
        optimizer.step()
        for average in averages:
            average.update(model)
    accuracy = timm.utils.accuracy(model(images), torch.arange(6), (1, 20))
    models = model, averages[0].ema, averages[1].module, averages[2].module
    return [each.state_dict() for each in models], accuracy


class Pictures(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        pixels = numpy.random.default_rng(index).integers(0, 256, (20 + index, 24, 3), numpy.uint8)
        return self.transform(Image.fromarray(pixels)), index % 3


def load(options, mixing):
    seed()
    loader = timm.data.create_loader(
        Pictures(), (3, 16, 16), 4, use_prefetcher=False, device=torch.device("cpu"), **options
    )
    mix = timm.data.Mixup(0.8, 1.0, mode=mixing, num_classes=3)
    return [mix(*batch) for batch in loader]
