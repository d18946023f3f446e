"""A causal model whose linear layers can be quantized and put back."""

import contextlib
import functools
import hashlib
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from ._recipes import Recipe

_TYPES = {torch.float32: "f32", torch.bfloat16: "bf16", torch.float16: "f16"}
_SAMPLED_ELEMENTS = 1024


@dataclass(frozen=True)
class Layer:
    name: str
    module: Any
    original: torch.Tensor  # [outputs, inputs], on the host, in the checkpoint's type
    is_transposed: bool  # the module keeps it as [inputs, outputs]

    @property
    def wide_bytes(self) -> int:
        return int(self.original.numel() * self.original.element_size())

    def set_weight(self, weight: torch.Tensor) -> None:
        self.module.weight.data.copy_(weight.T if self.is_transposed else weight)


def _linear_layers(network: Any) -> list[Layer]:
    """The head stays wide, as it does in quantized checkpoints. A weight that layers share counts once."""
    head = network.get_output_embeddings()
    seen = {id(head.weight)} if head is not None else set()
    layers = []
    for name, module in network.named_modules():
        is_transposed = isinstance(module, transformers.pytorch_utils.Conv1D)
        if (is_transposed or isinstance(module, torch.nn.Linear)) and id(module.weight) not in seen:
            seen.add(id(module.weight))
            if module.weight.dtype not in _TYPES:
                raise ValueError(f"{name} holds {module.weight.dtype}; give a model that is not quantized yet")
            weight = module.weight.detach().T if is_transposed else module.weight.detach()
            layers.append(Layer(name, module, weight.clone(memory_format=torch.contiguous_format), is_transposed))
    if not layers:
        raise ValueError("the model has no linear layer to quantize")
    return layers


class Model:
    """It runs in f32, so that restored values are not rounded again."""

    def __init__(self, name: str, device: str | None) -> None:
        transformers.utils.logging.disable_progress_bar()
        transformers.utils.logging.set_verbosity_error()
        try:
            self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
            torch.zeros(1, device=self.device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"cannot use the device '{device}': {str(error).splitlines()[0]}") from None
        try:
            network, loaded = transformers.AutoModelForCausalLM.from_pretrained(
                name, dtype="auto", output_loading_info=True
            )
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        except Exception as error:  # each loader behind these has errors of its own
            raise ValueError(f"cannot load the model '{name}': {str(error).strip()[:400]}") from None
        if loaded["missing_keys"]:
            raise ValueError(f"the model '{name}' lacks weights, such as {min(loaded['missing_keys'])}")
        self.layers = _linear_layers(network)
        self.wide_bytes = sum(item.numel() * item.element_size() for item in network.parameters())
        self.fingerprint = self._fingerprint(network)
        self.network: Any = network.to(self.device, torch.float32).eval().requires_grad_(False)
        self.quantizing_seconds = 0.0

    @staticmethod
    def _fingerprint(network: Any) -> str:
        digest = hashlib.sha256(network.config.to_json_string().encode())
        for name, item in network.named_parameters():
            sample = item.detach().reshape(-1)[:: max(item.numel() // _SAMPLED_ELEMENTS, 1)]
            digest.update(name.encode() + sample.float().numpy().tobytes())
        return digest.hexdigest()

    def windows_of(self, text: str, tokens: int, window: int) -> list[torch.Tensor]:
        """Each starts with the token that opens a text, if the tokenizer has the habit of adding one."""
        window = min(window, getattr(self.network.config, "max_position_embeddings", None) or window)
        opening = [token for token in self.tokenizer("a").input_ids[:1] if token == self.tokenizer.bos_token_id]
        ids = self.tokenizer(text, add_special_tokens=False, truncation=True, max_length=tokens).input_ids
        step = max(window - len(opening), 1)
        pieces = (opening + ids[start : start + step] for start in range(0, len(ids), step))
        return [torch.tensor(piece, device=self.device) for piece in pieces if len(piece) > 1]

    def logits(self, window: torch.Tensor) -> torch.Tensor:
        """Of each token but the first, given those before it."""
        logits: torch.Tensor = self.network(window[None], use_cache=False).logits[0, :-1]
        return logits

    def round_trip(self, recipe: Recipe, matrix: torch.Tensor) -> tuple[torch.Tensor, int]:
        started = time.perf_counter()
        bits = (
            matrix.detach().cpu().contiguous().view(torch.int32 if matrix.dtype == torch.float32 else torch.int16)
        )
        restored, size = recipe.round_trip(bits.numpy(), _TYPES[matrix.dtype])
        self.quantizing_seconds += time.perf_counter() - started
        return torch.from_numpy(restored).to(self.device), size

    def quantize_weight(self, recipe: Recipe, layer: Layer) -> tuple[torch.Tensor, int]:
        try:
            return self.round_trip(recipe, layer.original)
        except ValueError as error:
            raise ValueError(f"the recipe '{recipe.name}' does not take {layer.name}: {error}") from None

    @contextlib.contextmanager
    def narrow_weights(self, recipe: Recipe, wide: Collection[str] = ()) -> Iterator[int]:
        """Gives the bytes of the whole model."""
        try:
            size = self.wide_bytes
            for layer in self.layers:
                if layer.name not in wide:
                    restored, narrow_bytes = self.quantize_weight(recipe, layer)
                    layer.set_weight(restored)
                    size += narrow_bytes - layer.wide_bytes
            yield size
        finally:
            for layer in self.layers:
                layer.set_weight(layer.original)

    @contextlib.contextmanager
    def narrow_activations(self, recipe: Recipe, wide: Collection[str] = ()) -> Iterator[None]:
        """Scales come from the window's own values."""
        for_tokens = recipe.for_activations()

        # Layers side by side often read one tensor, and tensors hash by identity.
        @functools.lru_cache(maxsize=1)
        def restored(x: torch.Tensor) -> torch.Tensor:
            return self.round_trip(for_tokens, x.reshape(-1, x.shape[-1]))[0].reshape(x.shape)

        with contextlib.ExitStack() as hooks:
            for layer in self.layers:
                if layer.name not in wide:
                    hook = layer.module.register_forward_pre_hook(
                        lambda _, inputs: (restored(inputs[0]), *inputs[1:])
                    )
                    hooks.enter_context(hook)
            yield

    def inputs_of_layers(self, window: torch.Tensor) -> dict[str, torch.Tensor]:
        """By the names that `accuracy --activations` looks for."""
        found: dict[str, torch.Tensor] = {}

        def keep(name: str, _: Any, inputs: Any) -> None:
            found[f"{name}.input"] = inputs[0].reshape(-1, inputs[0].shape[-1]).to("cpu", copy=True).contiguous()

        with contextlib.ExitStack() as hooks:
            for layer in self.layers:
                hooks.enter_context(layer.module.register_forward_pre_hook(functools.partial(keep, layer.name)))
            self.logits(window)
        return found
