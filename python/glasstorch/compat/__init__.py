"""What lets programs written for PyTorch run unchanged.

alias.py makes `torch` mean glasstorch. missing.py lists the placeholders, answers.py the names too
small for a file, and finder.py serves both.
"""
