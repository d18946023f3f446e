"""Adapters of quantizers. Each is launched as its library's own wrapper launches it, but into guarded outputs."""

import functools
from typing import Any

import torch
import triton
from torch import Tensor

from .adapter import Adapter, Outputs, registrar
from .libraries import deep_gemm, triton_kernel, vllm

ADAPTERS: list[Adapter] = []
in_vllm, in_sglang, in_torch, in_deepgemm = (
    registrar(ADAPTERS, n) for n in ("vLLM", "SGLang", "PyTorch", "DeepGEMM")
)

ANY_TYPE, HALVES = "input=bf16|f16|f32", "input=bf16|f16"
ROWS: dict[str, Any] = {"shapes": "1x128|3x36|33x1000|257x512|8x7168", "variants": ANY_TYPE}
GROUPS: dict[str, Any] = {"shapes": "1x128|3x384|33x1024|257x512|8x7168", "variants": ANY_TYPE, "multiples": (128,)}
GATED: dict[str, Any] = {"shapes": "1x256|3x768|33x1024|257x512|8x7168", "variants": HALVES, "multiples": (256,)}
EPSILON, AMAX_FLOOR = 1e-6, 1e-10

VLLM_FP8 = "vllm/model_executor/layers/quantization/utils/fp8_utils.py"
VLLM_INT8 = "vllm/model_executor/layers/quantization/utils/int8_utils.py"
SGLANG_FP8 = "sglang/kernels/ops/quantization/fp8_kernel.py"


def launch_for(cols: int) -> dict[str, int]:
    block = triton.next_power_of_2(cols)
    return {"BLOCK": block, "num_warps": min(max(block // 256, 1), 8), "num_stages": 1}


@in_vllm("static_scaled_fp8_quant", purpose="FP8 with a given scale", **ROWS)
def vllm_static_fp8(x: Tensor, scale: Tensor, out: Outputs) -> None:
    vllm().static_scaled_fp8_quant(out["q"], x, scale.view(1))


@in_vllm(
    "dynamic_scaled_fp8_quant",
    "block=tensor; out.scale = amax(in.x) / 448\n"
    "out.q = e4m3(min(in.x * where(out.scale == 0, 0, 1 / out.scale), 448))",
    **ROWS,
)
def vllm_tensor_fp8(x: Tensor, out: Outputs) -> None:
    vllm().dynamic_scaled_fp8_quant(out["q"], x, out["scale"].view(1))


@in_vllm("dynamic_per_token_scaled_fp8_quant", purpose="FP8 by token", **ROWS)
def vllm_token_fp8(x: Tensor, out: Outputs) -> None:
    vllm().dynamic_per_token_scaled_fp8_quant(out["q"], x, out["scale"], None)


@in_vllm("dynamic_per_token_scaled_fp8_quant, with scale_ub", **ROWS)
def vllm_token_fp8_bounded(x: Tensor, bound: Tensor, out: Outputs) -> None:
    vllm().dynamic_per_token_scaled_fp8_quant(out["q"], x, out["scale"], bound.view(1))


@in_vllm("per_token_group_fp8_quant", purpose="FP8 by groups of 128", **GROUPS)
def vllm_group_fp8(x: Tensor, out: Outputs, pow2: bool = False) -> None:
    vllm().per_token_group_fp8_quant(x, out["q"], out["scale"], 128, AMAX_FLOOR, -448.0, 448.0, pow2, False, False)


@in_vllm("per_token_group_fp8_quant, with scale_ue8m0", purpose="FP8 with powers of two", **GROUPS)
def vllm_group_fp8_pow2(x: Tensor, out: Outputs) -> None:
    vllm_group_fp8(x, out, True)


@in_vllm("per_token_group_quant_int8", purpose="INT8 by groups of 128", **GROUPS)
def vllm_group_int8(x: Tensor, out: Outputs) -> None:
    vllm().per_token_group_quant_int8(x, out["q"], out["scale"], 128, AMAX_FLOOR, -128.0, 127.0)


@in_vllm("static_scaled_int8_quant", **ROWS)
def vllm_static_int8(x: Tensor, scale: Tensor, out: Outputs) -> None:
    vllm().static_scaled_int8_quant(out["q"], x, scale, None)


@in_vllm("dynamic_scaled_int8_quant", purpose="INT8 by token", **ROWS)
def vllm_token_int8(x: Tensor, out: Outputs) -> None:
    vllm().dynamic_scaled_int8_quant(out["q"], x, out["scale"], None)


# It takes any shape, but every failure would shrink to one column, whose range is 0.
@in_vllm("dynamic_scaled_int8_quant, with azp", multiples=(2,), **ROWS)
def vllm_token_int8_zero_point(x: Tensor, out: Outputs) -> None:
    vllm().dynamic_scaled_int8_quant(out["q"], x, out["scale"], out["zero_point"])


@in_vllm("silu_and_mul_quant", shapes="1x256|3x74|33x1000|257x512|8x7168", variants=HALVES)
def vllm_silu_static_fp8(x: Tensor, scale: Tensor, out: Outputs) -> None:
    vllm().silu_and_mul_quant(out["q"], x, scale)


@in_vllm("silu_and_mul_per_block_quant", purpose="SiLU, then FP8 by groups", **GATED)
def vllm_silu_group_fp8(x: Tensor, out: Outputs) -> None:
    vllm().silu_and_mul_per_block_quant(out["q"], x, out["scale"], 128)


@in_vllm(
    "persistent_masked_m_silu_mul_quant",
    shapes="1x1x256|4x8x512|3x33x768|8x16x2048|3x4x8192",
    variants="input=bf16,counts=1",
    seeds=2,
    multiples=(256,),
)
def vllm_silu_masked_fp8(x: Tensor, counts: Tensor, out: Outputs) -> None:
    vllm().persistent_masked_m_silu_mul_quant(x, counts.view(-1), out["q"], out["scale"], False)


@in_vllm("rms_norm_static_fp8_quant", **ROWS)
def vllm_rmsnorm_static_fp8(x: Tensor, weight: Tensor, scale: Tensor, out: Outputs) -> None:
    vllm().rms_norm_static_fp8_quant(out["q"], x, weight.view(-1), scale, EPSILON)


@in_vllm("fused_add_rms_norm_static_fp8_quant", **ROWS)
def vllm_add_rmsnorm_static_fp8(x: Tensor, residual: Tensor, weight: Tensor, scale: Tensor, out: Outputs) -> None:
    in_place = out["residual"].copy_(residual)
    vllm().fused_add_rms_norm_static_fp8_quant(out["q"], x, in_place, weight.view(-1), scale, EPSILON)


@in_vllm("rms_norm_dynamic_per_token_quant", **ROWS)
def vllm_rmsnorm_token_fp8(x: Tensor, weight: Tensor, out: Outputs) -> None:
    vllm().rms_norm_dynamic_per_token_quant(out["q"], x, weight.view(-1), out["scale"], EPSILON, None, None)


@in_vllm("rms_norm_per_block_quant", **GROUPS)
def vllm_rmsnorm_group_fp8(x: Tensor, weight: Tensor, out: Outputs) -> None:
    vllm().rms_norm_per_block_quant(out["q"], x, weight.view(-1), out["scale"], EPSILON, None, None, 128, False)


@in_vllm("Triton: _per_token_group_quant_fp8", purpose="FP8 by groups of 128", **GROUPS)
def vllm_triton_group_fp8(x: Tensor, out: Outputs, pow2: bool = False) -> None:
    kernel = triton_kernel(VLLM_FP8, "_per_token_group_quant_fp8")[(x.numel() // 128,)]
    kernel(
        x, out["q"], out["scale"], 128, x.shape[1], x.stride(0), AMAX_FLOOR, -448.0, 448.0, pow2, **launch_for(128)
    )


@in_vllm("Triton: _per_token_group_quant_fp8, with use_ue8m0", purpose="FP8 with powers of two", **GROUPS)
def vllm_triton_group_fp8_pow2(x: Tensor, out: Outputs) -> None:
    vllm_triton_group_fp8(x, out, True)


@in_vllm("Triton: _per_token_quant_int8", purpose="INT8 by token", **ROWS)
def vllm_triton_token_int8(x: Tensor, out: Outputs) -> None:
    rows, cols = x.shape
    kernel = triton_kernel(VLLM_INT8, "_per_token_quant_int8", "round_int8")[(rows,)]
    kernel(x, out["q"], out["scale"], cols, cols, cols, **launch_for(cols))


@in_vllm(
    "Triton: _per_token_group_quant_int8",
    "block=1x128; out.scale = div_full(max(amax(in.x), 1e-10), 127)\n"
    "out.q = int8(trunc(max(div_full(in.x, out.scale), -128)))",
    purpose="INT8 by groups of 128",
    **GROUPS,
)
def vllm_triton_group_int8(x: Tensor, out: Outputs) -> None:
    kernel = triton_kernel(VLLM_INT8, "_per_token_group_quant_int8")[(x.numel() // 128,)]
    kernel(x, out["q"], out["scale"], 128, 128, AMAX_FLOOR, -128, 127, **launch_for(128))


@in_vllm(
    "Triton: _silu_mul_per_token_group_quant_fp8_colmajor",
    shapes="128x256|128x768|256x512|384x256|128x2048",
    variants=HALVES,
    multiples=(128, 256),
    purpose="SiLU, then FP8 by groups",
)
def vllm_triton_silu_group_fp8(x: Tensor, out: Outputs) -> Outputs:
    rows, cols = x.shape
    scale = out["scale"].new_empty(cols // 256, rows).T
    kernel = triton_kernel(VLLM_FP8, "_silu_mul_per_token_group_quant_fp8_colmajor")[(rows // 8, cols // 256)]
    no_clamp, plain_silu = 0.0, (1.0, 0.0)
    constants = (-448.0, 448.0, False, False, 128, 8, 128, 0)
    kernel(x, out["q"], scale, None, rows, cols, rows, AMAX_FLOOR, no_clamp, *plain_silu, *constants)
    return {"scale": scale}


@in_sglang("Triton: _per_token_group_quant_8bit", purpose="FP8 by groups of 128", **GROUPS)
def sglang_triton_group_fp8(x: Tensor, out: Outputs) -> None:
    kernel = triton_kernel(SGLANG_FP8, "_per_token_group_quant_8bit")[(x.numel() // 128,)]
    kernel(x, out["q"], out["scale"], 128, 128, AMAX_FLOOR, -448.0, 448.0, **launch_for(128))


@in_sglang("Triton: _static_quant_fp8", purpose="FP8 with a given scale", **ROWS)
def sglang_triton_static_fp8(x: Tensor, scale: Tensor, out: Outputs) -> None:
    rows, cols = x.shape
    kernel = triton_kernel(SGLANG_FP8, "_static_quant_fp8")[(rows,)]
    constants = {"FP8_DTYPE": triton.language.float8e4nv, "REPEAT_SCALE": False, **launch_for(cols)}
    kernel(x, out["q"].view(torch.uint8), scale, None, cols, cols, -448.0, 448.0, **constants)


def token_fp8(x: Tensor) -> Outputs:
    scale = x.float().abs().amax(-1, keepdim=True).clamp(min=1e-12) / 448
    return {"q": (x.float() / scale).clamp(-448, 448).to(torch.float8_e4m3fn), "scale": scale}


@functools.cache
def compiled_token_fp8() -> Any:
    # Past this limit, torch.compile would fall back to eager mode.
    torch._dynamo.config.recompile_limit = 256
    return torch.compile(token_fp8, dynamic=True, fullgraph=True)


@in_torch("eager: s = max(amax, 1e-12) / 448; q = clamp(x / s)", purpose="FP8 by token", **ROWS)
def torch_eager_token_fp8(x: Tensor, out: Outputs) -> Outputs:
    return token_fp8(x)


@in_torch(
    "torch.compile of the same",
    shapes="3x36|2x128|33x1000|257x512|8x7168",
    variants=ANY_TYPE,
    purpose="FP8 by token",
    compiles_slowly=True,
)
def torch_compiled_token_fp8(x: Tensor, out: Outputs) -> Any:
    return compiled_token_fp8()(x.clone())


# The built-in recipe deepgemm-cast-on-cuda is of another version, which divides by a Python number.
@in_deepgemm(
    "per_token_cast_to_fp8",
    "block=1x128; out.scale = max_nan(amax_nan(in.x), 1e-4) / 448; out.q = e4m3(in.x * (1 / out.scale))",
    purpose="FP8 by groups of 128",
    **ROWS,
)
def deepgemm_cast(x: Tensor, out: Outputs) -> Outputs:
    return dict(zip(("q", "scale"), deep_gemm().per_token_cast_to_fp8(x, use_ue8m0=False), strict=True))
