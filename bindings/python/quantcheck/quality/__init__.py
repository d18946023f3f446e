"""What quantizing costs a causal language model, end to end. It is the command `quantcheck quality`.

It needs PyTorch and Transformers, which the package's extra `quality` installs. docs/quality.md is its manual.
"""

from ._command import main

__all__ = ["main"]
