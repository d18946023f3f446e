"""A Python function as a backend of the engine, in this process."""

import contextlib
import ctypes
import dataclasses
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import _native
from . import _structs as c
from ._cases import Case
from ._devices import device_named
from ._kernel import Kernel, call_kernel, name_of, parameters_of
from ._memory import Memory
from ._results import Result, Unsupported, result_of
from ._tensors import Operand
from ._vector_files import save_failure

# The kernel never sees a qc_call, so no field of one can be too new for it.
_EVERY_FIELD = ctypes.c_size_t(-1).value


def _operands(arrays: "ctypes._Pointer[c.qc_array]", count: int) -> list[Operand]:
    return [Operand.of(arrays[i]) for i in range(count)]


def _summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


class Tester:
    """No exception can cross the engine's frames, so each becomes a status, and is kept until it returns."""

    def __init__(self, kernel: Kernel, device: Any) -> None:
        parameters_of(kernel)
        self._kernel = kernel
        self._memory = Memory(device_named(device))
        self._first_error: Exception | None = None
        self._interruption: BaseException | None = None
        self._in_kernel = False
        self.is_lost = False  # the device has an error that stays, as CUDA's do after an illegal access

    def describe(self) -> dict[str, str]:
        return self._memory.device.describe()

    def close(self) -> None:
        pass

    def try_case(self, id: str, runs: int, shrink: bool, save: Path | None) -> Result:
        if self.is_lost:
            return Result(id, "error", "an earlier case left the device unusable; isolate=True survives that")
        extra: dict[str, Any] = {}

        def keep_failure(id: bytes, arrays: Any, count: int) -> None:
            if not save:
                return
            try:
                path = save_failure(save, _native.text(id), _operands(arrays, count), name_of(self._kernel))
                extra["saved"] = str(path)
            except OSError as error:
                extra["not_saved"] = str(error)

        on_wrong = c.ARRAY_FUNCTION(self._guarded(keep_failure))
        result = self._ask("qc_try", id, _native.options(least_runs=runs, shrink=shrink, on_wrong=on_wrong))
        return dataclasses.replace(result, **extra)

    def probe(self, target: str, seed: int) -> Result:
        return self._ask("qc_probe", target, _native.options(seed))

    def _ask(self, function: str, id: str, options: c.qc_options) -> Result:
        self._first_error = None
        with self._opened() as tester, self._interrupts_deferred():
            result = result_of(function, tester, _native.c_string(id), options)
        if self._interruption:
            interruption, self._interruption = self._interruption, None
            raise interruption
        if self._first_error and result.verdict == "error":
            return dataclasses.replace(result, traceback=self._users_frames(self._first_error))
        return result

    @contextlib.contextmanager
    def _opened(self) -> Iterator[ctypes.c_void_p]:
        memory = self._memory
        backend = c.qc_backend(
            ctypes.sizeof(c.qc_backend),
            *[_EVERY_FIELD] * 5,
            name=b"python",
            supports=c.SUPPORTS(lambda *_: c.UNSUPPORTED if self.is_lost or self._interruption else c.OK),
            allocate=c.ALLOCATE(self._guarded(memory.allocate)),
            release=c.RELEASE(lambda _, address: memory.release(address)),
            upload=c.TRANSFER(self._guarded(memory.upload)),
            download=c.TRANSFER(self._guarded(memory.download)),
        )
        run = c.ARRAY_FUNCTION(self._guarded(self._run))
        tester = ctypes.c_void_p()
        try:
            _native.call("qc_tester_open", backend, 0, run, None, ctypes.byref(tester))
            yield tester
        finally:
            _native.engine().qc_tester_close(tester)

    def _run(self, id: bytes, arrays: Any, count: int) -> None:
        self._in_kernel = True
        try:
            call_kernel(self._kernel, Case(_native.text(id)), _operands(arrays, count), self._memory)
        finally:
            self._in_kernel = False

    def _guarded(self, function: Callable[..., None]) -> Callable[..., int]:
        """The callback drops its first argument, a context, and fills its last, a qc_error."""

        def callback(*arguments: Any) -> int:
            try:
                if self._interruption:
                    return c.FAILED
                function(*arguments[1:-1])
                return c.OK
            except Unsupported as refusal:
                status, reason = c.UNSUPPORTED, str(refusal) or "the kernel declined it"
            except Exception as error:
                status, reason = self._status_of(error), _summary(error)
            except BaseException as interruption:
                self._interruption = interruption
                return c.FAILED
            arguments[-1].contents.message = reason.encode(errors="replace")[:1000]
            return status

        return callback

    def _status_of(self, error: Exception) -> int:
        self._first_error = self._first_error or error
        try:
            self._memory.device.synchronize()
        except Exception:
            self.is_lost = True
        # While shrinking, another kind of exception is another fault.
        return c.FAILED if type(error) is type(self._first_error) else c.UNSUPPORTED

    @contextlib.contextmanager
    def _interrupts_deferred(self) -> Iterator[None]:
        """Ctrl-C during the engine's work would be raised on entering a callback, where ctypes swallows it."""

        def note(number: int, frame: Any) -> None:
            self._interruption = KeyboardInterrupt()
            if self._in_kernel:
                raise self._interruption

        is_ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if is_ours:
            signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            if is_ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)

    @staticmethod
    def _users_frames(error: Exception) -> str:
        frames = traceback.extract_tb(error.__traceback__)
        return "".join(
            traceback.format_list([f for f in frames if Path(f.filename).parent != Path(__file__).parent])
        )
