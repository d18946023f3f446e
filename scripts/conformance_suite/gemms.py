"""Adapters of GEMMs. A case gives B as [N,K], and most of these kernels take its transpose."""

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

SHAPES = "1x128x256|16x128x768|33x256x512|64x384x1024|129x128x256|256x256x2048"
BF16_OUT: dict[str, Any] = {"shapes": SHAPES, "variants": "out=bf16", "seeds": 2, "multiples": (16, 16)}
HALF_OUT = BF16_OUT | {"variants": "out=bf16|f16", "seeds": 1}
BLOCKS = BF16_OUT | {"form": "gemm:scaling=block128", "multiples": (128, 128), "purpose": "FP8 GEMM, block scales"}
ROW_BIAS = {"form": "gemm:scaling=row,epilogue=bias", "purpose": "FP8 GEMM, row scales and bias"}
INT8 = "gemm:a=int8,scaling=row,epilogue=bias"
JIT: dict[str, Any] = {"shapes": "1x128x256|64x256x1024|257x128x512", "compiles_slowly": True}
CHAIN, PROMOTED = "model=hopper,promote=0", "model=hopper,promote=128"

VLLM_FP8 = "vllm/model_executor/layers/quantization/utils/fp8_utils.py"
SGLANG_GEMM = "sglang/kernels/ops/gemm/fp8_kernel.py"


@in_vllm("cutlass_scaled_mm", "gemm:scaling=tensor", arithmetic=f"{CHAIN},alpha=b-first", **HALF_OUT)
def vllm_cutlass_tensor(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out: Outputs) -> None:
    vllm().cutlass_scaled_mm(out["d"], a, b.T, scale_a, scale_b, None)


@in_vllm("cutlass_scaled_mm", "gemm:scaling=row", arithmetic=f"{CHAIN},alpha=b-first", **HALF_OUT)
def vllm_cutlass_row(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out: Outputs) -> None:
    vllm().cutlass_scaled_mm(out["d"], a, b.T, scale_a, scale_b.view(1, -1), None)


@in_vllm("cutlass_scaled_mm", arithmetic=f"{CHAIN},alpha=b-first,fused=1", **HALF_OUT, **ROW_BIAS)
def vllm_cutlass_row_bias(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Tensor, out: Outputs
) -> None:
    vllm().cutlass_scaled_mm(out["d"], a, b.T, scale_a, scale_b.view(1, -1), bias.view(-1))


@in_vllm("cutlass_scaled_mm", arithmetic=PROMOTED, **BLOCKS)
def vllm_cutlass_block128(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out: Outputs) -> None:
    vllm().cutlass_scaled_mm(out["d"], a, b.T, scale_a.T.contiguous().T, scale_b.T, None)


@in_vllm("cutlass_scaled_mm", INT8, arithmetic="model=exact,alpha=b-first,fused=1", **HALF_OUT)
def vllm_cutlass_int8(out: Outputs, **inputs: Tensor) -> None:
    vllm_cutlass_row_bias(out=out, **inputs)


@in_vllm(
    "cutlass_scaled_mm_azp", f"{INT8},zero_point_a=row", arithmetic="model=exact,alpha=b-first,fused=1", **HALF_OUT
)
def vllm_cutlass_int8_zero_point(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, zero_point_a: Tensor, bias: Tensor, out: Outputs
) -> None:
    sums = b.sum(1, dtype=torch.int32)
    vllm().cutlass_scaled_mm_azp(out["d"], a, b.T, scale_a, scale_b.view(1, -1), sums, zero_point_a, bias.view(-1))


def launch_block128(
    kernel: Any, tile_rows: int, a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, d: Tensor, **more: Any
) -> None:
    (m, k), n = a.shape, len(b)
    strides = (*a.stride(), *b.T.stride(), *d.stride(), *scale_a.stride(), *scale_b.T.stride())
    tiles = {"BLOCK_SIZE_M": tile_rows, "BLOCK_SIZE_N": 128, "BLOCK_SIZE_K": 128, "GROUP_SIZE_M": 32}
    grid = (triton.cdiv(m, tile_rows) * triton.cdiv(n, 128),)
    kernel[grid](a, b, d, scale_a, scale_b, m, n, k, 128, 128, *strides, **tiles, **more)


@in_vllm(
    "Triton: _w8a8_triton_block_scaled_mm, with 64-row tiles",
    arithmetic=f"{PROMOTED},chain_scale=a-first",
    **BLOCKS | {"variants": "out=bf16|f32", "seeds": 1},
)
def vllm_triton_block128(out: Outputs, **inputs: Tensor) -> None:
    kernel = triton_kernel(VLLM_FP8, "_w8a8_triton_block_scaled_mm")
    launch_block128(kernel, 64, d=out["d"], **inputs, A_LARGE=False, B_LARGE=False, C_LARGE=False, num_stages=2)


@in_sglang(
    "Triton: _w8a8_block_fp8_matmul, with 16-row tiles",
    arithmetic="model=hopper-mma-chain,promote=128,chain_scale=a-first",
    **BLOCKS | {"variants": "out=bf16|f32", "seeds": 1},
)
def sglang_triton_block128_tile16(out: Outputs, **inputs: Tensor) -> None:
    kernel = triton_kernel(SGLANG_GEMM, "_w8a8_block_fp8_matmul")
    launch_block128(kernel, 16, d=out["d"], **inputs, needs_masking=False, num_stages=3)


@in_sglang(
    "Triton: scaled_mm_kernel, with tiles of 64x64x256",
    arithmetic=f"{CHAIN},alpha=a-first,addends=each-rounded",
    **HALF_OUT,
    **ROW_BIAS,
)
def sglang_triton_row_bias(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Tensor, out: Outputs
) -> None:
    (m, k), n, d = a.shape, len(b), out["d"]
    kernel = triton_kernel(SGLANG_GEMM, "scaled_mm_kernel")[(triton.cdiv(m, 64) * triton.cdiv(n, 64),)]
    constants = (triton.language.float32, 64, 64, 256, 1 if m == 1 else 64, 64)
    kernel(a, b, scale_a, scale_b, d, bias, m, n, k, *a.stride(), *b.T.stride(), *d.stride(), *constants)


@in_torch("_scaled_mm", arithmetic=f"{PROMOTED},alpha=b-first", **BF16_OUT, **ROW_BIAS)
def torch_row_bias(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, bias: Tensor, out: Outputs, fast: bool = False
) -> None:
    options = {"out_dtype": out["d"].dtype, "use_fast_accum": fast, "out": out["d"]}
    torch._scaled_mm(a, b.T, scale_a, scale_b.view(1, -1), bias.view(-1), **options)


@in_torch("_scaled_mm, with use_fast_accum", arithmetic=f"{CHAIN},alpha=b-first", **BF16_OUT, **ROW_BIAS)
def torch_row_bias_fast(out: Outputs, **inputs: Tensor) -> None:
    torch_row_bias(out=out, fast=True, **inputs)


@in_torch(
    "_scaled_mm, to E4M3",
    "gemm:scaling=tensor",
    arithmetic=f"{PROMOTED},fused=1",
    **BF16_OUT | {"variants": "out=e4m3", "seeds": 2},
)
def torch_fp8_out(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out: Outputs) -> None:
    torch._scaled_mm(a, b.T, scale_a.view(()), scale_b.view(()), out_dtype=out["d"].dtype, out=out["d"])


@in_torch("nn.functional.linear", "gemm:a=bf16,epilogue=bias", arithmetic=CHAIN, **BF16_OUT)
def torch_bf16_linear(a: Tensor, b: Tensor, bias: Tensor, out: Outputs) -> Outputs:
    return {"d": torch.nn.functional.linear(a, b, bias.view(-1))}


@in_torch(
    "_int_mm",
    "gemm:a=int8",
    arithmetic="model=exact",
    shapes="24x128x256|32x128x768|40x256x512|64x384x1024|136x128x256|256x256x2048",
    variants="out=i32",
    seeds=2,
    multiples=(8, 8, 8),
)
def torch_int8(a: Tensor, b: Tensor, out: Outputs) -> None:
    torch._int_mm(a, b.T, out=out["d"])


@in_deepgemm("fp8_gemm_nt", arithmetic=PROMOTED, **BLOCKS | JIT | {"variants": "out=bf16", "seeds": 4})
def deepgemm_block128(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, out: Outputs) -> None:
    deep_gemm().fp8_gemm_nt((a, scale_a), (b, scale_b), out["d"])


@in_deepgemm("bf16_gemm_nt", "gemm:a=bf16", arithmetic=CHAIN, variants="out=f32", seeds=4, **JIT)
def deepgemm_bf16(a: Tensor, b: Tensor, out: Outputs) -> None:
    deep_gemm().bf16_gemm_nt(a, b, out["d"])


@in_deepgemm(
    "fp8_gemm_nt, with the recipe (1, 1, 128)",
    "gemm:scaling=block1x128,epilogue=residual",
    arithmetic=PROMOTED,
    variants="out=f32",
    seeds=4,
    **JIT | {"shapes": "64x128x512|128x256x1024|256x128x256"},
)
def deepgemm_1x128_both(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, residual: Tensor, out: Outputs
) -> None:
    d = out["d"].copy_(residual)
    deep_gemm().fp8_gemm_nt((a, scale_a), (b, scale_b), d, c=d, recipe=(1, 1, 128))


@in_deepgemm(
    "m_grouped_fp8_gemm_nt_masked",
    "grouped-gemm:form=masked,scaling=block128,groups=4,group_m=random",
    arithmetic=PROMOTED,
    variants="out=bf16",
    seeds=5,
    **JIT | {"shapes": "64x128x256|256x256x512"},
)
def deepgemm_masked(a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, counts: Tensor, out: Outputs) -> None:
    deep_gemm().m_grouped_fp8_gemm_nt_masked((a, scale_a), (b, scale_b), out["d"], counts.view(-1), a.shape[1])


@in_deepgemm(
    "m_grouped_fp8_gemm_nt_contiguous",
    "grouped-gemm:form=contiguous,scaling=block128,group_m=33/0/130/128",
    arithmetic=PROMOTED,
    variants="out=bf16",
    seeds=5,
    **JIT | {"shapes": "512x128x256|640x256x512"},
)
def deepgemm_contiguous(
    a: Tensor, b: Tensor, scale_a: Tensor, scale_b: Tensor, row_groups: Tensor, out: Outputs
) -> None:
    deep_gemm().m_grouped_fp8_gemm_nt_contiguous((a, scale_a), (b, scale_b), out["d"], row_groups.view(-1))
