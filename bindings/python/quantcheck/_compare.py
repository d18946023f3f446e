"""The functions on tensors that the caller already has."""

import warnings
from collections.abc import Mapping
from ctypes import c_void_p
from typing import Any

from . import _native
from ._cases import case_id
from ._devices import NumPy, all_to_host, device_named, device_of
from ._results import Inconclusive, Mismatch, Result, result_of
from ._tensors import Operand, Tensor, as_c_arrays

Arrays = Mapping[str, Any]


def _fetch(handle: c_void_p, outputs: bool, device: NumPy) -> dict[str, Any]:
    operands = map(Operand.of, _native.operands_of(handle))
    return {item.name: device.from_host(item.on_host()) for item in operands if item.is_output == outputs}


def make_inputs(case: Any = None, *, device: Any = None, **keys: Any) -> dict[str, Any]:
    """Returns the inputs that a sweep gives to this case, which needs a shape. `device` is as in `run`."""
    with _native.open_case(case_id(case, keys)) as handle:
        _native.call("qc_make_inputs", handle)
        return _fetch(handle, False, device_named(device))


def reference(case: Any = None, inputs: Arrays | None = None, **keys: Any) -> dict[str, Any]:
    """Computes the right outputs.

    Args:
        case: An id, a recipe's name, a formula or a dict of keys. It may be left out if `keys` say enough.
        inputs: Arrays by their names. They give the case its shape and types, and are never written.
        keys: More keys of the case, and `definitions` as for `cases`.

    Returns:
        The outputs by their names, in the framework and on the device of the first input.

    Raises:
        TypeError: An argument is no array, or has a type that no case takes.
        ValueError: The case is not valid, or a name, shape or type does not suit it.
    """
    if inputs is None and isinstance(case, Mapping):
        case, inputs = None, case
    tensors = all_to_host("in", inputs)
    device = next(filter(None, map(device_of, (inputs or {}).values())), NumPy())
    with _native.open_case(case_id(case, keys, tensors), as_c_arrays(tensors)) as handle:
        _native.call("qc_make_outputs", handle)
        return _fetch(handle, True, device)


def _gather(case: Any, inputs: Any, outputs: Any, keys: Arrays) -> tuple[str, dict[str, Tensor]]:
    if outputs is None and isinstance(case, Mapping):
        case, inputs, outputs = None, case, inputs
    tensors = all_to_host("in", inputs) | all_to_host("out", outputs)
    return case_id(case, keys, tensors), tensors


def explain(case: Any = None, inputs: Arrays | None = None, outputs: Arrays | None = None, **keys: Any) -> Result:
    """Judges outputs, and if they are wrong, looks for the cause. The arguments and errors are `reference`'s."""
    id, tensors = _gather(case, inputs, outputs, keys)
    with _native.open_case(id, as_c_arrays(tensors)) as handle:
        return result_of("qc_explain", handle)


def assert_matches(
    case: Any = None, inputs: Arrays | None = None, outputs: Arrays | None = None, **keys: Any
) -> Result:
    """As `explain`, but it returns only a pass. It warns of an output that was not given.

    Raises:
        Mismatch: The outputs are wrong. This is an AssertionError, and its message explains them.
        Inconclusive: The suite cannot tell. This is a Mismatch, and its message says what would settle it.
    """
    __tracebackhide__ = True
    result = explain(case, inputs, outputs, **keys)
    if not result:
        raise (Mismatch if result.failed else Inconclusive)(str(result), [result])
    if result.not_compared:
        warnings.warn(f"not given, and so not compared: {', '.join(result.not_compared)}", stacklevel=2)
    return result


def identify(case: Any = None, inputs: Arrays | None = None, outputs: Arrays | None = None, **keys: Any) -> Result:
    """Looks for arithmetic that gives every bit of the outputs.

    The case may leave out the recipe, or a GEMM's accumulator. The result's `identified` is then a formula or a
    case id, which the other functions take as a case. It is empty if nothing fits. The errors are `reference`'s.
    """
    id, tensors = _gather(case, inputs, outputs, keys)
    return result_of("qc_identify", _native.c_string(id), as_c_arrays(tensors), len(tensors), None)
