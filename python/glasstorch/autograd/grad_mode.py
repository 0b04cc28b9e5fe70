"""Contexts, and decorators, that switch the recording of the graph on and off for one thread."""

import functools
from collections.abc import Callable, Generator
from typing import Any, Self, TypeVar, cast

from glasstorch import _C

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _resume_inside(context: "_Mode", generator: Generator[Any, Any, Any]) -> Any:
    """Runs a generator with the mode in force only while its own code runs."""
    resume: Callable[[Any], Any] = generator.send
    message: Any = None
    while True:
        try:
            with context.clone():
                item = resume(message)
        except StopIteration as stop:
            return stop.value
        try:
            resume, message = generator.send, (yield item)
        except BaseException as error:  # GeneratorExit too, which closes the inner generator
            resume, message = generator.throw, error


class _Mode:
    """A context that can also decorate a function or a generator."""

    def __enter__(self) -> None:
        raise NotImplementedError

    def __exit__(self, *exception: object) -> None:
        raise NotImplementedError

    def clone(self) -> Self:
        """A fresh context like this one, so that a decorated function may call itself."""
        return type(self)()

    def __call__(self, func: _Function) -> _Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self.clone():
                return func(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Any:
            return (yield from _resume_inside(self, func(*args, **kwargs)))

        import inspect  # slow to import, and needed only here

        wrapper = generate if inspect.isgeneratorfunction(func) else call
        return cast(_Function, functools.wraps(func)(wrapper))


class _FixedGradMode(_Mode):
    _enabled: bool

    def __new__(cls, orig_func: Any = None) -> Self:
        context = super().__new__(cls)
        if orig_func is None:
            return context
        return cast(Self, context(orig_func))  # `@no_grad`, without a call

    def __enter__(self) -> None:
        self.prev = _C._set_grad_enabled(self._enabled)

    def __exit__(self, *exception: object) -> None:
        _C._set_grad_enabled(self.prev)


class no_grad(_FixedGradMode):
    """Records no graph, so results do not require grad and nothing is kept for backward."""

    _enabled = False


class enable_grad(_FixedGradMode):
    """Records the graph, even inside `no_grad`."""

    _enabled = True


class set_grad_enabled(_Mode):
    """Switches recording on or off at once. As a context, it switches back at the end."""

    def __init__(self, mode: bool) -> None:
        self.mode = mode
        self.prev = _C._set_grad_enabled(mode)

    def __enter__(self) -> None:
        _C._set_grad_enabled(self.mode)

    def __exit__(self, *exception: object) -> None:
        _C._set_grad_enabled(self.prev)

    def clone(self) -> Self:
        """A fresh context like this one."""
        return type(self)(self.mode)

    def __call__(self, func: _Function) -> _Function:
        self.__exit__()  # making a decorator must not change the mode
        return super().__call__(func)


class inference_mode(_Mode):
    """Like `no_grad`, and the tensors made inside can never be saved for a backward pass."""

    def __new__(cls, mode: Any = True) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)

    def __init__(self, mode: bool = True) -> None:
        self.mode = mode

    def __enter__(self) -> None:
        self.prev = _C._set_inference_mode(self.mode), _C._set_grad_enabled(not self.mode)

    def __exit__(self, *exception: object) -> None:
        _C._set_inference_mode(self.prev[0])
        _C._set_grad_enabled(self.prev[1])

    def clone(self) -> Self:
        """A fresh context like this one."""
        return type(self)(self.mode)
