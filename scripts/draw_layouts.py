#!/usr/bin/env python3
"""Prints docs/layouts.svg: the first bytes of each layout, as the quantcheck on the PATH places them."""

import subprocess
import tempfile
from pathlib import Path

LAYOUTS = ["row-major", "128x4", "8x4", "hopper", "cdna4", "deepgemm-packed"]
ROWS, COLS = 256, 8
LINES, LINE_BYTES = 5, 16
CELL_WIDTH, CELL_HEIGHT, LEFT, TITLE = 46, 20, 44, 34
PANEL = TITLE + LINES * CELL_HEIGHT


def words(folder: str, tensor: str) -> list[str]:
    lines = next(Path(folder).glob(f"*/{tensor}.hex")).read_text().splitlines()
    return [line for line in lines if not line.startswith("//")]


def stored_order(layout: str) -> list[tuple[int, int]]:
    """Swizzles random words, and finds each again."""
    with tempfile.TemporaryDirectory() as folder:
        case = f"swizzle:layout={layout},input=f32,shape={ROWS}x{COLS}"
        subprocess.run(["quantcheck", "export", case, "--hex", "--out", folder], check=True, capture_output=True)
        place = {word: divmod(index, COLS) for index, word in enumerate(words(folder, "in.scale"))}
        if len(place) != ROWS * COLS:
            raise SystemExit("two of the random words are equal")
        return [place[word] for word in words(folder, "expected.scale")]


def colour(row: int) -> str:
    """Rows 8, 16 and 32 apart get unlike hues, and neighbours unlike shades."""
    return f"hsl({row // 8 * 77 % 360 + row % 8 * 3},70%,{80 + row % 2 * 10}%)"


def main() -> None:
    width, height = LEFT + LINE_BYTES * CELL_WIDTH + 8, len(LAYOUTS) * PANEL + 8
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"', end=" ")
    print('font-family="sans-serif" font-size="12" text-anchor="middle">')
    print('<rect width="100%" height="100%" fill="white"/>')
    for index, layout in enumerate(LAYOUTS):
        top = index * PANEL + TITLE
        print(
            f'<text x="{LEFT}" y="{top - 7}" text-anchor="start" font-size="14" font-weight="bold">{layout}</text>'
        )
        order = stored_order(layout)
        for line in range(LINES):
            y = top + line * CELL_HEIGHT
            print(
                f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end" fill="#666">{line * LINE_BYTES}</text>',
                end="",
            )
            for byte, (row, col) in enumerate(order[line * LINE_BYTES :][:LINE_BYTES]):
                x = LEFT + byte * CELL_WIDTH
                print(f'<path d="M{x} {y}h{CELL_WIDTH - 1}v{CELL_HEIGHT - 1}H{x}z" fill="{colour(row)}"/>', end="")
                print(f'<text x="{x + CELL_WIDTH // 2}" y="{y + 14}">{row},{col}</text>', end="")
            print()
    print("</svg>")


if __name__ == "__main__":
    main()
