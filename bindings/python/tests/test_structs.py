import ctypes
import os
import shutil
import subprocess

import pytest
from quantcheck import _structs


def test_the_structs_are_the_headers(fixtures):
    compiler = shutil.which(os.environ.get("CC", "cc")) or pytest.skip("no C compiler")
    checks = [f"QC_MAX_RANK == {_structs.MAX_RANK}", f"QC_INVALID == {_structs.INVALID}"]
    for name, struct in vars(_structs).items():
        if not name.startswith("qc_"):
            continue
        # These may grow at their end.
        compared = ">=" if name in ("qc_backend", "qc_result", "qc_explanation") else "=="
        checks.append(f"sizeof({name}) {compared} {ctypes.sizeof(struct)}")
        for field, _ in struct._fields_:
            if field != "reserved":
                checks.append(f"offsetof({name}, {field}) == {getattr(struct, field).offset}")
                checks.append(f"sizeof((({name} *)0)->{field}) == {getattr(struct, field).size}")
    source = "#include <quantcheck/engine.h>\n" + "".join(f'_Static_assert({c}, "{c}");\n' for c in checks)
    folders = [f"-I{fixtures.parent / name}" for name in ("ref/interface", "ref/include", "compare/engine/include")]
    subprocess.run([compiler, "-fsyntax-only", *folders, "-x", "c", "-"], input=source, text=True, check=True)
