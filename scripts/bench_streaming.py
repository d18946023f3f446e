#!/usr/bin/env python3
"""Shows how the time and the memory of `quantcheck accuracy` grow, on made-up bf16 models of several sizes.

Half of each model is one tensor, and the rest are 4096x4096. Options after `--` go to quantcheck.
"""

import argparse
import json
import os
import random
import struct
import subprocess
import tempfile
import time
from pathlib import Path

SIDE = 4096
TENSOR_BYTES = 2 * SIDE * SIDE


def write_model(path: Path, gigabytes: float) -> None:
    count = max(round(gigabytes * 1e9 / TENSOR_BYTES), 2)
    header = {}
    start = 0
    for index, parts in enumerate([count // 2] + [1] * (count - count // 2)):
        offsets = [start, start := start + parts * TENSOR_BYTES]
        header[f"layers.{index}.weight"] = {"dtype": "BF16", "shape": [parts * SIDE, SIDE], "data_offsets": offsets}
    rows = b"".join(struct.pack("<f", random.gauss(0, 0.02))[2:] for _ in range(16 * SIDE))
    with path.open("wb") as file:
        text = json.dumps(header).encode()
        file.write(struct.pack("<Q", len(text)) + text)
        for _ in range(start // len(rows)):
            file.write(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(Path(__file__).parent.parent / "build/bin/quantcheck"))
    parser.add_argument("--gigabytes", type=float, nargs="+", default=[1, 3, 10])
    parser.add_argument("options", nargs="*")
    args = parser.parse_args()
    random.seed(0)
    for gigabytes in args.gigabytes:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / "model.safetensors"
            write_model(model, gigabytes)
            started = time.perf_counter()
            command = [args.program, "accuracy", str(model), "--out", folder, *args.options]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
                _, status, usage = os.wait4(child.pid, 0)
            if status:
                raise SystemExit("quantcheck failed")
            print(
                f"{model.stat().st_size / 1e9:5.1f} GB: {time.perf_counter() - started:6.1f} s, "
                f"{usage.ru_utime:6.1f} s in the program, {usage.ru_stime:6.1f} s in the kernel, "
                f"{usage.ru_maxrss / 1e3:4.0f} MB at most"
            )


if __name__ == "__main__":
    main()
