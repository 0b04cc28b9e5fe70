"""What lets programs written for PyTorch run unchanged.

alias.py makes `torch` mean glasstorch in a process, and link.py in an environment. missing.py lists
the placeholders, answers.py the names too small for a file, and finder.py serves both.
"""
