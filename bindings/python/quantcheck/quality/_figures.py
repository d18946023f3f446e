"""How far a model's predictions lie from the unquantized model's, with confidence intervals."""

import math
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy
import torch

from ._model import Model

LEAST_TOKENS = 16
_LONGEST_BLOCK = 64
_RESAMPLES = 2000
_ROWS_AT_ONCE = 64

Samples = numpy.ndarray[Any, numpy.dtype[numpy.float64]]


def interval(samples: Samples) -> list[float]:
    """The mean and its 95% interval. Neighbouring tokens are alike, so the bootstrap draws blocks of them."""
    length = min(max(len(samples) // LEAST_TOKENS, 1), _LONGEST_BLOCK)
    starts = numpy.arange(0, len(samples), length)
    sums, counts = numpy.add.reduceat(samples, starts), numpy.diff(starts, append=len(samples))
    draws = numpy.random.default_rng(0).integers(len(starts), size=(_RESAMPLES, len(starts)))
    low, high = numpy.quantile(sums[draws].sum(1) / counts[draws].sum(1), [0.025, 0.975])
    return [float(samples.mean()), float(low), float(high)]


def _compare(wanted: torch.Tensor, got: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    """For each token: the KL divergence, both models' losses, and whether their first choices agree."""
    p, q = wanted.double().log_softmax(-1), got.double().log_softmax(-1)
    divergence = torch.where(p > -math.inf, p.exp() * (p - q), 0).sum(-1)
    losses = [-side.gather(-1, tokens[:, None])[:, 0] for side in (p, q)]
    return torch.stack([divergence, *losses, (wanted.argmax(-1) == got.argmax(-1)).double()]).cpu()


class Baseline:
    """The unquantized model's logits. They take a vocabulary for each token, so they wait in a file."""

    def __init__(
        self, model: Model, windows: Sequence[torch.Tensor], folder: Path, advance: Callable[[], None]
    ) -> None:
        self._model, self._windows, self._advance = model, windows, advance
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115, it lasts as long as this object
        samples = []
        for window in windows:
            logits = model.logits(window)
            self._file.write(logits.cpu().contiguous().numpy().data)
            samples += self._samples(logits, logits, window)
        self.figures = self._summarise(samples)
        if "ruined" in self.figures:
            raise ValueError("the model gives NaN or Inf on this text, even unquantized")

    def _samples(self, wanted: torch.Tensor, got: torch.Tensor, window: torch.Tensor) -> list[torch.Tensor]:
        parts = zip(*(item.split(_ROWS_AT_ONCE) for item in (wanted, got, window[1:])), strict=True)
        samples = [_compare(*part) for part in parts]
        self._advance()
        return samples

    @staticmethod
    def _summarise(samples: Sequence[torch.Tensor]) -> dict[str, Any]:
        divergence, wide_loss, loss, agrees = torch.cat(list(samples), 1).numpy()
        if not (numpy.isfinite(divergence).all() and numpy.abs(loss).max() < math.log(numpy.finfo(float).max) / 2):
            return {"ruined": True}
        return {
            "kl": interval(divergence),
            "perplexity": [math.exp(bound) for bound in interval(loss)],
            "perplexity_ratio": [math.exp(bound) for bound in interval(loss - wide_loss)],
            "top1": interval(agrees),
        }

    def measure(self) -> dict[str, Any]:
        """The figures of the model as it is now."""
        self._file.seek(0)
        samples = []
        for window in self._windows:
            got = self._model.logits(window)
            wanted = torch.empty(got.shape)
            self._file.readinto(wanted.numpy().data)
            samples += self._samples(wanted.to(got.device), got, window)
        return self._summarise(samples)
