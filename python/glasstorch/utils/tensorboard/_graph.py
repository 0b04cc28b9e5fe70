"""Runs a model once, and describes the ops that it calls as a graph that TensorBoard can draw."""

import contextlib
from typing import Any

import glasstorch
from glasstorch._tensor import Tensor
from glasstorch.nn import Module
from glasstorch.overrides import TorchFunctionMode
from glasstorch.utils._pytree import tree_leaves
from glasstorch.utils.tensorboard._library import graphs


def _tensors_in(value: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


class _Recorder(TorchFunctionMode):
    """A node's name is its path through the modules, which TensorBoard draws as nested boxes."""

    def __init__(self) -> None:
        super().__init__()
        self.graph = graphs.GraphDef(versions={"producer": 22})
        self.scopes: list[str] = []
        # The node that made each tensor. The tensor is kept, so that its id is not used again.
        self.makers: dict[int, tuple[str, Tensor]] = {}

    def add(self, name: str, op: str, inputs: Any, outputs: Any) -> None:
        sources = [self.makers[id(x)][0] for x in _tensors_in(inputs) if id(x) in self.makers]
        node = self.graph.node.add(name=name, op=op, input=sources)
        for tensor in _tensors_in(outputs):
            node.attr["_output_shapes"].list.shape.add(dim=[{"size": n} for n in tensor.shape])
            self.makers[id(tensor)] = name, tensor

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if _tensors_in(result):
            op = getattr(func, "__name__", "op").strip("_")
            name = "/".join([*self.scopes[-1:], f"{op}_{len(self.graph.node)}"])
            self.add(name, op, (args, kwargs), result)
        return result


def graph_of(model: Module, example: Any) -> Any:
    """The GraphDef of `model(*example)` in evaluation mode. The model is left as it was."""
    arguments = tuple(example) if isinstance(example, tuple | list) else (example,)
    recorder = _Recorder()
    for number, tensor in enumerate(_tensors_in(arguments)):
        recorder.add(f"input/{number}", "input", (), tensor)
    with contextlib.ExitStack() as undo:
        for path, module in model.named_modules():
            scope = "/".join([type(model).__name__, *filter(None, path.split("."))])
            for name, tensor in (*module._parameters.items(), *module._buffers.items()):
                if tensor is not None:
                    recorder.add(f"{scope}/{name}", "weight", (), tensor)

            def leave(*_: Any) -> None:
                recorder.scopes.pop()

            undo.enter_context(
                module.register_forward_pre_hook(lambda *_, s=scope: recorder.scopes.append(s))
            )
            undo.enter_context(module.register_forward_hook(leave))
            undo.callback(setattr, module, "training", module.training)
            module.training = False
        with glasstorch.no_grad(), recorder:
            result = model(*arguments)
    for number, tensor in enumerate(_tensors_in(result)):
        recorder.add(f"output/{number}", "output", tensor, ())
    return recorder.graph
