"""Fills in the outputs of exported per-token int8 cases: from_pytorch.py EXPORTED_DIR ANSWERED_DIR."""

import sys
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

for path in Path(sys.argv[1]).glob("*.safetensors"):
    with safe_open(path, "pt") as file:
        x, metadata = file.get_tensor("in.x"), file.metadata()
    # Your kernel goes here.
    scale = x.float().abs().amax(dim=-1, keepdim=True) / 127
    q = (x.float() * (1 / scale)).round().clamp(-127, 127).to(torch.int8)
    save_file({"in.x": x, "out.q": q, "out.scale": scale}, Path(sys.argv[2]) / path.name, metadata)
