"""Makes multiprocessing send every tensor by moving it into shared memory."""

import functools
import pickle
from multiprocessing.reduction import ForkingPickler
from typing import Any

from glasstorch import Tensor, UntypedStorage, _shared_memory

reduce_storage = functools.partial(_shared_memory.reduce_storage, smallest=1)


def reduce_tensor(tensor: Tensor) -> Any:
    """A function, and the arguments with which it gives this tensor in another process."""
    if tensor.requires_grad and not tensor.is_leaf:
        raise RuntimeError(
            "cannot send a non-leaf tensor which requires_grad, since its graph stays in this "
            "process; detach() it first"
        )
    recipe = tensor.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    return recipe if any(recipe[2:]) else recipe[:2]


def init_reductions() -> None:
    """Register the two functions above with multiprocessing's pickler."""
    ForkingPickler.register(UntypedStorage, reduce_storage)
    ForkingPickler.register(Tensor, reduce_tensor)
