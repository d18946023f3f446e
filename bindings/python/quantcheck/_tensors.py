"""Tensors as the engine sees them: a type's name, a shape in elements, and bytes."""

import ctypes
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy

from . import _native
from . import _structs as c

Bytes = numpy.ndarray[Any, numpy.dtype[numpy.uint8]]

# The engine's name of each type: its name in NumPy, ml_dtypes, PyTorch and JAX, and the bits that it takes.
TYPES = {
    "f32": ("float32", 32),
    "bf16": ("bfloat16", 16),
    "f16": ("float16", 16),
    "e4m3": ("float8_e4m3fn", 8),
    "e5m2": ("float8_e5m2", 8),
    "e4m3fnuz": ("float8_e4m3fnuz", 8),
    "e5m2fnuz": ("float8_e5m2fnuz", 8),
    "e8m0": ("float8_e8m0fnu", 8),
    "e2m3": ("float6_e2m3fn", 8),
    "e3m2": ("float6_e3m2fn", 8),
    "e2m1": ("float4_e2m1fn", 4),
    "int8": ("int8", 8),
    "int4": ("int4", 4),
    "uint4": ("uint4", 4),
    "e3m4_ieee_b3": ("float8_e3m4", 8),
    "e4m3_fnuz_b11": ("float8_e4m3b11fnuz", 8),
    "int2": ("int2", 4),
    "uint2": ("uint2", 4),
    "u8": ("uint8", 8),
    "i32": ("int32", 32),
    "I16": ("int16", 16),
    "U16": ("uint16", 16),
    "U32": ("uint32", 32),
    "I64": ("int64", 64),
    "U64": ("uint64", 64),
}


def type_named(dtype: str) -> str:
    for name, (known, _) in TYPES.items():
        if known == dtype:
            return name
    advice = {
        "float64": "convert it to float32, so that the rounding is yours",
        "float8_e4m3": "the E4M3 of GPUs is float8_e4m3fn",
    }.get(dtype, "a tensor holds float32 or narrower floats, or integers")
    raise TypeError(f"its type is {dtype}; {advice}")


def dtype_name(type: str) -> str:
    """The codes of a user's format stay bytes, unless ml_dtypes has that very format."""
    return TYPES.get(type, TYPES["u8"])[0]


def bits_of(type: str) -> int:
    if type in TYPES:
        return TYPES[type][1]
    spelled = re.match(r"e(\d)m(\d)_", type)
    width = 1 + int(spelled[1]) + int(spelled[2]) if spelled else int(type.rpartition("int")[2])
    return 4 if width <= 4 else 8


def row_bytes(type: str, shape: tuple[int, ...]) -> int:
    return -(-math.prod(shape[-1:]) * bits_of(type) // 8)


def bytes_at(address: int, count: int) -> Bytes:
    """A view of host memory, which lasts no longer than that memory."""
    if count == 0:
        return numpy.empty(0, numpy.uint8)
    return numpy.frombuffer(memoryview((ctypes.c_uint8 * count).from_address(address)), numpy.uint8)


@dataclass(frozen=True)
class Operand:
    """One of a case's tensors, in the engine's memory or a device's."""

    name: str
    is_output: bool
    type: str
    shape: tuple[int, ...]
    address: int
    stride: int

    @staticmethod
    def of(array: c.qc_array) -> "Operand":
        side, _, name = _native.text(array.name).partition(".")
        shape = tuple(array.shape.dims[: array.shape.rank])
        return Operand(name, side == "out", _native.text(array.type), shape, array.data or 0, array.stride)

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def row_bytes(self) -> int:
        return row_bytes(self.type, self.shape)

    def on_host(self) -> "Tensor":
        return Tensor(self.type, self.shape, bytes_at(self.address, self.rows * self.row_bytes).copy())


@dataclass(frozen=True)
class Tensor:
    """Dense bytes on the host. Two 4-bit codes share a byte, and each row starts on one."""

    type: str
    shape: tuple[int, ...]
    data: Bytes


def as_c_arrays(tensors: Mapping[str, Tensor]) -> "ctypes.Array[c.qc_array]":
    """They point into the tensors, which must outlive them."""
    arrays = (c.qc_array * len(tensors))()
    for array, (name, tensor) in zip(arrays, tensors.items(), strict=True):
        if len(tensor.shape) > c.MAX_RANK:
            raise ValueError(f"'{name}' has {len(tensor.shape)} dimensions, and the most is {c.MAX_RANK}")
        array.name, array.type, array.data = _native.c_string(name), tensor.type.encode(), tensor.data.ctypes.data
        array.shape.rank = len(tensor.shape)
        array.shape.dims[: len(tensor.shape)] = tensor.shape
    return arrays
