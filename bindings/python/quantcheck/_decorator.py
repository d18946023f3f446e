"""The decorator that makes test cases of a kernel. pytest_plugin.py expands and runs them."""

import functools
import importlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ._cases import cases, operands_in
from ._kernel import Kernel, parameters_of
from ._verify import TIMEOUT

FIXTURE = "quantcheck_case"


@dataclass(frozen=True)
class Sweep:
    kernel: Kernel
    lines: tuple[Any, ...]
    choices: Mapping[str, Any]  # for `cases`
    device: Any
    isolate: bool | str
    timeout: float | None
    runs: int


class DecoratedKernel(functools.partial[Any]):
    """The kernel's name in its module now stands for the test, so pickle could not find it by itself."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _find_kernel, (self.func.__module__, self.func.__qualname__, self.args, self.keywords)


def _find_kernel(module: str, name: str, instance: tuple[Any, ...], fixtures: Mapping[str, Any]) -> Kernel:
    test: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    return functools.partial(test.quantcheck_sweep.kernel, *instance, **fixtures)


def sweep(
    *lines: Any,
    device: Any = None,
    isolate: bool | str = False,
    timeout: float | None = TIMEOUT,
    runs: int = 2,
    **choices: Any,
) -> Callable[[Kernel], Callable[..., None]]:
    """Turns a kernel into a pytest test for each case of a sweep. The arguments are `run`'s.

    A parameter of the kernel that has no default, and is not an input, `out` or `case`, is left to pytest, as a
    fixture or a parameter of the test.
    """

    def decorate(kernel: Kernel) -> Callable[..., None]:
        ours = {"out", "case"}
        for case in cases(*lines, **choices):
            ours |= {item.name for item in operands_in(case) if not item.is_output}
        left = [
            parameter
            for name, parameter in parameters_of(kernel).items()
            if name not in ours and parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
        ]

        def test(*instance: Any, **fixtures: Any) -> None:
            fixtures.pop(FIXTURE)(instance, fixtures)

        functools.update_wrapper(test, kernel)
        vars(test).update(
            __signature__=inspect.Signature([*left, inspect.Parameter(FIXTURE, inspect.Parameter.KEYWORD_ONLY)]),
            quantcheck_sweep=Sweep(kernel, lines, choices, device, isolate, timeout, runs),
        )
        return test

    return decorate
