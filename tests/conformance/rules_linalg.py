"""What is unique of each factorisation. See `UNIQUE_PART` in rules.py."""

UNIQUE_PART = {}
