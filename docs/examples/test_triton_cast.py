"""A Triton kernel under pytest, as it should be and with two planted faults. It needs an NVIDIA GPU with FP8."""

import pytest
import quantcheck
import triton
import triton.language as tl


@triton.jit
def cast(x, q, count, ROUNDING: tl.constexpr, STORED_PAST_THE_END: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.load(x + at, at < count, other=0)
    tl.store(q + at, values.to(tl.float8e4nv, fp_downcast_rounding=ROUNDING), at < count + STORED_PAST_THE_END)


@pytest.mark.parametrize("fault", ["none", "rounding", "mask"])
@quantcheck.sweep("cast:element=e4m3,input=f32,shape=33x100,pattern=normal|ties", device="cuda")
def test_cast(x, out, fault):
    rounding = "rtz" if fault == "rounding" else "rtne"
    cast[(triton.cdiv(x.numel(), 256),)](x, out["q"], x.numel(), rounding, int(fault == "mask"))
