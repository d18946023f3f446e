"""The command line. Whatever can be refused is refused before a model is loaded."""

import argparse
import importlib.util
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from .. import _native
from ._recipes import DEFAULTS, choose_recipes

_BAD_USAGE = 2
_EXAMPLES = f"""The default recipes are {", ".join(DEFAULTS)}.

examples:
  quantcheck quality HuggingFaceTB/SmolLM2-135M-Instruct
  quantcheck quality path/to/model book.txt --tokens 8192 --recipe nvfp4 --recipe te-nvfp4-4over6 --budget 2500
"""


def _positive(words: str) -> int:
    if not words.isdecimal() or int(words) < 2:
        raise argparse.ArgumentTypeError(f"it needs a whole number above 1, not {words!r}")
    return int(words)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "quantcheck quality",
        description="Run a causal language model with each recipe's bits, and compare it with the unquantized one.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("model", help="a Hugging Face model, by name or folder")
    add("text", nargs="?", type=Path, help="a UTF-8 text file (default: a small built-in text)")
    add("--recipe", action="append", default=[], help="a name with keys, or a formula; may be repeated")
    add("--recipes", type=Path, metavar="FILE", help="a file of formulas, each after its [name]")
    add("--tokens", type=_positive, default=2048, help="how many tokens of the text to use (default 2048)")
    add("--window", type=_positive, default=512, help="how many the model sees at once (default 512)")
    add(
        "--budget",
        type=float,
        metavar="MB",
        help="the mixed plan's size (default: 15%% above the narrowest recipes)",
    )
    add("--no-plan", action="store_true", help="leave out the layers' ranking and the mixed plan")
    add("--device", help="where the model runs, such as cpu or cuda:1 (default: a GPU if there is one)")
    add("--out", type=Path, default=Path("quantcheck-out"), help="where to write, and to resume from")
    return parser


def _read(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path}: this is not UTF-8 text") from None
    if not text.strip():
        raise ValueError(f"{path}: the file is empty")
    return text


def _run(options: argparse.Namespace) -> None:
    if options.budget is not None and (options.no_plan or not 0 < options.budget < math.inf):
        raise ValueError("--budget needs a positive size, and does not go with --no-plan")
    text = _read(options.text or Path(__file__).with_name("text.txt"))
    recipes = choose_recipes(options.recipe, _read(options.recipes) if options.recipes else "")
    _native.program()
    if missing := [name for name in ("torch", "transformers") if not importlib.util.find_spec(name)]:
        raise ValueError(
            f"this command needs {' and '.join(missing)}: install the package with its extra [quality]"
        )
    from ._study import study

    if not options.text:
        print("No text was given, so a small built-in one is used. Give one like your model's work.", flush=True)
    study(options, text, recipes)


def main(arguments: Sequence[str]) -> int:
    """Returns the exit status: 0, or 2 after one line that says what went wrong."""
    options = _parser().parse_args(arguments)
    try:
        _run(options)
    except (ValueError, OSError, MemoryError) as error:
        print("quantcheck:", *str(error).split(), file=sys.stderr)
        return _BAD_USAGE
    except KeyboardInterrupt:
        print("quantcheck: interrupted; the same command goes on from here", file=sys.stderr)
        return _BAD_USAGE
    return 0
