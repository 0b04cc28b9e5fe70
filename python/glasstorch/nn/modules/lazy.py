"""What lets a layer learn its sizes from its first input, or from a state dict."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from glasstorch.nn.modules.module import Module
from glasstorch.nn.parameter import is_lazy

__all__ = ["LazyModuleMixin"]

if TYPE_CHECKING:
    _Base = Module
else:
    _Base = object


class LazyModuleMixin(_Base):
    """Put this before a module's other bases, and define `initialize_parameters`.

    That is called just before the first forward, after which the module turns into
    `cls_to_become`, if there is one.
    """

    cls_to_become: ClassVar[type[Any] | None] = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(
            self._infer_parameters, with_kwargs=True
        )

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Given the arguments of `forward`, call `materialize` on each uninitialized member."""
        raise NotImplementedError(f"{type(self).__name__} does not define initialize_parameters")

    def _lazy_members(self) -> dict[str, Any]:
        members = {**self._parameters, **self._buffers}
        return {name: member for name, member in members.items() if is_lazy(member)}

    def has_uninitialized_params(self) -> bool:
        """Whether any of this module's own parameters and buffers has no shape yet."""
        return bool(self._lazy_members())

    def _lazy_load_hook(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        for name, member in self._lazy_members().items():
            saved = state_dict.get(prefix + name)
            if saved is not None and not is_lazy(saved):
                member.materialize(saved.shape)

    def _infer_parameters(self, module: LazyModuleMixin, args: Any, kwargs: Any = None) -> None:
        module.initialize_parameters(*args, **(kwargs or {}))
        if left := list(module._lazy_members()):
            raise RuntimeError(f"{module._get_name()} has not been fully initialized: see {left}")
        for name in ("_load_hook", "_initialize_hook"):
            vars(module).pop(name).remove()
        if module.cls_to_become is not None:
            module.__class__ = module.cls_to_become
