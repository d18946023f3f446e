"""Loads single kernels from unzipped wheels, without importing the servers around them."""

import ast
import functools
import importlib
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import torch
import triton

folder = Path()  # the command sets it


def version_of(library: str) -> str:
    if library == "PyTorch":
        return str(torch.__version__)
    if library == "DeepGEMM":
        source = (folder / "vllm/third_party/deep_gemm/__init__.py").read_text()
        own = source.partition("__version__ = ")[2].split()[0].strip("'\"")
        return f"{own}, as in vLLM {version_of('vLLM')}"
    return next(folder.glob(f"{library.lower()}-*.dist-info")).stem.partition("-")[2]


@functools.cache
def vllm() -> Any:
    torch.ops.load_library(folder / "vllm/_C_stable_libtorch.abi3.so")
    return torch.ops._C


@functools.cache
def deep_gemm() -> Any:
    if nvcc := shutil.which("nvcc"):
        os.environ.setdefault("CUDA_HOME", str(Path(nvcc).resolve().parent.parent))
    sys.path.append(str(folder / "vllm/third_party"))
    return importlib.import_module("deep_gemm")


@functools.cache
def triton_kernel(file: str, name: str, *helpers: str) -> Any:
    """Runs only the named definitions of a file. Where there is one for each platform, CUDA's comes last."""
    path = folder / file
    functions = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.FunctionDef)]
    last = {node.name: node for node in sorted(functions, key=lambda node: node.lineno)}
    scope = {"__name__": path.stem, "triton": triton, "tl": triton.language}
    exec(compile(ast.Module([last[each] for each in (*helpers, name)], []), path, "exec"), scope)
    return scope[name]
