"""A case's operands as PyTorch tensors on the GPU, and our own kernel on them."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import POINTER, Structure, byref, c_char_p, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

import torch
from quantcheck import _native, _structs
from quantcheck._tensors import TYPES, Operand
from torch import Tensor

Operands = dict[str, Tensor]  # by names such as "in.a"
Launch = Callable[[], Any]


class CTensor(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("type", c_char_p),
        ("data", c_void_p),
        *((name, c_int64) for name in ("rows", "cols", "stride")),
        ("reserved", c_uint64 * 4),
    )


class COperand(Structure):
    _fields_ = (("name", c_char_p), ("tensor", POINTER(CTensor)))


# Every field of qc_call takes one word. These are the first, in order.
CALL_FIELDS = """size op recipe batches in_x in_amax in_q in_scale in_global_scale in_global_divisor in_history
    in_multiplier out_x out_q out_scale out_q_columnwise out_scale_columnwise out_global_scale out_history
    out_multiplier gemm arithmetic host_groups in_a in_b in_c in_scale_a in_scale_b in_alpha in_bias in_residual
    in_groups out_d instruction in_y in_zero_point out_zero_point in_counts operands operand_count in_scale_d
    in_zero_point_a in_zero_point_b in_row_groups out_global_scale_columnwise"""
WORD_OF = {name: word for word, name in enumerate(CALL_FIELDS.split())}
Call = c_uint64 * 256  # with room for the reserved words


@functools.cache
def kernels() -> ctypes.CDLL:
    return ctypes.CDLL(str(_native._prefix() / "lib/libquantcheck-cuda.so.0"))


def checked(function: Any, *arguments: Any) -> None:
    error = _structs.qc_error()
    if function(*arguments, byref(error)) != _structs.OK:
        raise ValueError(_native.text(error.message))


def upload(handle: c_void_p) -> Operands:
    """Outputs, and inputs that were not made, hold zeros."""
    operands = {}
    for array in _native.operands_of(handle):
        operand = Operand.of(array)
        data = torch.zeros(operand.rows * operand.row_bytes, dtype=torch.uint8, device="cuda")
        if operand.address:
            data.copy_(torch.from_numpy(operand.on_host().data))
        operands[_native.text(array.name)] = data.view(getattr(torch, TYPES[operand.type][0])).view(operand.shape)
    return operands


class OurKernel:
    """It points into the open case."""

    def __init__(self, handle: c_void_p, operands: Operands) -> None:
        self.call = Call()
        self.kept: list[Any] = [operands]
        checked(_native.engine().qc_case_call, handle, self.call)
        count = self.call[WORD_OF["operand_count"]]
        further = (COperand * count)(*(COperand * count).from_address(self.call[WORD_OF["operands"]]))
        for operand in further:
            operand.tensor = ctypes.pointer(self.moved(operand.tensor.contents, operands[operand.name.decode()]))
        self.call[WORD_OF["operands"]] = ctypes.addressof(further) if count else 0
        for name, tensor in operands.items():
            word = WORD_OF.get(name.replace(".", "_"))
            if word and self.call[word]:
                self.call[word] = ctypes.addressof(self.moved(CTensor.from_address(self.call[word]), tensor))
        size = c_size_t()
        checked(kernels().qc_cuda_workspace_bytes, self.call, byref(size))
        self.workspace = torch.empty(size.value, dtype=torch.uint8, device="cuda")
        self.kept.append(further)

    def moved(self, original: CTensor, to: Tensor) -> CTensor:
        copy = CTensor.from_buffer_copy(original)
        copy.data = to.data_ptr()
        self.kept.append(copy)
        return copy

    def __call__(self) -> None:
        workspace = c_void_p(self.workspace.data_ptr()), c_size_t(len(self.workspace))
        checked(kernels().qc_cuda_launch, self.call, *workspace, c_void_p(torch.cuda.current_stream().cuda_stream))
