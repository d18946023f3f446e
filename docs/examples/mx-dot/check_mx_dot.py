"""Checks mx_dot under cocotb and Icarus Verilog, on quantcheck's own stimuli. Give --fault to see it fail."""

import sys
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
import quantcheck
from cocotb.triggers import Timer
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

CASE = "dot:scaling=mx,model=custom,align=exact,sum_rounding=nearest-even"
TRANSACTIONS = 1024


async def drive(dut: Any, inputs: dict[str, Any]) -> Any:
    """Returns d for each row. A row's bytes are a port's bits, with element 0 lowest."""
    results = np.zeros((1, TRANSACTIONS), np.uint32)
    for row in range(TRANSACTIONS):
        for name, rows in inputs.items():
            getattr(dut, name).value = int.from_bytes(rows.reshape(TRANSACTIONS, -1)[row].tobytes(), "little")
        await Timer(1)
        results[0, row] = int(dut.d.value)
    return results.view(np.float32)


@cocotb.test()  # type: ignore[misc, unused-ignore]
async def every_bit_matches(dut: Any) -> None:
    dut.fault.value = int("fault" in cocotb.plusargs)
    for pattern in ("bits", "wide", "tails"):
        inputs = quantcheck.make_inputs(f"{CASE},shape={TRANSACTIONS}x32,pattern={pattern}")
        quantcheck.assert_matches(CASE, inputs, {"d": await drive(dut, inputs)})


if __name__ == "__main__":
    runner = get_runner("icarus")
    runner.build(sources=[Path(__file__).with_name("mx_dot.v")], hdl_toplevel="mx_dot")
    plusargs = ["+fault"] if "--fault" in sys.argv else []
    tests, failures = get_results(runner.test(Path(__file__).stem, "mx_dot", plusargs=plusargs))
    sys.exit(1 if failures or not tests else 0)
