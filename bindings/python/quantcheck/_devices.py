"""Each framework's arrays, to and from the engine's bytes. None is imported unless the caller names it."""

import importlib
import math
import platform
import sys
from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy

from ._tensors import TYPES, Bytes, Operand, Tensor, bits_of, dtype_name, row_bytes, type_named

_ALIGNMENT = 256  # as cudaMalloc's


def _pack_nibbles(codes: Bytes) -> Bytes:
    packed: Bytes = codes[..., 0::2] & numpy.uint8(15)
    packed[..., : codes.shape[-1] // 2] |= numpy.left_shift(codes[..., 1::2], 4, dtype=numpy.uint8)
    return packed


def _unpack_nibbles(packed: Bytes, cols: int) -> Bytes:
    codes = numpy.empty((*packed.shape[:-1], cols), numpy.uint8)
    codes[..., 0::2], codes[..., 1::2] = packed & 15, packed[..., : cols // 2] >> 4
    return codes


def _byte_strides(operand: Operand) -> tuple[int, ...]:
    leading = operand.shape[:-1]
    return (*(operand.stride * math.prod(leading[i + 1 :]) for i in range(len(leading))), 1)


class NumPy:
    """Also what every device offers. A buffer is a flat array of bytes in the device's memory."""

    survives_fork = True

    def describe(self) -> dict[str, str]:
        return {"device": f"the {platform.machine()} CPU", "libraries": f"NumPy {numpy.__version__}"}

    def to_host(self, value: Any) -> Tensor:
        array = numpy.asarray(value)
        type = type_named(array.dtype.name)
        dense = numpy.ascontiguousarray(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder())
        data = _pack_nibbles(dense.view(numpy.uint8)) if bits_of(type) == 4 else dense
        return Tensor(type, array.shape, data.reshape(-1).view(numpy.uint8))

    def from_host(self, tensor: Tensor) -> Any:
        rows = self.upload(tensor.data).reshape(*tensor.shape[:-1], row_bytes(tensor.type, tensor.shape))
        return self.as_input(rows, tensor.type, tensor.shape)

    def allocate(self, size: int) -> tuple[Any, int]:
        buffer = numpy.empty(size + _ALIGNMENT, numpy.uint8)
        start = -buffer.ctypes.data % _ALIGNMENT
        return buffer[start : start + size], buffer.ctypes.data + start

    def upload(self, data: Bytes) -> Any:
        return data

    def download(self, buffer: Any) -> Bytes:
        return numpy.asarray(buffer)

    def rows_in(self, buffer: Any, offset: int, operand: Operand) -> Any:
        """A view of the operand's bytes, with its leading dimensions."""
        shape = (*operand.shape[:-1], operand.row_bytes)
        return numpy.lib.stride_tricks.as_strided(buffer[offset:], shape, _byte_strides(operand))

    def as_output(self, rows: Any, type: str, shape: tuple[int, ...]) -> Any:
        """A typed view. ml_dtypes has no type for two codes in a byte."""
        return rows if bits_of(type) == 4 else rows.view(self._dtype(type))

    def as_input(self, rows: Any, type: str, shape: tuple[int, ...]) -> Any:
        """A typed view, or for 4-bit codes a copy. Those that have no type stay two a byte."""
        unpacks = bits_of(type) == 4 and type in TYPES
        return (_unpack_nibbles(rows, shape[-1]) if unpacks else rows).view(self._dtype(type))

    def synchronize(self) -> None:
        pass

    def _dtype(self, type: str) -> Any:
        name = dtype_name(type)
        return numpy.dtype(getattr(ml_dtypes, name, name))


class Jax(NumPy):
    """Its arrays cannot be views, so the guarded memory stays on the host and a kernel gets copies."""

    survives_fork = False

    def __init__(self, device: Any = None) -> None:
        self.jax = importlib.import_module("jax")
        self.device = device or self.jax.devices()[0]

    def describe(self) -> dict[str, str]:
        return {"device": self.device.device_kind, "libraries": f"JAX {self.jax.__version__}"}

    def as_input(self, rows: Any, type: str, shape: tuple[int, ...]) -> Any:
        array = super().as_input(rows, type, shape).copy()
        # XLA has no FP6.
        return self.jax.device_put(array.view(numpy.uint8) if "float6" in array.dtype.name else array, self.device)

    def as_output(self, rows: Any, type: str, shape: tuple[int, ...]) -> Any:
        raise TypeError("JAX arrays cannot be written, so a JAX kernel returns its outputs and takes no `out`")


class Torch(NumPy):
    def __init__(self, device: Any) -> None:
        self.torch = importlib.import_module("torch")
        try:
            self.device = self.torch.device(device)
        except RuntimeError as error:
            raise ValueError(f"{device!r} is not 'numpy', 'jax' or a device of PyTorch: {error}") from None
        if self.device.type == "meta":
            raise ValueError("the device 'meta' holds no data")
        self.survives_fork = self.device.type == "cpu"

    def describe(self) -> dict[str, str]:
        module = getattr(self.torch, self.device.type, None)
        name = getattr(module, "get_device_name", lambda _: NumPy.describe(self)["device"])(self.device)
        return {"device": name, "libraries": f"PyTorch {self.torch.__version__}"}

    def to_host(self, value: Any) -> Tensor:
        if value.layout != self.torch.strided or value.is_nested or value.is_quantized:
            raise TypeError("it is a sparse, nested or qint tensor, and must be a plain one")
        dtype, shape = str(value.dtype).removeprefix("torch."), tuple(value.shape)
        type = type_named(dtype.removesuffix("_x2"))
        if dtype.endswith("_x2"):
            shape = (*shape[:-1], 2 * math.prod(shape[-1:]))
        elif bits_of(type) == 4:
            raise TypeError(f"PyTorch does not say how {dtype} is stored; pass uint8, with two codes a byte")
        plain = value.detach().resolve_neg()
        # PyTorch cannot copy every narrow type.
        dense = (plain.view(self.torch.uint8) if plain.element_size() == 1 else plain).contiguous().cpu()
        return Tensor(type, shape, dense.as_strided((dense.numel(),), (1,)).view(self.torch.uint8).numpy())

    def allocate(self, size: int) -> tuple[Any, int]:
        buffer = self.torch.empty(size + _ALIGNMENT, dtype=self.torch.uint8, device=self.device)
        start = -buffer.data_ptr() % _ALIGNMENT
        return buffer[start : start + size], buffer.data_ptr() + start

    def upload(self, data: Bytes) -> Any:
        return self.torch.from_numpy(data if data.flags.writeable else data.copy()).to(self.device)

    def download(self, buffer: Any) -> Bytes:
        return numpy.asarray(buffer.cpu().numpy())

    def rows_in(self, buffer: Any, offset: int, operand: Operand) -> Any:
        shape = (*operand.shape[:-1], operand.row_bytes)
        return buffer.as_strided(shape, _byte_strides(operand), buffer.storage_offset() + offset)

    def as_output(self, rows: Any, type: str, shape: tuple[int, ...]) -> Any:
        """Codes that this PyTorch has no type for stay bytes."""
        name = dtype_name(type) + ("_x2" if bits_of(type) == 4 else "")
        is_odd = bits_of(type) == 4 and shape[-1] % 2
        dtype = self.torch.uint8 if is_odd else getattr(self.torch, name, self.torch.uint8)
        if rows.numel() == 0:
            cols = rows.shape[-1] // max(bits_of(type) // 8, 1)
            return self.torch.empty((*rows.shape[:-1], cols), dtype=dtype, device=self.device)
        return rows.view(dtype)

    def as_input(self, rows: Any, type: str, shape: tuple[int, ...]) -> Any:
        return self.as_output(rows, type, shape)

    def synchronize(self) -> None:
        if self.device.type != "cpu":
            getattr(self.torch, self.device.type).synchronize(self.device)


def _is_instance(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def device_named(device: Any) -> NumPy:
    if device is None or device == "numpy":
        return NumPy()
    if device == "jax" or _is_instance(device, "jax", "Device"):
        return Jax(None if device == "jax" else device)
    if isinstance(device, str) or _is_instance(device, "torch", "device"):
        return Torch(device)
    raise TypeError(f"a device is 'numpy', 'jax', or one of PyTorch or JAX, not {device!r}")


def device_of(value: Any) -> NumPy | None:
    """None for what belongs to no framework of these."""
    if _is_instance(value, "torch", "Tensor"):
        return Torch(value.device)
    if _is_instance(value, "jax", "Array"):
        return Jax(min(value.devices(), key=lambda device: device.id))
    return NumPy() if isinstance(value, numpy.ndarray) else None


def _to_host(value: Any) -> Tensor:
    if _is_instance(value, "numpy.ma", "MaskedArray"):
        raise TypeError("it is a masked array, and every element is judged")
    if device := device_of(value):
        return device.to_host(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return NumPy().to_host(numpy.float32(value))
    if isinstance(value, numpy.generic):
        return NumPy().to_host(value)
    if hasattr(value, "__dlpack__"):
        return NumPy().to_host(numpy.from_dlpack(value))
    raise TypeError(f"it is a {type(value).__name__}, and must be an array of NumPy, PyTorch or JAX")


def all_to_host(side: str, values: Any) -> dict[str, Tensor]:
    """`side` is "in" or "out", and goes before each name."""
    if not isinstance(values, Mapping):
        raise TypeError(f"the {side}puts must be a dict from names to arrays, not a {type(values).__name__}")
    if not values:
        raise ValueError(f"there are no {side}puts")
    tensors = {}
    for name, value in values.items():
        if not isinstance(name, str):
            raise TypeError(f"an {side}put's name must be a string, not {name!r}")
        full_name = f"{side}.{name.removeprefix(side + '.')}"
        if full_name in tensors:
            raise ValueError(f"'{full_name}' is given twice")
        try:
            tensors[full_name] = _to_host(value)
        except (TypeError, ValueError) as error:
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"'{full_name}': {error}") from None
    return tensors
