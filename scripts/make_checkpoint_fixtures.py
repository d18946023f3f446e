#!/usr/bin/env python3
"""Writes quantized checkpoints with the tools that users quantize with, all on the CPU.

Needs torch, safetensors, compressed-tensors, nvidia-modelopt and transformers. Each file's metadata names the tool,
and holds for each weight the SQNR that the tool's own decoder gives. With no --model, it is a small random one.
"""

import argparse
import math
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import torch
from compressed_tensors.compressors import ModelCompressor
from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config, preset_name_to_scheme
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from safetensors.torch import load_file, save_file
from transformers.integrations.finegrained_fp8 import Fp8Quantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

# ModelOpt's import needs a decorator that the newest torch has dropped. Nothing here runs under it.
vars(torch.jit).setdefault("script", lambda function: function)
from modelopt.torch.quantization.qtensor import MXFP4QTensor, NVFP4QTensor  # noqa: E402

# The tensors, by what follows the layer's name, and the weight as the tool decodes it.
Quantized = tuple[dict[str, torch.Tensor], torch.Tensor]


def with_compressed_tensors(preset: str, weight: torch.Tensor, group_size: int | None = None) -> Quantized:
    layer = torch.nn.Linear(weight.shape[1], weight.shape[0], bias=False, dtype=weight.dtype)
    layer.weight.data.copy_(weight)
    model = torch.nn.Sequential(layer)
    scheme = preset_name_to_scheme(preset, ["Linear"])
    scheme.weights.group_size = group_size or scheme.weights.group_size
    apply_quantization_config(model, QuantizationConfig(config_groups={"all": scheme}))
    # What a min-max observer does.
    groups = weight.unflatten(1, (-1, scheme.weights.group_size or weight.shape[1]))
    global_scale = None
    if hasattr(layer, "weight_global_scale"):
        global_scale = generate_gparam(weight.min(), weight.max())
        layer.weight_global_scale.data.copy_(global_scale)
    scales, zero_points = calculate_qparams(groups.amin(2), groups.amax(2), scheme.weights, global_scale)
    layer.weight_scale.data = scales
    if not scheme.weights.symmetric:
        layer.weight_zero_point.data = zero_points
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    tensors = {f".{name}": value.clone() for name, value in layer.state_dict().items()}
    compressor.decompress_model(model)
    return tensors, layer.weight.data


def as_int4(preset: str, group_size: int, weight: torch.Tensor) -> Quantized:
    """A model is loaded in bf16 before it is quantized, and that is the type which its scales get."""
    return with_compressed_tensors(preset, weight.bfloat16(), group_size)


def with_modelopt(weight: torch.Tensor) -> Quantized:
    codes, scale, global_scale = NVFP4QTensor.quantize(weight, 16)
    restored = codes.dequantize(torch.float32, scale=scale, double_scale=global_scale, block_sizes={-1: 16})
    return {".weight": codes._quantized_data, ".weight_scale": scale, ".weight_scale_2": global_scale}, restored


def as_gpt_oss(weight: torch.Tensor) -> Quantized:
    codes, scales = MXFP4QTensor.quantize(weight, 32)
    blocks = codes._quantized_data.reshape(1, weight.shape[0], -1, 16)
    scales = scales.reshape(blocks.shape[:-1])
    restored = convert_moe_packed_tensors(blocks, scales, dtype=torch.float32)[0].T
    return {"_blocks": blocks, "_scales": scales}, restored


def as_deepseek(weight: torch.Tensor) -> Quantized:
    config = SimpleNamespace(weight_block_size=(128, 128), scale_fmt="float")
    tensors = Fp8Quantize(SimpleNamespace(quantization_config=config)).convert({".weight": weight})
    scales = tensors[".weight_scale_inv"].repeat_interleave(128, 0).repeat_interleave(128, 1)
    return tensors, tensors[".weight"].float() * scales


# The file, the package, what a weight's sides must be multiples of, and the quantizer.
TOOLS: list[tuple[str, str, int, Callable[[torch.Tensor], Quantized]]] = [
    ("compressed-nvfp4", "compressed-tensors", 16, partial(with_compressed_tensors, "NVFP4A16")),
    ("compressed-mxfp4", "compressed-tensors", 32, partial(with_compressed_tensors, "MXFP4A16")),
    ("compressed-mxfp8", "compressed-tensors", 32, partial(with_compressed_tensors, "MXFP8A16")),
    ("compressed-fp8", "compressed-tensors", 1, partial(with_compressed_tensors, "FP8_DYNAMIC")),
    ("compressed-int4", "compressed-tensors", 128, partial(as_int4, "W4A16", 128)),
    ("compressed-int4-asym", "compressed-tensors", 32, partial(as_int4, "W4A16_ASYM", 32)),
    ("modelopt-nvfp4", "nvidia-modelopt", 16, with_modelopt),
    ("gpt-oss", "nvidia-modelopt", 32, as_gpt_oss),
    ("deepseek", "transformers", 128, as_deepseek),
]


def sqnr(original: torch.Tensor, restored: torch.Tensor) -> float:
    return 10 * math.log10(
        original.double().square().sum() / (restored.double() - original.double()).square().sum()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="quantize the matrices of this safetensors file")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "fixtures/checkpoints")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if args.model:
        originals = load_file(args.model)
    else:
        torch.manual_seed(0)
        originals = {"layer.weight": 0.02 * torch.randn(128, 128) * torch.rand(128, 1).add(0.25)}
        save_file(originals, args.out / "original.safetensors")

    for file, package, multiple, quantize in TOOLS:
        tensors: dict[str, torch.Tensor] = {}
        metadata = {"source": f"{package} {version(package)}"}
        for name, weight in originals.items():
            if (
                name.endswith(".weight")
                and weight.dim() == 2
                and all(side % multiple == 0 for side in weight.shape)
            ):
                parts, restored = quantize(weight)
                tensors |= {
                    name.removesuffix(".weight") + ending: part.contiguous() for ending, part in parts.items()
                }
                metadata[name] = f"{sqnr(weight, restored):.5f}"
        if tensors:
            save_file(tensors, args.out / f"{file}.safetensors", metadata)


if __name__ == "__main__":
    main()
