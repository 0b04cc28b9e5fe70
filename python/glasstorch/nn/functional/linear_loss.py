"""A linear layer and its cross-entropy together, so that the logits need not all exist at once."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from glasstorch import _C, _types, autograd
from glasstorch._C import Tensor
from glasstorch.autograd.function import once_differentiable
from glasstorch.nn._reduction import get_enum

if TYPE_CHECKING:
    from glasstorch.nn.modules.linear_cross_entropy_options import LinearCrossEntropyOptions

# A chunk of this many logits, or rows, keeps the matrix products near their full speed.
_LOGITS_PER_CHUNK = 1 << 22
_LEAST_ROWS = 256


@dataclass
class _Chunks:
    """The loss of a batch against classes, taken some rows at a time."""

    target: Tensor
    class_weight: Tensor | None
    reduction: str
    ignore_index: int
    label_smoothing: float
    options: LinearCrossEntropyOptions

    def shares(self, dtype: Any) -> Tensor:
        """How much each row's loss counts in the sum or the mean."""
        ones = _C.ones_like(self.target, dtype=dtype)
        if self.reduction != "mean":
            return ones
        counted = self.target[self.target != self.ignore_index].long()
        weights = self.class_weight
        return ones / (len(counted) if weights is None else weights.to(dtype)[counted].sum())

    def sum_dtype(self, input: Tensor) -> Any:
        return self.options.acc_dtype or _C.promote_types(input.dtype, _types.float32)

    def rows_per_chunk(self, rows: int, classes: int, features: int) -> int:
        if self.options.batch_chunk_size is not None:
            return self.options.batch_chunk_size
        if self.options.chunking_method is None or classes == 0:
            return max(rows, 1)
        if self.options.chunking_method == "auto":
            return max(_LOGITS_PER_CHUNK // classes, _LEAST_ROWS)
        parts = int(self.options.chunking_method.partition(":")[2] or 1)
        return max(rows * features // (classes * parts), 1)

    def run(
        self, operands: tuple[Any, ...], wanted: tuple[bool, ...], row_grads: Tensor
    ) -> tuple[Tensor, list[Any]]:
        """Each row's loss, and the `wanted` gradients of the input, the matrix and the bias."""
        wide = self.sum_dtype(operands[0])
        dtype = operands[0].dtype if self.options.acc_policy == "compact" else wide
        converted: list[Any] = [each if each is None else each.to(dtype) for each in operands]
        input, matrix, bias = converted
        class_weight = None if self.class_weight is None else self.class_weight.to(wide)
        grads: list[Any] = [
            _C.zeros_like(each) if is_wanted else None
            for each, is_wanted in zip(converted, wanted, strict=True)
        ]
        losses = input.new_empty(len(input), dtype=wide)
        step = self.rows_per_chunk(len(input), *matrix.shape)
        for start in range(0, len(input), step):
            rows = slice(start, start + step)
            logits = _C.linear(input[rows], matrix, bias).to(wide).requires_grad_(any(wanted))
            with autograd.enable_grad():
                terms = _C.cross_entropy(
                    logits,
                    self.target[rows],
                    class_weight,
                    "none",
                    self.ignore_index,
                    self.label_smoothing,
                )
            losses[rows] = terms
            if not any(wanted):
                continue
            slopes = autograd.grad(terms, logits, row_grads[rows].to(wide))[0].to(dtype)
            if wanted[0]:
                grads[0][rows] = slopes @ matrix
            if wanted[1]:
                grads[1].addmm_(slopes.t(), input[rows])
            if wanted[2]:
                grads[2] += slopes.sum(0)
        return losses, grads


class _ChunkedLoss(autograd.Function):
    """One pass gives a reduced loss its gradients, but for a factor. Any other needs a second."""

    @staticmethod
    def forward(ctx: Any, chunks: _Chunks, records: bool, *operands: Any) -> Tensor:
        ctx.chunks = chunks
        is_reduced = chunks.reduction != "none"
        wanted = tuple(records and is_reduced and each for each in ctx.needs_input_grad[2:])
        shares = chunks.shares(chunks.sum_dtype(operands[0]))
        losses, grads = chunks.run(operands, wanted, shares)
        ctx.save_for_backward(*(grads if is_reduced else operands))
        if is_reduced:
            is_undefined = chunks.reduction == "mean" and len(losses) == 0
            losses = losses.mean() if is_undefined else (losses * shares).sum()
        return losses.to(operands[0].dtype)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        if ctx.chunks.reduction == "none":
            return None, None, *ctx.chunks.run(ctx.saved_tensors, ctx.needs_input_grad[2:], grad)[1]
        return None, None, *(each if each is None else each * grad for each in ctx.saved_tensors)


def _check_shapes(input: Tensor, matrix: Tensor, bias: Tensor | None) -> None:
    if input.dim() not in (1, 2):
        raise RuntimeError(
            f"input must be [features] or [batch, features], not {list(input.shape)}"
        )
    if matrix.dim() < 2 or matrix.size(-1) != input.size(-1):
        raise RuntimeError(
            f"linear_weight must be [classes, ..., {input.size(-1)}], not {list(matrix.shape)}"
        )
    if matrix.dim() > 2 and input.dim() == 1:
        raise RuntimeError(f"a linear_weight of shape {list(matrix.shape)} needs a batch of inputs")
    if bias is not None and bias.shape != matrix.shape[:-1]:
        raise RuntimeError(
            f"linear_bias must have shape {list(matrix.shape[:-1])}, not {list(bias.shape)}"
        )


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: LinearCrossEntropyOptions | None = None,
) -> Tensor:
    """The `cross_entropy` of `linear(input, linear_weight, linear_bias)`.

    `linear_weight` is [classes, ..., features]. With `options`, a batch against classes is taken in
    chunks, which saves the memory of the logits and gives first derivatives only.
    """
    _check_shapes(input, linear_weight, linear_bias)
    get_enum(reduction)
    outputs = linear_weight.shape[:-1]
    has_probabilities = target.shape == (*input.shape[:-1], *outputs)
    if has_probabilities and ignore_index is not None:
        raise RuntimeError("ignore_index cannot be used with a target of probabilities")
    ignored = -100 if ignore_index is None else ignore_index
    if options is not None and (has_probabilities or len(outputs) > 1):
        warnings.warn("options is ignored: chunks need one target class per sample", stacklevel=2)
    elif options is not None and input.dim() == 2 and target.shape == input.shape[:1]:
        chunks = _Chunks(target, weight, reduction, ignored, label_smoothing, options)
        operands = input, linear_weight, linear_bias
        loss: Tensor = _ChunkedLoss.apply(chunks, _C.is_grad_enabled(), *operands)
        return loss
    matrix = linear_weight.reshape(math.prod(outputs), input.size(-1))
    logits = _C.linear(input, matrix, None if linear_bias is None else linear_bias.reshape(-1))
    logits = logits.view(*input.shape[:-1], *outputs)
    return _C.cross_entropy(logits, target, weight, reduction, ignored, label_smoothing)
