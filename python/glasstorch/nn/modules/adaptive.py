"""The adaptive softmax (Grave and others, 2017), for many classes of very unequal frequency."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from glasstorch import Tensor, cat
from glasstorch.nn.modules.container import ModuleList, Sequential
from glasstorch.nn.modules.linear import Linear
from glasstorch.nn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


def _log_chance_of(logits: Tensor, choices: Tensor) -> Tensor:
    return logits.log_softmax(1).gather(1, choices.unsqueeze(1)).squeeze(1)


class AdaptiveLogSoftmaxWithLoss(Module):
    """A softmax in two steps, over classes that are numbered from the commonest.

    `cutoffs` divides them into a shortlist and clusters. The head chooses a class of the shortlist
    or a cluster, and each cluster has a classifier of its own, `div_value` times narrower than the
    last. A call gives each target's log-probability as `output`, and minus their mean as `loss`.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        ends = [*cutoffs, n_classes]
        rises = all(low < high == int(high) for low, high in pairwise([0, *ends]))
        if len(ends) == 1 or not rises:
            raise ValueError(
                f"cutoffs must be one or more rising integers from 1 to {n_classes - 1}, "
                f"not {ends[:-1]}"
            )
        self.in_features = in_features
        self.n_classes = n_classes
        self.cutoffs = ends
        self.div_value = div_value
        self.head_bias = head_bias
        self.shortlist_size = ends[0]
        self.n_clusters = len(ends) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for depth, (low, high) in enumerate(pairwise(ends), 1):
            width = int(in_features // div_value**depth)
            narrow = Linear(in_features, width, False, device, dtype)
            self.tail.append(Sequential(narrow, Linear(width, high - low, False, device, dtype)))

    def reset_parameters(self) -> None:
        """Draws all the weights afresh."""
        self.head.reset_parameters()
        for cluster in self.tail.children():
            for layer in cluster.children():
                layer.reset_parameters()

    def _clusters(self) -> Iterator[tuple[int, Module, int, int]]:
        """Each cluster's place in the head, its classifier, and its range of classes."""
        for index, (low, high) in enumerate(pairwise(self.cutoffs)):
            yield self.shortlist_size + index, self.tail[index], low, high

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        if target_.dim() > 1 or input_.dim() == 0 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                "expected [features] and one target, or a batch of each, but got shapes "
                f"{list(input_.shape)} and {list(target_.shape)}"
            )
        input, target = input_.reshape(target_.numel(), input_.size(-1)), target_.reshape(-1).long()
        if ((target < 0) | (target >= self.n_classes)).any():
            raise RuntimeError(
                f"targets must be in [0, {self.n_classes - 1}], but they range from "
                f"{target.min().item()} to {target.max().item()}"
            )
        head_choices, within = target.clone(), input.new_zeros(len(target))
        for place, classifier, low, high in self._clusters():
            rows = ((target >= low) & (target < high)).argwhere().squeeze(1)
            if len(rows) > 0:
                head_choices[rows] = place
                chances = _log_chance_of(classifier(input[rows]), target[rows] - low)
                within = within.index_copy(0, rows, chances.to(within.dtype))
        output = within + _log_chance_of(self.head(input), head_choices)
        return _ASMoutput(output if target_.dim() else output.squeeze(0), (-output).mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probability of every class, as [batch, n_classes]."""
        head = self.head(input).log_softmax(1)
        clusters = [
            classifier(input).log_softmax(1) + head[:, place, None]
            for place, classifier, _, _ in self._clusters()
        ]
        return cat([head[:, : self.shortlist_size], *clusters], 1)

    def predict(self, input: Tensor) -> Tensor:
        """Each sample's likeliest class. Only those whose head prefers a cluster look further."""
        best: Tensor = self.head(input).argmax(1)
        is_open = best >= self.shortlist_size
        if is_open.any():
            best[is_open] = self.log_prob(input[is_open]).argmax(1)
        return best
