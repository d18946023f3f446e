"""Verifies low-precision arithmetic bit for bit. It is a thin layer over the C engine; see docs/python.md.

A case is an id such as "quantize:recipe=mx,element=e2m1", a recipe's name, a formula from "block=" on, or keyword
arguments. Tensors are named as in vector files, without "in." and "out.".
"""

from ._cases import Case, cases
from ._compare import assert_matches, explain, identify, make_inputs, reference
from ._decorator import sweep
from ._results import Explanation, Inconclusive, Mismatch, Result, Unsupported, WrongElement, WrongOutput
from ._vector_files import load
from ._verify import probe, run, verify

__all__ = [
    "Case",
    "Explanation",
    "Inconclusive",
    "Mismatch",
    "Result",
    "Unsupported",
    "WrongElement",
    "WrongOutput",
    "assert_matches",
    "cases",
    "explain",
    "identify",
    "load",
    "make_inputs",
    "probe",
    "reference",
    "run",
    "sweep",
    "verify",
]
