"""Kernels in NumPy, which share no arithmetic with the engine, and what the tests do with them."""

import os
import subprocess
import sys

import ml_dtypes
import numpy

TOKEN = "block=row; out.scale = max(amax(in.x), 1e-10) / 448; out.q = e4m3(in.x / out.scale)"
CAST = "cast:element=e4m3,input=f32"


def sample(*shape, dtype=ml_dtypes.bfloat16):
    return numpy.random.default_rng(0).standard_normal(shape).astype(dtype)


def to_e4m3(values):
    with numpy.errstate(all="ignore"):
        return numpy.clip(values, -448, 448).astype(ml_dtypes.float8_e4m3fn)


def token(x):
    with numpy.errstate(all="ignore"):
        x = x.astype(numpy.float32)
        amax = numpy.fmax.reduce(abs(x), -1, keepdims=True, initial=0)
        scale = numpy.maximum(amax, numpy.float32(1e-10)) / numpy.float32(448)
        return {"q": to_e4m3(x / scale), "scale": scale}


def cast(x):
    return {"q": to_e4m3(x)}


def truncating_cast(x):
    q = to_e4m3(x)
    return {"q": (q.view(numpy.uint8) - (abs(q.astype(numpy.float32)) > abs(x))).view(q.dtype)}


def crashing_cast(x):
    if x.shape[0] == 2:
        os.abort()
    return cast(x)


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "quantcheck", *map(str, arguments)], capture_output=True, text=True
    )
