"""Times assert_matches beside what it replaces: a reference in PyTorch on the CPU, and then assert_close.

Both sides take their threads from OMP_NUM_THREADS. Each time is the best of several, and the sides take turns.
"""

import time
from collections.abc import Callable

import quantcheck
import torch

SIZE, ROUNDS = 4096, 7
Outputs = dict[str, torch.Tensor]


def in_groups(x: torch.Tensor, group: int) -> Outputs:
    blocks = x.float().view(len(x), -1, group)
    scale = blocks.abs().amax(-1, keepdim=True).clamp(min=1e-10) / 448
    return {"q": (blocks / scale).clamp(-448, 448).to(torch.float8_e4m3fn).view_as(x), "scale": scale[..., 0]}


PEERS: dict[str, Callable[[torch.Tensor], Outputs]] = {
    "cast:element=e4m3": lambda x: {"q": x.clamp(-448, 448).to(torch.float8_e4m3fn)},
    "token": lambda x: in_groups(x, SIZE),
    "vllm-token-fp8": lambda x: in_groups(x, SIZE),
    "vllm-triton-group-fp8": lambda x: in_groups(x, 128),
}


def compare(case: str, peer: Callable[[torch.Tensor], Outputs], x: torch.Tensor) -> None:
    outputs, peers_outputs = quantcheck.reference(case, {"x": x}), peer(x)
    ours, theirs = [], []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        quantcheck.assert_matches(case, {"x": x}, outputs)
        middle = time.perf_counter()
        torch.testing.assert_close(peers_outputs, peer(x))
        ours.append(middle - start)
        theirs.append(time.perf_counter() - middle)
    print(f"{case:24}{min(ours) * 1e3:8.1f} ms{min(theirs) * 1e3:8.1f} ms{min(theirs) / min(ours):8.1f}")


if __name__ == "__main__":
    print(f"{SIZE}x{SIZE} bf16, {torch.get_num_threads()} threads, PyTorch {torch.__version__}")
    print(f"{'case':24}{'quantcheck':>11}{'PyTorch':>11}{'ratio':>8}")
    values = torch.randn(SIZE, SIZE, generator=torch.Generator().manual_seed(0)).bfloat16()
    for name, function in PEERS.items():
        compare(name, function, values)
