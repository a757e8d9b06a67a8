"""A child process that runs one function at a time, and is replaced if it crashes or hangs."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from typing import Any, TypeVar

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor

from recsys_core.errors import ModelError

T = TypeVar("T")
THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")


class Cancelled(Exception):
    """The caller asked for the function to be stopped."""


class ChildProcess:
    def __init__(self, threads: int | None = None) -> None:
        self._environment = dict.fromkeys(THREAD_SETTINGS, str(threads)) if threads else {}
        # loky would take a worker that has loaded TensorFlow for a leaking one, and replace it.
        self._environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e15"
        self._pool: Any = None
        self._turn = threading.Lock()

    def call(
        self,
        function: Callable[..., T],
        *arguments: object,
        timeout: float | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> T:
        with self._turn:
            if self._pool is None:
                self._pool = ProcessPoolExecutor(
                    1, initializer=_settle_in, initargs=(os.getpid(),), env=self._environment
                )
            future, started = self._pool.submit(function, *arguments), time.monotonic()
            try:
                while not wait([future], timeout=0.2).done:
                    if should_stop():
                        raise Cancelled
                    if timeout and time.monotonic() - started > timeout:
                        raise ModelError(f"The model gave no answer in {timeout:g} seconds.")
            except BaseException:
                self.close()
                raise
            try:
                result: T = future.result()
            except BrokenProcessPool as error:
                self.close()
                raise ModelError("The model's process crashed or ran out of memory.") from error
            return result

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.shutdown(kill_workers=True)


def _settle_in(parent: int) -> None:
    os.dup2(2, 1)  # what a model prints must stay out of a command's JSON
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
