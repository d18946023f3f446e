"""The command `quantcheck`, which hands the process over to the C program for all but `quality`."""

import os
import signal
import sys

from ._native import program


def main() -> None:
    if sys.argv[1:2] == ["quality"]:
        from . import quality

        sys.exit(quality.main(sys.argv[2:]))
    try:
        path = program()
    except FileNotFoundError as error:
        print(f"quantcheck: {error}", file=sys.stderr)
        sys.exit(2)
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    name = sys.argv[0] if os.path.basename(sys.argv[0]) == "quantcheck" else path
    os.execv(path, [name, *sys.argv[1:]])


if __name__ == "__main__":
    main()
