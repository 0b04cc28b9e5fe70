"""Real libraries, unmodified, run once under PyTorch and once under glasstorch."""
