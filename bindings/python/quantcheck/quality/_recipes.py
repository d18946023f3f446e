"""A matrix's round trip through a recipe: the engine quantizes it and dequantizes it again."""

import ctypes
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy

from .. import _native
from .._cases import Case, case_id, operands_in
from .._tensors import Operand, Tensor, as_c_arrays, bytes_at

Floats = numpy.ndarray[Any, numpy.dtype[numpy.float32]]

DEFAULTS = ("fp8-token", "int8-token", "mxfp8", "nvfp4", "mxfp4", "ct-int4")

# The short names of `quantcheck accuracy`.
_SHORT_NAMES = {
    **{
        f"{short}-{recipe}": f"{recipe},element={element}"
        for short, element in (("fp8", "e4m3"), ("int8", "int8"))
        for recipe in ("tensor", "token", "block")
    },
    **{
        f"mxfp{bits}-{element}": f"mx,element={element}"
        for bits, element in ((6, "e2m3"), (6, "e3m2"), (8, "e5m2"))
    },
    "mxfp4": "mx,element=e2m1",
    "mxfp8": "mx,element=e4m3",
    "mxint8": "mx,element=int8",
}
_HADAMARD_LENGTH = 16
_TRIAL_SHAPE = (128, 256)


@functools.cache
def _hadamard() -> Floats:
    weight = _native.engine().qc_hadamard_weight
    weight.restype, weight.argtypes = ctypes.c_float, [ctypes.c_int, ctypes.c_int]
    return numpy.array(
        [[weight(i, j) for j in range(_HADAMARD_LENGTH)] for i in range(_HADAMARD_LENGTH)], "float32"
    )


def _tensor(values: Any, type: str) -> Tensor:
    return Tensor(type, values.shape, numpy.ascontiguousarray(values).reshape(-1).view(numpy.uint8))


def _outputs(handle: ctypes.c_void_p) -> list[Operand]:
    _native.call("qc_make_outputs", handle)
    return [item for item in map(Operand.of, _native.operands_of(handle)) if item.is_output]


def _view(item: Operand) -> Tensor:
    return Tensor(item.type, item.shape, bytes_at(item.address, item.rows * item.row_bytes))


def _widened(part: Tensor) -> Tensor:
    """A formula's scales may have the weight's own type, and restoring to f32 takes them as f32."""
    if part.type == "bf16":
        return _tensor((part.data.view(numpy.uint16).astype(numpy.uint32) << 16).reshape(part.shape), "f32")
    if part.type == "f16":
        return _tensor(part.data.view(numpy.float16).astype(numpy.float32).reshape(part.shape), "f32")
    return part


@dataclass(frozen=True)
class Recipe:
    """`keys` are those of a case, as an id spells them."""

    name: str
    keys: str
    serves_activations: bool = True

    @property
    def rotates(self) -> bool:
        return bool(re.search(r"^recipe=te-nvfp4-rht\b|,hadamard=1\b", self.keys))

    def for_activations(self) -> "Recipe":
        """Square blocks are for weights. Activations keep a scale for each token's block."""
        return replace(self, keys=re.sub(r",block=\d+x", ",block=1x", self.keys))

    def round_trip(self, values: Any, type: str = "f32") -> tuple[Floats, int]:
        """Returns the restored matrix and its size in bytes. `values` holds the bits of `type`."""
        if not self.rotates:
            return _round_trip(self.keys, _tensor(values, type))[:2]
        # The library transforms columns. Zeros fill the last 16, so that no part of the transform is lost.
        rows, cols = values.shape
        padded = numpy.zeros((cols + -cols % _HADAMARD_LENGTH, rows), values.dtype)
        padded[:cols] = values.T
        rotated, size, _ = _round_trip(f"{self.keys},direction=columnwise", _tensor(padded, type))
        restored = rotated.T.reshape(-1, _HADAMARD_LENGTH) @ _hadamard().T
        return numpy.ascontiguousarray(restored.reshape(rows, -1)[:, :cols]), size


def _round_trip(keys: str, x: Tensor) -> tuple[Floats, int, bool]:
    """The third result says whether the codes are packed into words, as only formats for weights are."""
    with _native.open_case(f"quantize:{keys}", as_c_arrays({"in.x": x})) as forth:
        coded = {f"in.{item.name}": _view(item) for item in _outputs(forth)}
        back = f"dequantize:{re.sub(r',hadamard=[^,]*', '', keys)},out=f32,shape={x.shape[0]}x{x.shape[1]}"
        wanted = {f"in.{item.name}": item.type for item in operands_in(Case(back))}
        parts = {name: _widened(part) if wanted.get(name) == "f32" else part for name, part in coded.items()}
        with _native.open_case(back, as_c_arrays(parts)) as handle:
            restored = _view(_outputs(handle)[0]).data.view(numpy.float32).reshape(x.shape).copy()
        return restored, sum(item.data.size for item in coded.values()), coded["in.q"].type == "i32"


def _formulas_in(text: str) -> dict[str, str]:
    _, *sections = re.split(r"^\s*\[([^\]\n]+)\]", text, flags=re.MULTILINE)
    return dict(zip(sections[::2], sections[1::2], strict=True))


def _parse(words: str, formulas: dict[str, str], number: int) -> Recipe:
    if re.match(r"\s*block\s*=", words):
        words, formulas = f"formula-{number}", {f"formula-{number}": words}
    first, *keys = re.split(r"[\s,]+", words.strip())
    if first in formulas:
        start = case_id(None, {"recipe": first, "formula": formulas[first].strip()}).partition(":")[2]
    else:
        start = f"recipe={_SHORT_NAMES.get(first.lower(), first.lower())}"
    return Recipe(" ".join([first, *keys]), ",".join([start, *keys]))


def _tried(recipe: Recipe) -> Recipe:
    values = numpy.random.default_rng(0).standard_normal(_TRIAL_SHAPE, numpy.float32)
    try:
        restored, _ = recipe.round_trip(values)
        is_packed = not recipe.rotates and _round_trip(recipe.keys, _tensor(values, "f32"))[2]
    except (ValueError, KeyError) as error:
        raise ValueError(f"the recipe '{recipe.name}' cannot quantize a matrix and restore it: {error}") from None
    if not numpy.square(restored - values).mean() < 1:
        raise ValueError(f"the codes of '{recipe.name}' times its scales do not stand for the values")
    return replace(recipe, serves_activations=not is_packed)


def choose_recipes(names: Sequence[str], file_of_formulas: str) -> list[Recipe]:
    """With no names, the defaults and every formula of the file."""
    formulas = _formulas_in(file_of_formulas)
    if file_of_formulas and not formulas:
        raise ValueError("the file of recipes has no [name] line")
    chosen = dict.fromkeys(names or [*DEFAULTS, *formulas])
    return [_tried(_parse(words, formulas, number)) for number, words in enumerate(chosen, 1)]
