"""Plain PyTorch and transformers code, which the tests run in each framework through workers.py."""
