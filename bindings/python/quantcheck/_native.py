"""Finds the engine and the program, and calls the engine. ctypes releases the GIL for each call."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from . import _structs as c

_ARRAYS, _OPTIONS, _RESULT = POINTER(c.qc_array), POINTER(c.qc_options), POINTER(POINTER(c.qc_result))

# These return a status, and take a qc_error after the arguments here.
_FALLIBLE: dict[str, list[Any]] = {
    "qc_case_open": [c_char_p, _ARRAYS, c_size_t, _OPTIONS, POINTER(c_void_p)],
    "qc_read_array": [c_void_p, _ARRAYS, c_void_p],
    "qc_make_inputs": [c_void_p],
    "qc_make_outputs": [c_void_p],
    "qc_explain": [c_void_p, _RESULT],
    "qc_identify": [c_char_p, _ARRAYS, c_size_t, _OPTIONS, _RESULT],
    "qc_sweep": [c_char_p, _OPTIONS, POINTER(c.qc_lines)],
    "qc_spell_out": [c_char_p, _OPTIONS, POINTER(c.qc_lines)],
    "qc_tester_open": [POINTER(c.qc_backend), c_int, c.ARRAY_FUNCTION, c_void_p, POINTER(c_void_p)],
    "qc_try": [c_void_p, c_char_p, _OPTIONS, _RESULT],
    "qc_probe": [c_void_p, c_char_p, _OPTIONS, _RESULT],
}
_INFALLIBLE: dict[str, tuple[Any, list[Any]]] = {
    "qc_case_close": (None, [c_void_p]),
    "qc_case_id": (c_char_p, [c_void_p]),
    "qc_case_array": (_ARRAYS, [c_void_p, c_size_t]),
    "qc_result_free": (None, [POINTER(c.qc_result)]),
    "qc_lines_free": (None, [POINTER(c.qc_lines)]),
    "qc_tester_close": (None, [c_void_p]),
    "qc_verdict_name": (c_char_p, [c_int]),
    "qc_judged_name": (c_char_p, [c_int]),
}
_OMP_PAUSE_SOFT = 1


def _prefix() -> Path:
    return Path(os.environ.get("QUANTCHECK_PREFIX") or Path(__file__).with_name("native"))


def program() -> str:
    path = _prefix() / "bin/quantcheck"
    if not path.exists():
        note = _prefix() / "no-program.txt"
        reason = note.read_text() if note.exists() else f"{path} is missing"
        raise FileNotFoundError(f"this package lacks the command `quantcheck`, since {reason}")
    return str(path)


@functools.cache
def engine() -> ctypes.CDLL:
    # A process gets one libgomp. The system's may be newer than the wheel's, and other packages may need that.
    with contextlib.suppress(OSError):
        ctypes.CDLL("libgomp.so.1")
    library = ctypes.CDLL(str(_prefix() / "lib/libquantcheck-engine.so.0"))
    fallible = {name: (c_int, [*arguments, POINTER(c.qc_error)]) for name, arguments in _FALLIBLE.items()}
    for name, (returned, arguments) in (fallible | _INFALLIBLE).items():
        function = getattr(library, name)
        function.restype, function.argtypes = returned, arguments
    # A forked child would wait for ever for libgomp's threads, which it does not inherit.
    if hasattr(library, "GOMP_parallel") and not hasattr(library, "__kmpc_fork_call"):
        os.register_at_fork(before=lambda: library.omp_pause_resource_all(_OMP_PAUSE_SOFT))
    return library


def call(name: str, *arguments: Any) -> None:
    error = c.qc_error()
    status = getattr(engine(), name)(*arguments, byref(error))
    if status != c.OK:
        raise (MemoryError if status == c.FAILED else ValueError)(text(error.message))


def text(chars: bytes | None) -> str:
    return (chars or b"").decode(errors="replace")


def lines(held: c.qc_lines) -> tuple[str, ...]:
    return tuple(text(held.items[i]) for i in range(held.count))


def c_string(words: str) -> bytes:
    if "\0" in words:
        raise ValueError(f"{words[:100]!r} holds a NUL")
    return words.encode()


def whole_number(name: str, value: int, bits: int) -> int:
    """ctypes would cut a number that is too large without a word."""
    if not isinstance(value, int) or not 0 <= value < 1 << bits:
        raise ValueError(f"{name} must be an integer from 0 to 2^{bits} - 1, not {value!r}")
    return value


def options(seed: int = 0, **fields: Any) -> c.qc_options:
    return c.qc_options(size=ctypes.sizeof(c.qc_options), seed=whole_number("seed", seed, 64), **fields)


@contextlib.contextmanager
def open_case(case: str, arrays: "ctypes.Array[c.qc_array] | None" = None) -> Iterator[c_void_p]:
    handle = c_void_p()
    try:
        call("qc_case_open", c_string(case), arrays, len(arrays or ()), None, byref(handle))
        yield handle
    finally:
        engine().qc_case_close(handle)


def operands_of(handle: c_void_p) -> list[c.qc_array]:
    """They last until the case is changed or closed."""
    found: list[c.qc_array] = []
    while array := engine().qc_case_array(handle, len(found)):
        found.append(array.contents)
    return found
