"""Reads and writes vector files. The safetensors package cannot give NumPy their FP8 and FP4 types."""

import hashlib
import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy

from ._cases import Case, case_id
from ._devices import device_named
from ._tensors import TYPES, Operand, Tensor, row_bytes

_DTYPES = {
    "f32": "F32",
    "bf16": "BF16",
    "f16": "F16",
    "e4m3": "F8_E4M3",
    "e5m2": "F8_E5M2",
    "e4m3fnuz": "F8_E4M3FNUZ",
    "e5m2fnuz": "F8_E5M2FNUZ",
    "e8m0": "F8_E8M0",
    "e2m1": "F4",
    "int8": "I8",
    "u8": "U8",
    "i32": "I32",
}
_LENGTH_BYTES = 8


def save_failure(folder: Path, id: str, operands: Sequence[Operand], source: str) -> Path:
    """The file is named after its contents, so it replaces nothing."""
    header: dict[str, Any] = {"__metadata__": {"case": id, "source": source}}
    data = bytearray()
    for item in operands:
        dtype, shape = _DTYPES.get(item.type), item.shape
        if not dtype or (dtype == "F4" and shape[-1] % 2):
            dtype, shape = "U8", (*shape[:-1], item.row_bytes)
        start = len(data)
        data += item.on_host().data.data
        name = f"{'out' if item.is_output else 'in'}.{item.name}"
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": (start, len(data))}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    data[:0] = len(text).to_bytes(_LENGTH_BYTES, "little") + text
    path = folder / f"{Case(id).op}-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"
    folder.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_bytes() != data:
        with path.open("xb") as file:
            file.write(data)
    return path


def _read_tensor(entry: Any, data: bytes) -> Tensor:
    type = {dtype: type for type, dtype in _DTYPES.items()}.get(entry["dtype"], entry["dtype"])
    shape, (start, end) = tuple(entry["shape"]), entry["data_offsets"]
    if type not in TYPES:
        raise ValueError(f"no case takes the dtype {type}")
    if not 0 <= start <= end <= len(data) or end - start != math.prod(shape[:-1]) * row_bytes(type, shape):
        raise ValueError("a tensor's offsets do not fit its shape, or the file")
    return Tensor(type, shape or (1,), numpy.frombuffer(data, numpy.uint8)[start:end].copy())


def load(path: str | os.PathLike[str], device: Any = None) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """Returns a vector file's case, inputs and outputs, as `assert_matches` takes them. `device` is as in `run`.

    Raises:
        ValueError: It is not a vector file.
    """
    to, contents = device_named(device), Path(path).read_bytes()
    start = _LENGTH_BYTES + int.from_bytes(contents[:_LENGTH_BYTES], "little")
    data = contents[start:]
    try:
        header = json.loads(contents[_LENGTH_BYTES:start])
        metadata = header.pop("__metadata__")
        case = metadata["case"]
        if "formula" in metadata and "formula=" not in case:
            case = case_id(case, {"formula": metadata["formula"]})
        inputs, outputs = (
            {
                name.removeprefix(side): to.from_host(_read_tensor(entry, data))
                for name, entry in header.items()
                if name.startswith(side)
            }
            for side in ("in.", "out.")
        )
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a vector file: {error!r}") from None
    return case, inputs, outputs
