"""`python -m glasstorch` is the `glasstorch` command."""

from glasstorch.cli import main

if __name__ == "__main__":
    main()
