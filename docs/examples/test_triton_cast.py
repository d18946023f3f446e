"""A Triton kernel under pytest, as it should be and with two planted faults. It needs an NVIDIA GPU."""

import pytest
import quantcheck
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def cast(x, q, count, FAULT: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    values = tl.clamp(tl.load(x + at, at < count, other=0), -127, 127)
    if FAULT != "rounding":
        values = libdevice.rint(values)
    tl.store(q + at, values.to(tl.int8), at <= count if FAULT == "mask" else at < count)


@pytest.mark.parametrize("fault", ["none", "rounding", "mask"])
@quantcheck.sweep("cast:element=int8,input=f32,shape=33x100,pattern=normal|ties", device="cuda")
def test_cast(x, out, fault):
    cast[(triton.cdiv(x.numel(), 256),)](x, out["q"], x.numel(), fault)
