"""The benchmark's workloads, in plain PyTorch. `run.py` compares the two frameworks on them.

To time one by itself:

    python benchmarks/workloads.py resnet18
    python -m glasstorch run benchmarks/workloads.py resnet18
"""

import argparse
import itertools
import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn


@dataclass
class Workload:
    """A step to time, and what the report needs to know about it."""

    step: Callable[[], Tensor]
    operands: list[Tensor]  # the inputs and weights that one operation reads
    operations: int = 1  # in one step; times are given per operation
    trained: list[Tensor] = field(default_factory=list)
    attention_flops: int = 0  # FlopCounterMode leaves out attention on a CPU


def small_op(operation: Callable[[Tensor, Tensor], Tensor], inputs: int = 2) -> Workload:
    """An operation on 4x4 tensors, which costs little but the framework's overhead."""
    a, b = torch.randn(4, 4), torch.randn(4, 4)

    def step() -> Tensor:
        for _ in range(1000):
            result = operation(a, b)
        return result

    return Workload(step, [a, b][:inputs], operations=1000)


def small_add() -> Workload:
    """`a + b`, written out so that no Python call is timed with it."""
    a, b = torch.randn(4, 4), torch.randn(4, 4)

    def step() -> Tensor:
        for _ in range(1000):
            result = a + b
        return result

    return Workload(step, [a, b], operations=1000)


def autograd_chain() -> Workload:
    """Records 1,000 small operations and runs them backward."""
    x = torch.randn(16, requires_grad=True)
    shift = torch.randn(16) * 1e-3

    def step() -> Tensor:
        x.grad = None
        y = x
        for _ in range(250):
            y = torch.sin(y * 1.001 + shift) - shift
        y.sum().backward()
        assert x.grad is not None
        return x.grad

    return Workload(step, [x, shift])


def matmul() -> Workload:
    """The product of two 1024x1024 matrices."""
    a, b = torch.randn(1024, 1024), torch.randn(1024, 1024)
    return Workload(lambda: a @ b, [a, b])


def training(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    make_batch: Callable[[], tuple[Tensor, Tensor]],
) -> Workload:
    """One step of training a classifier, on a few batches in rotation."""
    batches = [make_batch() for _ in range(8)]
    loader = itertools.cycle(batches)

    def step() -> Tensor:
        inputs, targets = next(loader)
        optimizer.zero_grad()
        loss = F.cross_entropy(model(inputs), targets)
        loss.backward()
        optimizer.step()
        return loss

    weights: list[Tensor] = list(model.parameters())
    return Workload(step, [*batches[0], *weights], trained=weights)


def labelled_noise(*shape: int) -> Callable[[], tuple[Tensor, Tensor]]:
    """Makes batches of random inputs, each with one of ten labels."""
    return lambda: (torch.randn(*shape), torch.randint(0, 10, (shape[0],)))


def mlp(batch: int, *widths: int) -> Workload:
    """A perceptron with ReLUs between its layers, trained by Adam."""
    layers: list[nn.Module] = []
    for inputs, outputs in itertools.pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    model = nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    return training(model, optimizer, labelled_noise(batch, widths[0]))


def mnist_cnn() -> Workload:
    """Two convolutions and two linear layers on 28x28 images, trained by Adam."""
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3),
        nn.ReLU(),
        nn.Conv2d(32, 64, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(64 * 12 * 12, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    return training(model, optimizer, labelled_noise(64, 1, 28, 28))


def normalized_convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    """A convolution that keeps the image's size, apart from its stride, and a batch norm."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
    )


class ResidualBlock(nn.Module):
    """Two 3x3 convolutions, and a shortcut around them."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = normalized_convolution(inputs, outputs, 3, stride)
        self.second = normalized_convolution(outputs, outputs, 3, 1)
        self.shortcut = (
            nn.Identity() if stride == 1 else normalized_convolution(inputs, outputs, 1, stride)
        )

    def forward(self, x: Tensor) -> Tensor:
        """Applies the block."""
        return F.relu(self.second(F.relu(self.first(x))) + self.shortcut(x))


def resnet18() -> Workload:
    """ResNet-18 as it is built for 32x32 images, with a 3x3 stem, trained by SGD."""
    layers = [normalized_convolution(3, 64, 3, 1), nn.ReLU()]
    for inputs, outputs in itertools.pairwise([64, 64, 128, 256, 512]):
        layers.append(ResidualBlock(inputs, outputs, stride=outputs // inputs))
        layers.append(ResidualBlock(outputs, outputs, stride=1))
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=5e-4)
    return training(model, optimizer, labelled_noise(32, 3, 32, 32))


class TransformerBlock(nn.Module):
    """Causal self-attention and a perceptron, each after a layer norm."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.projection = nn.Linear(width, width)
        self.perceptron = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4 * width),
            nn.GELU(),
            nn.Linear(4 * width, width),
        )

    def forward(self, x: Tensor) -> Tensor:
        """Applies the block."""
        batch, length, width = x.shape
        query, key, value = (
            part.view(batch, length, self.heads, -1).transpose(1, 2)
            for part in self.query_key_value(self.attention_norm(x)).split(width, dim=2)
        )
        mixed = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.projection(mixed.transpose(1, 2).contiguous().view(batch, length, width))
        return x + self.perceptron(x)


class GPT(nn.Module):
    """A language model over bytes."""

    def __init__(self, layers: int, width: int, length: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(256, width)
        self.positions = nn.Embedding(length, width)
        self.blocks = nn.Sequential(*(TransformerBlock(width, heads=4) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, 256)

    def forward(self, tokens: Tensor) -> Tensor:
        """One row of logits for each token."""
        x = self.tokens(tokens) + self.positions(torch.arange(tokens.size(1)))
        return self.head(self.norm(self.blocks(x))).view(-1, 256)


def gpt() -> Workload:
    """A GPT of 4 layers, 256 wide, on 16 sequences of 128 tokens, trained by AdamW."""
    layers, width, batch, length = 4, 256, 16, 128

    def make_batch() -> tuple[Tensor, Tensor]:
        text = torch.randint(0, 256, (batch, length + 1))
        return text[:, :-1].contiguous(), text[:, 1:].reshape(-1)

    model = GPT(layers, width, length)
    workload = training(model, torch.optim.AdamW(model.parameters(), lr=3e-4), make_batch)
    # Two products forward and four backward, each over the pairs that the causal mask leaves.
    pairs = length * (length + 1) // 2
    workload.attention_flops = layers * batch * 6 * 2 * pairs * width
    return workload


# run.py reads the names from this table without importing the file.
WORKLOADS: dict[str, Callable[[], Workload]] = {
    "small_add": small_add,
    "small_scale": lambda: small_op(lambda a, _: a * 2.0, inputs=1),
    "small_sum": lambda: small_op(lambda a, _: a.sum(), inputs=1),
    "small_index": lambda: small_op(lambda a, _: a[1], inputs=1),
    "small_matmul": lambda: small_op(torch.matmul),
    "autograd_chain": autograd_chain,
    "matmul": matmul,
    "small_mlp": lambda: mlp(32, 128, 128, 128, 10),
    "mlp": lambda: mlp(128, 784, 512, 512, 10),
    "mnist_cnn": mnist_cnn,
    "resnet18": resnet18,
    "gpt": gpt,
}


def median_seconds(workload: Workload, duration: float) -> float:
    """Repeats the step for `duration` seconds, at least once, and times one operation."""
    times: list[float] = []
    deadline = time.perf_counter() + duration
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        workload.step()
        times.append(time.perf_counter() - start)
    return statistics.median(times) / workload.operations


def first_results(workload: Workload) -> dict[str, list[float]]:
    """Takes two steps, and returns numbers on which the frameworks must agree."""

    def sample(tensor: Tensor) -> list[float]:
        return tensor.detach().reshape(-1)[:: tensor.numel() // 1000 + 1].tolist()

    results = {"first result": sample(workload.step())}
    if workload.trained:
        gradients = [weight.grad for weight in workload.trained if weight.grad is not None]
        results["gradient norms"] = [(grad * grad).sum().item() ** 0.5 for grad in gradients]
    results["second result"] = sample(workload.step())
    return results


def count_work(workload: Workload) -> dict[str, float]:
    """The FLOPs and bytes of one operation. This needs PyTorch's counter."""
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        output = workload.step()
    flops = counter.get_total_flops() + workload.attention_flops
    moved = sum(tensor.numel() * tensor.element_size() for tensor in [*workload.operands, output])
    return {"flops": flops / workload.operations, "bytes": moved}


def peak_memory() -> int:
    """The most bytes that this process has held."""
    if sys.platform == "linux":  # where getrusage would include the parent's peak
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def serve(workload: Workload, memory_after_import: int, requests: Iterable[str]) -> None:
    """Answers each of run.py's requests with a line of JSON."""
    answers: dict[str, Callable[..., object]] = {
        "results": lambda: first_results(workload),
        "time": lambda duration: median_seconds(workload, duration),
        "memory": lambda: peak_memory() - memory_after_import,
        "work": lambda: count_work(workload),
    }
    for line in requests:
        request, *arguments = json.loads(line)
        print(json.dumps(answers[request](*arguments)), flush=True)


def main() -> None:
    """Times the workload that the command line names."""
    parser = argparse.ArgumentParser(description="Time one workload.")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--threads", type=int, help="default: the framework's choice")
    parser.add_argument("--seconds", type=float, default=2.0, help="how long to time it for")
    parser.add_argument("--serve", action="store_true", help="take requests from run.py")
    options = parser.parse_args()
    if options.threads is not None:
        torch.set_num_threads(options.threads)
    if options.serve:
        # PyTorch imports much of itself when the first optimizer is made. That is not the model's
        # memory, so it happens before the baseline is taken.
        torch.optim.SGD([nn.Parameter(torch.zeros(1))], lr=0.1).step()
    memory_after_import = peak_memory()
    torch.manual_seed(0)
    workload = WORKLOADS[options.workload]()
    if options.serve:
        serve(workload, memory_after_import, sys.stdin)
        return
    median_seconds(workload, options.seconds / 4)
    print(f"{options.workload}: {median_seconds(workload, options.seconds) * 1e6:,.3f} µs")


if __name__ == "__main__":
    main()
