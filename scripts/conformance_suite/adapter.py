"""What the suite knows of a library's kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import quantcheck

Outputs = dict[str, Any]


@dataclass(frozen=True)
class Adapter:
    name: str
    library: str
    function: str  # as the library names it
    call: Callable[..., Any]  # takes the inputs and `out`
    form: str  # the case without its shape, pattern and types; for a quantizer, its recipe or formula
    shapes: str
    variants: str  # more keys to sweep, such as the input's type
    seeds: int = 1
    arithmetic: str = ""  # a GEMM's keys
    multiples: tuple[int, ...] = ()  # the kernel takes only shapes whose last extents are multiples of these
    purpose: str = ""  # kernels with the same one are compared with each other
    compiles_slowly: bool = False  # for each new shape, so it starts first and its failures are not shrunk

    @property
    def is_product(self) -> bool:
        return "gemm:" in self.form

    def cases(self, shapes: str, patterns: str) -> list[quantcheck.Case]:
        keys: dict[str, Any] = dict(
            pair.split("=") for pair in f"{self.variants},{self.arithmetic}".split(",") if pair
        )
        keys |= {"shapes": shapes, "pattern": patterns}
        return [case for seed in range(self.seeds) for case in quantcheck.cases(self.form, seed=seed, **keys)]

    def takes(self, case: quantcheck.Case) -> bool:
        return not any(extent % step for extent, step in zip(case.shape[::-1], self.multiples[::-1], strict=False))

    def __call__(self, case: quantcheck.Case, out: Outputs, **inputs: Any) -> Any:
        if not self.takes(case):
            raise quantcheck.Unsupported(f"the extents must be multiples of {self.multiples}")
        return self.call(out=out, **inputs)


def registrar(
    adapters: list[Adapter], library: str
) -> Callable[..., Callable[[Callable[..., Any]], Callable[..., Any]]]:
    """Gives a decorator that adds a function, under its own name with hyphens. Its form defaults to that name."""

    def describe(
        function: str, form: str = "", **fields: Any
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        def add(call: Callable[..., Any]) -> Callable[..., Any]:
            name = call.__name__.replace("_", "-")
            adapters.append(Adapter(name, library, function, call, form or name, **fields))
            return call

        return add

    return describe
