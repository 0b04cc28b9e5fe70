"""Scores glasstorch by the test tables of the installed PyTorch: op_db, module_db and optim_db.

`python -m conformance --help` says how to run a part of it.
"""
