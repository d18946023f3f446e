"""Holds the manual to the program. scripts/manual runs it.

Each page gets a folder that looks like a checkout, with the files that a reader would bring. Then, in order:

  sh        each command must exit with 0, or with N if it ends in `# exits N`
  console   each `$ command` must print the lines below it, where `...` stands for any lines
  text      a block that starts with `# NAME` is saved as that file
  c, cmake  the block must be a part of a file under docs/examples

A command for a GPU backend must get as far as asking for the GPU. One that ends in `# needs ...` is left out.
Links must lead somewhere, and the flags of a command that the prose names must exist.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LOOKS_LIKE_COMMAND = r"(\$ |(build/bin/)?quantcheck [a-z]|scripts/)"
NEEDS_GPU = re.compile(r"--(backend|peer) (cuda|cublaslt)\b")
RUN_BY_CI_ITSELF = re.compile(r"(scripts/(test|lint|manual|fuzz)|\.ci/run|pip install)\b")


def shell(command: str, folder: Path) -> tuple[int, str]:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=os.environ | {"HOME": str(folder), "CUDA_VISIBLE_DEVICES": "", "OMP_WAIT_POLICY": "passive"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def exported(case: str, tensor: str, dtype: str) -> "numpy.typing.NDArray[numpy.generic]":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["quantcheck", "export", case, "--hex", "--out", folder], check=True, capture_output=True)
        lines = next(Path(folder).glob(f"*/{tensor}.hex")).read_text().splitlines()
    return numpy.array([int(line, 16) for line in lines if not line.startswith("//")], dtype).reshape(64, -1)


def furnish(folder: Path) -> None:
    for name in ("build", "compare", "docs", "fixtures", "gpu", "ref", "reports", "scripts"):
        (folder / name).symlink_to(ROOT / name)
    for name, fixture in {
        "path/to/model/model.safetensors": "checkpoints/original",
        "path/to/quantized/model.safetensors": "checkpoints/modelopt-nvfp4",
        "model.safetensors": "checkpoints/original",
        "dump.safetensors": "vectors/quantize/torchao-mx-e2m1-even-bf16",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / f"fixtures/{fixture}.safetensors", folder / name)

    mxfp4 = "quantize:recipe=mx,element=e2m1,input=f32,shape=64x128"
    for name in ("x.npy", "weights.npy"):
        numpy.save(folder / name, exported(mxfp4, "in.x", "uint32").view("float32"))
    numpy.save(folder / "q.npy", exported(mxfp4, "expected.q", "uint8"))
    exported(mxfp4, "expected.scale", "uint8").tofile(folder / "scale.bin")
    cast = "cast:element=e4m3,input=bf16,shape=64x128"
    exported(cast, "in.x", "uint16").tofile(folder / "x.bin")
    numpy.savetxt(folder / "q.hex", exported(cast, "expected.q", "uint8").ravel(), "%02x")


def check_command(command: str, shown: list[str] | None, folder: Path) -> Iterator[str]:
    if RUN_BY_CI_ITSELF.match(command) or re.search(r"# needs ", command):
        print(f"  left out: {command}", flush=True)
        return
    print(f"  {command}", flush=True)
    status, output = shell(command, folder)
    if NEEDS_GPU.search(command):
        right = status == 2 and re.search(r"the backend '\w+' cannot run", output) is not None
    elif shown is not None:
        pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + "\n" for line in shown)
        right = re.fullmatch(pattern, output) is not None
    else:
        stated = re.search(r"# exits (\d+)", command)
        right = status == (int(stated[1]) if stated else 0)
    if not right:
        yield f"`{command}` exits with {status}, and prints:\n{output[-3000:]}"


def is_excerpt(code: str) -> bool:
    files = (path for path in (ROOT / "docs/examples").rglob("*") if path.suffix in (".c", ".txt"))
    return any(" ".join(code.split()) in " ".join(path.read_text().split()) for path in files)


def check_block(language: str, body: str, folder: Path) -> Iterator[str]:
    joined = re.sub(r"\\\n\s*", "", body)
    if language == "sh":
        for command in joined.splitlines():
            if command.strip() and not command.startswith("#"):
                yield from check_command(command, None, folder)
    elif language == "console":
        for session in re.split(r"^\$ ", joined, flags=re.MULTILINE)[1:]:
            command, *shown = session.splitlines()
            yield from check_command(command, shown, folder)
    elif language in ("c", "cmake"):
        if not is_excerpt(body):
            yield f"no file under docs/examples holds this:\n{body}"
    elif named := re.match(r"(?:#|//) ([\w-]+\.\w+)\n", body):
        (folder / named[1]).write_text(body)
    elif re.search("^" + LOOKS_LIKE_COMMAND, body, re.MULTILINE):
        yield f"mark this block as sh or console, so that it is run:\n{body}"


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_prose(page: Path, prose: str) -> Iterator[str]:
    for indented in re.findall("^( {4,}" + LOOKS_LIKE_COMMAND + ".*)", prose, re.MULTILINE):
        yield f"put this in an sh or console block, so that it is run: {indented[0].strip()}"
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"the link to {path}#{anchor} leads nowhere"
    for name, rest in re.findall(r"`quantcheck ([a-z]+)([^`]*)`", prose):
        # The package's command has `quality`, and hands every other to the program.
        status, usage = shell(f"python -m quantcheck {name} --help", ROOT)
        if status != 0 or any(f"  {flag} " not in usage for flag in re.findall(r"--[a-z-]+", rest)):
            yield f"`quantcheck {name}{rest}` is not a command"


def check_page(page: Path) -> Iterator[str]:
    text = page.read_text()
    yield from check_prose(page, BLOCK.sub("", text))
    with tempfile.TemporaryDirectory() as folder:
        furnish(Path(folder))
        for language, body in BLOCK.findall(text):
            yield from check_block(language, body, Path(folder))


def main() -> int:
    pages = [Path(name) for name in sys.argv[1:]]
    faults = 0
    for page in pages or [
        ROOT / "README.md",
        *sorted(ROOT.glob("docs/*.md")),
        *sorted(ROOT.glob("[fr]*/README.md")),
    ]:
        print(page, flush=True)
        for fault in check_page(page):
            print(f"FAULT in {page}: {fault}", flush=True)
            faults += 1
    print(f"faults in the manual: {faults}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
