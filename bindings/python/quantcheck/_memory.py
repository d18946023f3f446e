"""A framework's memory, as the engine's backend asks for it."""

import ctypes
from typing import Any

from ._devices import NumPy
from ._tensors import Bytes, Operand, bytes_at


class Memory:
    """A view keeps its buffer alive, so a kernel may hold on to an operand after the engine has released it."""

    def __init__(self, device: NumPy) -> None:
        self.device = device
        self._buffers: dict[int, Any] = {}

    def allocate(self, size: int, to: "ctypes._Pointer[ctypes.c_void_p]") -> None:
        buffer, address = self.device.allocate(size)
        self._buffers[address] = buffer
        to[0] = address

    def release(self, address: int) -> None:
        self._buffers.pop(address, None)

    def upload(self, to: int, source: int, size: int) -> None:
        buffer, offset = self._find(to)
        buffer[offset : offset + size] = self.device.upload(bytes_at(source, size))

    def download(self, to: int, source: int, size: int) -> None:
        buffer, offset = self._find(source)
        bytes_at(to, size)[:] = self.device.download(buffer[offset : offset + size])

    def view(self, operand: Operand) -> Any:
        typed = self.device.as_output if operand.is_output else self.device.as_input
        return typed(self._rows(operand), operand.type, operand.shape)

    def store(self, operand: Operand, data: Bytes) -> None:
        rows = self._rows(operand)
        rows[...] = self.device.upload(data).reshape(rows.shape)

    def _rows(self, operand: Operand) -> Any:
        return self.device.rows_in(*self._find(operand.address), operand)

    def _find(self, address: int) -> tuple[Any, int]:
        start = max(start for start in self._buffers if start <= address)
        return self._buffers[start], address - start
