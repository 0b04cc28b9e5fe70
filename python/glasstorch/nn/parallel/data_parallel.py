"""DataParallel, which splits a batch among accelerators. With none, it runs the module whole."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glasstorch.nn.common_types import Device
from glasstorch.nn.modules.module import Module


class DataParallel(Module):
    """Wraps `module` under the name "module". There is no accelerator, so it runs as it is."""

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Device] | None = None,
        output_device: Device = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        self.module = module
        self.device_ids: list[int] = []

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*inputs, **kwargs)


def data_parallel(
    module: Module,
    inputs: Any,
    device_ids: Sequence[Device] | None = None,
    output_device: Device = None,
    dim: int = 0,
    module_kwargs: dict[str, Any] | None = None,
) -> Any:
    """Call `module` once as `DataParallel` would."""
    if not isinstance(inputs, tuple):
        inputs = () if inputs is None else (inputs,)
    return DataParallel(module, device_ids, output_device, dim)(*inputs, **(module_kwargs or {}))
