"""Recurrent cells: single steps, for models that write their own loop over time."""

from __future__ import annotations

import glasstorch
from glasstorch import Tensor
from glasstorch.nn import init
from glasstorch.nn.common_types import Device, DType
from glasstorch.nn.modules.module import Module
from glasstorch.nn.modules.utils import empty_parameter

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "RNNCellBase"]


def reset_recurrent_parameters(module: Module, hidden_size: int) -> None:
    """Draw every parameter uniformly within 1 / sqrt(hidden_size)."""
    bound = hidden_size**-0.5 if hidden_size > 0 else 0.0
    for parameter in module.parameters():
        init.uniform_(parameter, -bound, bound)


class RNNCellBase(Module):
    """The weights of a cell with `num_chunks` gates, stacked along their first dimension."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__()
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.bias = bias
        rows = num_chunks * hidden_size
        self.weight_ih = empty_parameter((rows, input_size), device, dtype)
        self.weight_hh = empty_parameter((rows, hidden_size), device, dtype)
        for name in ("bias_ih", "bias_hh"):
            self.register_parameter(name, empty_parameter((rows,), device, dtype) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new starting values."""
        reset_recurrent_parameters(self, self.hidden_size)

    def _as_batch(self, input: Tensor, *state: Tensor | None) -> list[Tensor]:
        """The input and each part of the state with a batch dimension. None becomes zeros."""
        for tensor in (input, *state):
            if tensor is not None and tensor.dim() not in (1, 2):
                what = "input" if tensor is input else "hidden state"
                raise ValueError(
                    f"{type(self).__name__}: Expected the {what} to be 1D or 2D, "
                    f"got {tensor.dim()}D instead"
                )
        is_batched = input.dim() == 2
        batch = [input if is_batched else input.unsqueeze(0)]
        for part in state:
            if part is None:
                batch.append(input.new_zeros(batch[0].size(0), self.hidden_size))
            else:
                batch.append(part if is_batched else part.unsqueeze(0))
        return batch

    def extra_repr(self) -> str:
        defaults = {"bias": True, "nonlinearity": "tanh"}
        changed = [
            f"{name}={vars(self)[name]}"
            for name, default in defaults.items()
            if vars(self).get(name, default) != default
        ]
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *changed])


class RNNCell(RNNCellBase):
    """One step of `RNN`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ("tanh", "relu"):
            raise RuntimeError(f"RNNCell: Unknown nonlinearity: {self.nonlinearity}")
        step = glasstorch.rnn_tanh_cell if self.nonlinearity == "tanh" else glasstorch.rnn_relu_cell
        rows, hidden = self._as_batch(input, hx)
        hidden = step(rows, hidden, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        return hidden if rows is input else hidden.squeeze(0)


class LSTMCell(RNNCellBase):
    """One step of `LSTM`. Its state is the pair (hidden, cell)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 4, device, dtype)

    def forward(
        self, input: Tensor, hx: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, Tensor]:
        rows, *state = self._as_batch(input, *((None, None) if hx is None else hx))
        hidden, cell = glasstorch.lstm_cell(
            rows, state, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        )
        return (hidden, cell) if rows is input else (hidden.squeeze(0), cell.squeeze(0))


class GRUCell(RNNCellBase):
    """One step of `GRU`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 3, device, dtype)

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        rows, hidden = self._as_batch(input, hx)
        hidden = glasstorch.gru_cell(
            rows, hidden, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh
        )
        return hidden if rows is input else hidden.squeeze(0)
