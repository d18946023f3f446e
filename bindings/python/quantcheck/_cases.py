"""From the ways to name a case to its id, and from sweeps to cases."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from ctypes import byref
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from . import _native
from . import _structs as c
from ._tensors import Operand

_FORMULA = re.compile(r"(\s*#[^\n]*\n)*\s*(\[(?P<name>[^\]\n]+)\]\s*)?(?=block\s*=)")
_PRODUCTS = ("gemm", "grouped-gemm")

# The shapes and patterns that each level gives to a line with no shape: of a product, and of anything else.
LEVELS = {
    "smoke": {True: ("@gemm_few", "normal|wide|integers"), False: ("1x128|3x37|65x256", "@patterns")},
    "full": {
        True: ("@gemm_few|@gemm_edges|64/129x256x1024|257x384x512", "@gemm_patterns"),
        False: ("@all_edges|@aligned", "@patterns"),
    },
}


@dataclass(frozen=True)
class Case:
    """A case with all its keys settled. `str` gives its id."""

    id: str

    def __str__(self) -> str:
        return self.id

    @property
    def op(self) -> str:
        return self.id.partition(":")[0]

    @property
    def keys(self) -> dict[str, str]:
        """Those that the id spells out, as text."""
        pairs = (pair.partition("=") for pair in self.id.partition(":")[2].split(","))
        return {key: value if key == "layout" else unquote(value) for key, _, value in pairs if key}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(extent) for extent in self.keys["shape"].split("x"))


def operands_in(case: Case) -> list[Operand]:
    """With no data."""
    with _native.open_case(case.id) as handle:
        return [Operand.of(array) for array in _native.operands_of(handle)]


def _spelled(key: str, value: Any) -> str:
    if key == "formula" and isinstance(value, str):
        return quote(value, safe="").replace(".", "%2E").replace("~", "%7E")
    if isinstance(value, list):
        return "|".join(_spelled(key, item) for item in value)
    if isinstance(value, tuple):
        return "x".join(_spelled(key, item) for item in value)
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, str | int | float):
        return str(value)
    raise TypeError(f"the key '{key}' takes a string, a number, a tuple for a shape or a list, not {value!r}")


def _text_of(definitions: Any) -> bytes | None:
    if isinstance(definitions, os.PathLike):
        definitions = Path(definitions).read_text(encoding="utf-8")
    if not isinstance(definitions, str | None):
        raise TypeError(f"definitions are a file's text or its pathlib.Path, not a {type(definitions).__name__}")
    return None if definitions is None else _native.c_string(definitions)


def case_id(case: Any, keys: Mapping[str, Any], inputs: Collection[str] = ()) -> str:
    """The id holds whatever it names of `keys["definitions"]`."""
    keys = dict(keys)
    definitions = _text_of(keys.pop("definitions", None))
    line = _line_of(case, keys, inputs, definitions)
    return line if definitions is None else _ask("qc_spell_out", line, definitions=definitions)[0]


def _line_of(case: Any, keys: Mapping[str, Any], inputs: Collection[str], definitions: bytes | None) -> str:
    """With no op named, a case that has the input `a` or the key `scaling` is a gemm, and any other quantizes."""
    if isinstance(case, Mapping):
        case, keys = None, {**case, **keys}
    if not isinstance(case, str | Case | None):
        raise TypeError(
            f"a case is an id, a recipe's name, a formula or a dict of keys, not a {type(case).__name__}"
        )
    words, keys = re.sub(r"\r\n?", "\n", str(case or "").strip()), dict(keys)
    if formula := _FORMULA.match(words):
        words, keys = "", {"recipe": formula["name"] or "formula", "formula": words[formula.end() :], **keys}
    elif words and ":" not in words and "=" not in words and _names_a_recipe(words, definitions):
        words, keys = "", {"recipe": words, **keys}
    if "formula" in keys and "recipe=" not in words.lower():
        keys = {"recipe": "formula", **keys}
    is_product = "in.a" in inputs or "scaling" in keys
    words = words or str(keys.pop("op", "gemm" if is_product else "quantize"))
    added = ",".join(f"{key}={_spelled(key, value)}" for key, value in keys.items() if value is not None)
    return words + ("" if not added or words.endswith(":") else "," if ":" in words else ":") + added


def _names_a_recipe(word: str, definitions: bytes | None) -> bool:
    try:
        return bool(
            re.fullmatch(r"[\w.-]+", word)
            and _expand(f"quantize:recipe={word},shape=128x256", 0, None, definitions)
        )
    except ValueError:
        return False


def _expand(lines: str, seed: int, shapes: str | None, definitions: bytes | None = None) -> tuple[str, ...]:
    return _ask("qc_sweep", lines, seed=seed, shapes=shapes and _native.c_string(shapes), definitions=definitions)


def _ask(function: str, words: str, **options: Any) -> tuple[str, ...]:
    ids = c.qc_lines()
    try:
        _native.call(function, _native.c_string(words), _native.options(**options), byref(ids))
        return _native.lines(ids)
    finally:
        _native.engine().qc_lines_free(byref(ids))


def _expand_at_level(line: str, level: str, seed: int, shapes: str | None, definitions: bytes | None) -> list[str]:
    if "\n" in line or re.match(r"include |.*[:,]\s*shape\s*=", line, re.IGNORECASE):
        return list(_expand(line, seed, shapes, definitions))
    own_shapes, patterns = LEVELS[level][line.partition(":")[0].strip().lower() in _PRODUCTS]
    if not re.search(r"[:,]\s*pattern\s*=", line, re.IGNORECASE):
        line = case_id(line, {"pattern": patterns})
    if shapes:
        return list(_expand(line, seed, shapes, definitions))
    # A level's shapes do not all suit every case: a formula may need an even number of columns.
    found: list[str] = []
    refusals = []
    for shape in _shapes_in(own_shapes):
        try:
            found += _expand(line, seed, shape, definitions)
        except ValueError as refusal:
            refusals.append(refusal)
    if not found:
        raise refusals[0]
    return found


def _shapes_in(alternatives: str) -> list[str]:
    return [Case(id).keys["shape"] for id in _expand("cast:element=e4m3", 0, alternatives)]


def cases(
    *lines: Any, level: str = "smoke", seed: int = 0, shapes: Any = None, definitions: Any = None, **keys: Any
) -> list[Case]:
    """Expands sweeps.

    Args:
        lines: Each is a case, a line with alternatives such as "a|b", the text of a sweep file, or a list of these.
        level: "smoke" or "full". It chooses the shapes and the patterns of each line that has no shape.
        seed: Is added to each case's seed.
        shapes: Replaces the shapes of every line, as "1x32|64x128" or [(1, 32), (64, 128)].
        definitions: The text of a file of formulas, formats and layouts, or its `pathlib.Path`.
        keys: Are added to every line. A list holds alternatives.

    Raises:
        ValueError: A line gives no valid case.
    """
    if level not in LEVELS:
        raise ValueError(f"the level is {' or '.join(LEVELS)}, not {level!r}")
    if not lines and not keys:
        raise ValueError("no case was named")
    spelled = None if shapes is None else _spelled("shapes", shapes)
    known = _text_of(definitions)
    written = (_line_of(line, keys, (), known) for line in _flat(lines or [None]))
    ids = (id for line in written for id in _expand_at_level(line, level, seed, spelled, known))
    if found := [Case(id) for id in dict.fromkeys(ids)]:
        return found
    raise ValueError("no case was named")


def _flat(lines: Iterable[Any]) -> list[Any]:
    return [item for line in lines for item in (line if isinstance(line, list | tuple) else [line])]
