"""Lends an optimizer to other parameters for a while."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from glasstorch._C import Tensor
from glasstorch.optim.optimizer import Optimizer, StateDict


@contextlib.contextmanager
def swap_in_optimizer_params_and_state(
    optimizer: Optimizer, swapin_parameters: dict[str, Tensor], swapin_optim_state: StateDict
) -> Iterator[None]:
    """Within it, the optimizer works on the given parameters, with the given state dict.

    The parameters are in the order of the optimizer's own. Steps change the given tensors in place,
    and nothing else outlasts the context.
    """
    if not optimizer.state and swapin_optim_state["state"]:
        raise RuntimeError("the optimizer has no state yet; take a step with it first")
    saved_groups = swapin_optim_state["param_groups"]
    sizes = [len(group["params"]) for group in optimizer.param_groups]
    given = [len(group["params"]) for group in saved_groups]
    if given != sizes or len(swapin_parameters) != sum(sizes):
        raise RuntimeError(
            f"the optimizer has groups of sizes {sizes}, but was given groups of sizes {given} and "
            f"{len(swapin_parameters)} parameters"
        )
    numbers = [number for group in saved_groups for number in group["params"]]
    parameters = dict(zip(numbers, swapin_parameters.values(), strict=True))
    state: defaultdict[Any, Any] = defaultdict(dict)
    state.update({parameters[key]: dict(kept) for key, kept in swapin_optim_state["state"].items()})
    own = optimizer.state, optimizer.param_groups
    optimizer.state = state
    optimizer.param_groups = [
        group | {"params": [parameters[number] for number in group["params"]]}
        for group in saved_groups
    ]
    try:
        yield
    finally:
        optimizer.state, optimizer.param_groups = own
