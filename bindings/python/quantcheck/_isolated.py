"""A tester in a process of its own, which is replaced when it crashes, hangs or loses its device."""

import faulthandler
import multiprocessing
import pickle
import signal
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from ._devices import device_named
from ._kernel import Kernel
from ._results import Result
from ._tester import Tester

_START_SECONDS = 300


def _serve(pipe: Connection, other_end: Connection, kernel: Kernel, device: Any) -> None:
    other_end.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()
    try:
        tester = Tester(kernel, device)
        pipe.send(tester.describe())
        while not tester.is_lost:
            pipe.send((tester.try_case(*pipe.recv()), tester.is_lost))
    except EOFError:
        pass
    except Exception as error:
        pipe.send(error)


class IsolatedTester:
    """A fork takes any function along. A GPU's runtime does not survive one, so its kernel is pickled."""

    def __init__(self, kernel: Kernel, device: Any, method: bool | str, timeout: float | None) -> None:
        if method is True:
            method = "fork" if device_named(device).survives_fork else "spawn"
        if method not in ("fork", "spawn"):
            raise ValueError(f"isolate is False, True, 'fork' or 'spawn', not {method!r}")
        if method == "spawn":
            try:
                pickle.dumps((kernel, device))
            except (AttributeError, TypeError, pickle.PicklingError) as error:
                raise TypeError(f"to be isolated, the kernel must be a function of a module: {error}") from None
        self._context: Any = multiprocessing.get_context(str(method))
        self._kernel, self._device, self._timeout = kernel, device, timeout
        self._worker: BaseProcess | None = None
        self._description: dict[str, str] = {}

    def describe(self) -> dict[str, str]:
        if not self._description:
            self._start()
        return self._description

    def close(self) -> None:
        if self._worker:
            self._pipe.close()
            self._worker.kill()
            self._worker.join()
        self._worker = None

    def try_case(self, id: str, runs: int, shrink: bool, save: Path | None) -> Result:
        """It shrinks in a second request, so that a crash on a smaller case cannot take this one's verdict."""
        result = self._request(id, runs, False, save)
        if shrink and result.failed and self._worker:
            again = self._request(id, runs, True, save)
            return again if again.verdict == result.verdict else result
        return result

    def _request(self, id: str, *arguments: Any) -> Result:
        if not self._worker:
            self._start()
        try:
            self._pipe.send((id, *arguments))
            result: Result
            result, is_lost = self._receive(self._timeout)
        except TimeoutError:
            result, is_lost = Result(id, "timeout", f"the case took more than {self._timeout:g} seconds"), True
        except (EOFError, ConnectionError):
            result, is_lost = Result(id, "crash", self._cause_of_death()), True
        if is_lost:
            self.close()
        return result

    def _start(self) -> None:
        self._pipe, theirs = self._context.Pipe()
        worker = self._context.Process(target=_serve, args=(theirs, self._pipe, self._kernel, self._device))
        worker.start()
        self._worker = worker
        theirs.close()
        try:
            self._description = self._receive(_START_SECONDS)
        except (EOFError, ConnectionError, TimeoutError):
            cause = self._cause_of_death()
            self.close()
            raise RuntimeError(f"before its first case, {cause}") from None

    def _receive(self, seconds: float | None) -> Any:
        if not self._pipe.poll(seconds):
            raise TimeoutError
        message = self._pipe.recv()
        if isinstance(message, Exception):
            self.close()
            raise message
        return message

    def _cause_of_death(self) -> str:
        assert self._worker
        self._worker.join(5)
        code = self._worker.exitcode
        if code is None:
            return "the worker stopped answering"
        if code < 0:
            return f"the worker died of signal {-code} ({signal.strsignal(-code)})"
        return f"the worker exited with status {code}"
