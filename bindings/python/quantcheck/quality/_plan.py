"""Which layers matter, and which of them to keep wide within a budget."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._model import Layer, Model
from ._recipes import Recipe

_RUN = 32


def rank_layers(
    model: Model, recipe: Recipe, windows: Sequence[torch.Tensor], advance: Callable[[], None]
) -> list[dict[str, Any]]:
    """Estimates the KL divergence that each layer's narrow weights cause alone. The worst comes first.

    To second order, a change d in a layer's output costs half the expected square of g.d, where g is the gradient
    there of the log-probability of tokens that the model itself draws. One backward pass gives g for every layer.
    Errors that tokens share add up before they are squared, so g.d is summed over runs of tokens. One sum for a
    whole window would catch all of that, but leave too few samples.
    """
    harm = dict.fromkeys((layer.name for layer in model.layers), 0.0)
    narrow_bytes: dict[str, int] = {}

    def add_harm(layer: Layer, x: torch.Tensor, gradient: torch.Tensor) -> None:
        restored, narrow_bytes[layer.name] = model.quantize_weight(recipe, layer)
        change = x @ (restored - layer.original.to(restored)).T
        terms = (gradient * change).sum(-1).reshape(-1).double()
        runs = torch.nn.functional.pad(terms, (0, -len(terms) % _RUN)).reshape(-1, _RUN).sum(-1)
        harm[layer.name] += float(runs.square().sum()) / 2

    def watch(layer: Layer, _: Any, inputs: Any, output: torch.Tensor) -> None:
        output.requires_grad_().register_hook(functools.partial(add_harm, layer, inputs[0].detach()))

    draws = torch.Generator().manual_seed(0)
    with contextlib.ExitStack() as hooks, torch.enable_grad():
        for layer in model.layers:
            hooks.enter_context(layer.module.register_forward_hook(functools.partial(watch, layer)))
        for window in windows:
            logits = model.logits(window)
            drawn = torch.multinomial(logits.detach().softmax(-1).cpu(), 1, generator=draws)[:, 0]
            loss: Any = torch.nn.functional.cross_entropy(logits, drawn.to(logits.device), reduction="sum")
            loss.backward()
            advance()
    tokens = sum(len(window) - 1 for window in windows)
    ranked = [
        {
            "name": layer.name,
            "kl": harm[layer.name] / tokens,
            "extra_bytes": layer.wide_bytes - narrow_bytes.get(layer.name, layer.wide_bytes),
        }
        for layer in model.layers
    ]
    return sorted(ranked, key=lambda layer: -layer["kl"])


def choose_wide(ranked: Sequence[dict[str, Any]], spare_bytes: float) -> list[str]:
    """Takes layers by the divergence that each byte removes, as long as they fit."""
    wide = []
    for layer in sorted(ranked, key=lambda layer: -layer["kl"] / max(layer["extra_bytes"], 1)):
        if layer["kl"] > 0 and layer["extra_bytes"] <= spare_bytes:
            wide.append(layer["name"])
            spare_bytes -= layer["extra_bytes"]
    return wide
