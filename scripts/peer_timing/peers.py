"""The other libraries' kernels for a case. Each gets its scales laid out as it likes them, outside the timing."""

from collections.abc import Iterator
from functools import partial

import torch
from conformance_suite import quantizers
from conformance_suite.libraries import deep_gemm, vllm
from quantcheck import Case
from torch import Tensor

from .ours import Launch, Operands

Peers = Iterator[tuple[str, Launch]]

# Our own recipes, and the kernel of vLLM's that does the same job with slightly different arithmetic.
COUNTERPARTS = {
    ("static", "e4m3"): "vllm-static-fp8",
    ("tensor", "e4m3"): "vllm-tensor-fp8",
    ("token", "e4m3"): "vllm-token-fp8",
    ("block", "e4m3"): "vllm-group-fp8",
    ("static", "int8"): "vllm-static-int8",
    ("token", "int8"): "vllm-token-int8",
    ("block", "int8"): "vllm-group-int8",
}


def column_major(scales: Tensor) -> Tensor:
    return deep_gemm().get_mn_major_tma_aligned_tensor(scales)


def block_scaled(case: Case, x: Operands) -> Peers:
    a, b, scale_b, d = x["in.a"], x["in.b"], x["in.scale_b"], x["out.d"]
    if case.keys.get("layout") != "deepgemm-mn" or len(a) % 4:
        return
    scale_a = x["in.scale_a"].view(-1, len(a)).T
    yield "DeepGEMM", partial(deep_gemm().fp8_gemm_nt, (a, scale_a), (b, scale_b), d)
    yield "vLLM", partial(vllm().cutlass_scaled_mm, d, a, b.T, scale_a, scale_b.T, None)


def row_scaled(case: Case, x: Operands) -> Peers:
    a, b, d = x["in.a"], x["in.b"], x["out.d"]
    scales = x["in.scale_a"].view(-1, 1), x["in.scale_b"].view(1, -1)
    promote = case.keys.get("promote", "0")
    if promote == "0":
        yield "vLLM", partial(vllm().cutlass_scaled_mm, d, a, b.T, *scales, None)
    if promote in ("0", "128") and a.dtype != torch.int8:
        options = {"out_dtype": d.dtype, "use_fast_accum": promote == "0", "out": d}
        yield "PyTorch", partial(torch._scaled_mm, a, b.T, *scales, **options)


def experts(x: Operands) -> Peers:
    a, b, d = (x["in.a"], column_major(x["in.scale_a"])), (x["in.b"], x["in.scale_b"]), x["out.d"]
    if "in.counts" in x:
        counts = x["in.counts"].view(-1)
        expected = max(int(counts.float().mean()), 1)
        yield "DeepGEMM", partial(deep_gemm().m_grouped_fp8_gemm_nt_masked, a, b, d, counts, expected)
    else:
        yield (
            "DeepGEMM",
            partial(deep_gemm().m_grouped_fp8_gemm_nt_contiguous, a, b, d, x["in.row_groups"].view(-1)),
        )


def quantizer(case: Case, x: Operands) -> Peers:
    recipe = COUNTERPARTS.get((case.keys["recipe"], case.keys.get("element", "")), case.keys["recipe"])
    if not set(case.keys) <= {"recipe", "element", "input", "counts", "shape", "pattern"}:
        return
    inputs = {name[3:]: tensor for name, tensor in x.items() if name.startswith("in.")}
    outputs = {name[4:]: tensor for name, tensor in x.items() if name.startswith("out.")}
    if "residual" in outputs:
        outputs["residual"] = inputs["residual"]  # vLLM adds in place, and its adapter then copies nothing
    for adapter in quantizers.ADAPTERS:
        types = adapter.variants.partition(",")[0].removeprefix("input=").split("|")
        if (
            adapter.name == recipe
            and adapter.library == "vLLM"
            and adapter.takes(case)
            and case.keys["input"] in types
        ):
            yield "vLLM", partial(adapter.call, out=outputs, **inputs)


def peers_of(case: Case, operands: Operands) -> dict[str, Launch]:
    """By their libraries' names."""
    scaling = case.keys.get("scaling")
    if case.op == "quantize":
        return dict(quantizer(case, operands))
    if "epilogue" in case.keys or case.keys.get("out") != "bf16":
        return {}
    if case.op == "grouped-gemm" and scaling == "block128" and case.keys.get("form") in ("masked", "contiguous"):
        return dict(experts(operands))
    if case.op == "gemm" and scaling in ("block128", "row"):
        return dict((block_scaled if scaling == "block128" else row_scaled)(case, operands))
    return {}
