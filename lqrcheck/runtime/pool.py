"""Where tasks run: in this process, on local cores, or on a Dask cluster."""

import os
from collections.abc import Callable
from concurrent import futures
from typing import Any

from ..errors import InputError

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Pool:
    """Runs each task at once, in this process. The subclasses hand tasks to workers."""

    #: How many tasks to keep in flight.
    capacity = 1

    def submit(self, function: Callable[..., Any], *arguments: Any) -> futures.Future[Any]:
        future: futures.Future[Any] = futures.Future()
        future.set_result(function(*arguments))
        return future

    def restart(self) -> None:
        """Recover from the death of a worker."""

    def close(self) -> None:
        """Stop whatever is still running."""


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    import signal
    import threading
    import time

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Processes(Pool):
    def __init__(self, jobs: int) -> None:
        self.jobs, self.capacity = jobs, 2 * jobs
        self.executor: Any = None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> futures.Future[Any]:
        import loky

        self.executor = self.executor or loky.ProcessPoolExecutor(
            self.jobs, env=_ONE_THREAD, initializer=_serve, initargs=(os.getpid(),)
        )
        try:
            return self.executor.submit(function, *arguments)
        except futures.BrokenExecutor as error:
            future: futures.Future[Any] = futures.Future()
            future.set_exception(error)
            return future

    def close(self) -> None:
        if self.executor:
            self.executor.shutdown(kill_workers=True)
        self.executor = None

    restart = close


class _Cluster(Pool):
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: install lqrcheck with its `cluster` extra.") from None
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        self.executor = self.client.get_executor(pure=False)
        self.capacity = 4 * max(2, sum(self.client.nthreads().values()))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> futures.Future[Any]:
        return self.executor.submit(function, *arguments)

    def close(self) -> None:
        self.executor.shutdown(wait=False)
        self.client.close()


def open_pool(jobs: int | None = 1, scheduler: str | None = None) -> Pool:
    """A pool of `jobs` local processes (None: one for each core), or the cluster at `scheduler`."""
    if scheduler:
        return _Cluster(scheduler)
    if jobs is None:
        import loky

        jobs = loky.cpu_count()
    if not 1 <= jobs <= 1024:
        raise InputError(f"jobs must be between 1 and 1024, not {jobs}.")
    return Pool() if jobs == 1 else _Processes(jobs)
