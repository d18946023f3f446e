"""Calls a user's function on a case's operands."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy

from . import _native
from ._cases import Case
from ._devices import all_to_host
from ._memory import Memory
from ._tensors import Operand, as_c_arrays

Kernel = Callable[..., Any]


def name_of(kernel: Kernel) -> str:
    while isinstance(kernel, functools.partial):
        kernel = kernel.func
    return str(getattr(kernel, "__name__", type(kernel).__name__))


def parameters_of(kernel: Kernel) -> Mapping[str, inspect.Parameter]:
    if not callable(kernel):
        raise TypeError(f"a kernel is a function, not a {type(kernel).__name__}")
    try:
        return inspect.signature(kernel).parameters
    except ValueError:
        return {}


def call_kernel(kernel: Kernel, case: Case, operands: Sequence[Operand], memory: Memory) -> None:
    """Leaves the kernel's outputs in the operands' memory."""
    parameters = parameters_of(kernel)
    outputs = {item.name: item for item in operands if item.is_output}
    arguments = {item.name: memory.view(item) for item in operands if not item.is_output}
    if "case" in parameters:
        arguments["case"] = case
    if "out" in parameters:
        arguments["out"] = {name: memory.view(item) for name, item in outputs.items()}
    handed = dict(arguments.get("out", {}))
    returned = kernel(**arguments)
    memory.device.synchronize()
    if handed:
        # Triton's launch returns the compiled kernel, and many functions return their `out`.
        given = {**arguments["out"], **(returned if isinstance(returned, Mapping) else {})}
        returned = {name: value for name, value in given.items() if value is not handed.get(name)}
    elif len(outputs) == 1 and hasattr(returned, "shape"):
        returned = {next(iter(outputs)): returned}
    elif not isinstance(returned, Mapping):
        raise TypeError(
            f"the kernel returned a {type(returned).__name__}; it must return a dict with {', '.join(outputs)}, "
            "or take a parameter `out` and write into its arrays"
        )
    tensors = all_to_host("out", returned) if returned else {}
    names = [name.removeprefix("out.") for name in tensors]
    if names - outputs.keys() or (not handed and outputs.keys() - names):
        raise ValueError(f"the kernel returned {names}, and the case's outputs are {list(outputs)}")
    for name, array in zip(names, as_c_arrays(tensors), strict=True):
        data = numpy.empty(outputs[name].rows * outputs[name].row_bytes, numpy.uint8)
        with _native.open_case(case.id) as handle:
            _native.call("qc_read_array", handle, array, data.ctypes.data)
        memory.store(outputs[name], data)
