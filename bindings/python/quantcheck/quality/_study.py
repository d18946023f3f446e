"""The steps of a study in their order. Each is taken from the journal if it is there."""

import argparse
import contextlib
import functools
import hashlib
import json
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import safetensors.torch
import torch
import transformers

from .. import _native
from .._run_folder import write_run
from ._figures import LEAST_TOKENS, Baseline
from ._journal import MARK, Journal, Progress
from ._model import Model
from ._plan import choose_wide, rank_layers
from ._recipes import Recipe

ACTIVATIONS_NAME = "activations.safetensors"
_MEGABYTE = 1e6
_USUAL_BUDGET = 1.15
_RANKING_TOKENS = 1024
_RANKING_COST = 3  # in forward passes

Result = dict[str, Any]


def _modes(recipe: Recipe) -> tuple[str, ...]:
    return ("weights", "both") if recipe.serves_activations else ("weights",)


def _step(recipe: Recipe, mode: str, wide: Sequence[str]) -> str:
    return json.dumps([recipe.keys, mode, sorted(wide)])


def _line(result: Result) -> str:
    start = f"{result['recipe']}, {'weights and activations' if result['quantized'] == 'both' else 'weights'}:"
    if "ruined" in result:
        return f"{start} the model gives NaN or Inf"
    kl, low, high = result["kl"]
    figures = f"KL {kl:.4f} ({low:.4f} to {high:.4f}), perplexity {result['perplexity'][0]:.2f}"
    return f"{start} {result['bytes'] / _MEGABYTE:.1f} MB, {figures}, top-1 {result['top1'][0]:.1%}"


class _Study:
    def __init__(self, model: Model, windows: list[torch.Tensor], folder: Path, journal: Journal) -> None:
        self.model, self.windows, self.folder, self.journal = model, windows, folder, journal
        self.first_windows = windows[: max(_RANKING_TOKENS // len(windows[0]), 1)]
        self.progress = Progress(0)

    @functools.cached_property
    def baseline(self) -> Baseline:
        self.progress.doing = "unquantized"
        return Baseline(self.model, self.windows, self.folder, self.progress.advance)

    def unquantized(self) -> Result:
        if "unquantized" not in self.journal.steps:
            self.journal.add("unquantized", self.baseline.figures | {"bytes": self.model.wide_bytes})
        return {"case": "quality:unquantized", "recipe": "unquantized", **self.journal.steps["unquantized"]}

    def measure(self, recipe: Recipe, name: str, wide: Sequence[str] = ()) -> list[Result]:
        if pending := [mode for mode in _modes(recipe) if _step(recipe, mode, wide) not in self.journal.steps]:
            baseline = self.baseline
            self.progress.doing = name
            with self.model.narrow_weights(recipe, wide) as size:
                for mode in pending:
                    with (
                        self.model.narrow_activations(recipe, wide) if mode == "both" else contextlib.nullcontext()
                    ):
                        self.journal.add(_step(recipe, mode, wide), baseline.measure() | {"bytes": size})
        results = [
            {"case": f"quality:recipe={quote(name)},quantized={mode}", "recipe": name, "quantized": mode}
            | {"made_of": recipe.name, **self.journal.steps[_step(recipe, mode, wide)]}
            for mode in _modes(recipe)
        ]
        for result in results:
            self.progress.say(_line(result))
        return results

    def ranking(self, recipe: Recipe) -> list[Result]:
        step = _step(recipe, "ranking", ())
        if step not in self.journal.steps:
            self.progress.doing = "ranking the layers"
            self.journal.add(step, rank_layers(self.model, recipe, self.first_windows, self.advance_ranking))
        return list(self.journal.steps[step])

    def advance_ranking(self) -> None:
        for _ in range(_RANKING_COST):
            self.progress.advance()

    def plan(self, recipes: Sequence[Recipe], results: Sequence[Result], megabytes: float | None) -> list[Result]:
        """Starts from the best recipe that fits, and spends the rest of the budget on wide layers."""
        sound = [result for result in results if result.get("quantized") == "weights" and "ruined" not in result]
        smallest = min((result["bytes"] for result in sound), default=self.model.wide_bytes)
        budget = megabytes * _MEGABYTE if megabytes else smallest * _USUAL_BUDGET
        if not (fitting := [result for result in sound if result["bytes"] <= budget]):
            self.progress.say(f"no mixed plan: the smallest model here takes {smallest / _MEGABYTE:.1f} MB")
            return []
        start = min(fitting, key=lambda result: result["kl"][0])
        recipe = next(recipe for recipe in recipes if recipe.name == start["recipe"])
        ranked = self.ranking(recipe)
        wide = choose_wide(ranked, budget - start["bytes"])
        planned = self.measure(recipe, f"{recipe.name} with {len(wide)} wide layers", wide)
        for result in planned:
            result["case"] = f"quality:plan=mixed,quantized={result['quantized']}"
        planned[0] |= {"budget_bytes": int(budget), "wide": wide, "layers": ranked}
        return planned

    def expect(self, recipes: Sequence[Recipe], with_plan: bool) -> None:
        passes = sum(
            _step(recipe, mode, ()) not in self.journal.steps for recipe in recipes for mode in _modes(recipe)
        )
        ranking = _RANKING_COST * len(self.first_windows)
        self.progress = Progress((1 + passes + 2 * with_plan) * len(self.windows) + ranking * with_plan)


def _check_activations(path: Path) -> None:
    if path.is_symlink() or path.exists():
        with contextlib.suppress(OSError, safetensors.SafetensorError):
            if path.is_file() and not path.is_symlink():
                with safetensors.safe_open(path, "pt") as file:
                    if (file.metadata() or {}).get("generator") == MARK:
                        return
        raise ValueError(f"{path} exists, and quantcheck did not write it; move it, or choose another --out")


def _save_activations(model: Model, window: torch.Tensor, path: Path) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        safetensors.torch.save_file(model.inputs_of_layers(window), partial, {"generator": MARK})
        partial.replace(path)
    except safetensors.SafetensorError as error:
        raise OSError(f"{path}: cannot write it: {error}") from None
    finally:
        partial.unlink(missing_ok=True)


def _subject(model: Model, windows: Sequence[torch.Tensor]) -> str:
    """A digest of all that the figures depend on, other than the recipe."""
    version = subprocess.run([_native.program(), "--version"], capture_output=True, text=True, check=True).stdout
    parts = [version, model.fingerprint, [window.tolist() for window in windows]]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def study(options: argparse.Namespace, text: str, recipes: Sequence[Recipe]) -> None:
    started = time.perf_counter()
    _check_activations(options.out / ACTIVATIONS_NAME)
    model = Model(options.model, options.device)
    windows = model.windows_of(text, options.tokens, options.window)
    if (predicted := sum(len(window) - 1 for window in windows)) < LEAST_TOKENS:
        raise ValueError(f"the text gives {predicted} tokens to predict, and an interval needs {LEAST_TOKENS}")
    tokens = sum(map(len, windows))
    journal = Journal(options.out / "progress.jsonl")
    journal.resume(_subject(model, windows))
    print(f"{options.model} on {model.device}: {len(model.layers)} linear layers, {tokens} tokens", flush=True)
    if journal.steps:
        print(f"resuming after {len(journal.steps)} steps", flush=True)

    work = _Study(model, windows, options.out, journal)
    work.expect(recipes, not options.no_plan)
    _save_activations(model, windows[0], options.out / ACTIVATIONS_NAME)
    results = [work.unquantized()]
    work.progress.say(
        f"unquantized: {model.wide_bytes / _MEGABYTE:.1f} MB, perplexity {results[0]['perplexity'][0]:.2f}"
    )
    for recipe in recipes:
        results += work.measure(recipe, recipe.name)
    if not options.no_plan:
        results += work.plan(recipes, results, options.budget)

    header: dict[str, Any] = {
        "kind": "quality",
        "model": options.model,
        "text": options.text.name if options.text else "",
        "tokens": tokens,
        "window": len(windows[0]),
        "linear_bytes": sum(layer.wide_bytes for layer in model.layers),
        "device": torch.cuda.get_device_name(model.device) if model.device.type == "cuda" else str(model.device),
        "libraries": f"PyTorch {torch.__version__}, Transformers {transformers.__version__}",
    }
    advice = write_run(options.out, "pytorch", header, [result | {"verdict": "pass"} for result in results])
    work.progress.say(f"\n{advice.partition('report: ')[0]}")
    print(f"activations for `quantcheck accuracy --activations`: {options.out / ACTIVATIONS_NAME}")
    took = f"took {time.perf_counter() - started:.0f}s, {model.quantizing_seconds:.0f}s of it quantizing"
    print(f"{took}; report: {options.out / 'index.html'}")
