"""Not PyTorch: importing this module puts glasstorch in its place.

`glasstorch link` installs a copy, and `glasstorch run` puts this folder on PYTHONPATH.
"""

import importlib.util
import os
import sys

if importlib.util.find_spec("glasstorch"):
    from glasstorch.compat import alias

    del sys.modules["torch"]
    alias.take_over()
elif os.path.basename(folder := os.path.dirname(__file__)) == "stand_in":
    # Another environment's Python, which inherited PYTHONPATH. It keeps whatever torch it has.
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    del sys.modules["torch"]
else:
    raise ModuleNotFoundError(
        "torch is linked to glasstorch, which is no longer installed. "
        "Install it again, or remove the link with `pip uninstall torch`",
        name="glasstorch",
    )

importlib.import_module("torch")
