"""Drives many plans at once over one pool. Values never depend on where or when a task ran."""

import hashlib
import json
import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import cloudpickle
from threadpoolctl import ThreadpoolController

from ..claims.claim import Claim, Function
from ..engine.evaluation import ClaimError, describe
from ..engine.tasks import Plan, Task
from ..errors import LqrcheckError
from .discovery import catalogue
from .journal import Journal
from .pool import Pool

# Ball precision and warning filters are global to a process, so a worker's threads take turns.
_TURN = threading.RLock()
_TRIES = 3


@lru_cache(maxsize=64)
def _unpack(packed: bytes | str) -> Claim:
    return catalogue()[packed] if isinstance(packed, str) else pickle.loads(packed)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the loaded libraries takes longer than a small task, so look again only after an import."""
    return ThreadpoolController()


def _perform(function: Callable[..., Any], claim: Claim | bytes | str, arguments: tuple[Any, ...]) -> Any:
    """Run a task. Its failure comes back as a value, so that only a worker's death fails the future."""
    claim = claim if isinstance(claim, Claim) else _unpack(claim)
    with _TURN, _thread_pools(len(sys.modules)).limit(limits=1):
        try:
            return function(claim, *arguments)
        except LqrcheckError as error:
            return error
        except (Exception, SystemExit) as error:
            return ClaimError(describe(claim, error))


def _contents(x: Any) -> Any:
    return x.tolist() if hasattr(x, "tolist") else vars(x)


@dataclass(eq=False)
class _Waiter:
    index: int
    plan: Plan[Any]
    values: list[Any] = field(default_factory=list)
    missing: int = 0


@dataclass(eq=False)
class _Job:
    task: Task
    key: str
    waiters: list[tuple[_Waiter, int]] = field(default_factory=list)
    deaths: int = 0


class Scheduler:
    def __init__(self, pool: Pool, journal: Journal | None = None) -> None:
        self.pool, self.journal = pool, journal
        self.jobs: dict[str, _Job] = {}
        self.queue: deque[_Job] = deque()
        self.running: dict[futures.Future[Any], _Job] = {}
        self.ready: deque[_Waiter] = deque()
        self.shared: dict[str, Any] = {}
        # By identity. Each entry holds its object, so that no other can take that identity.
        self.packed: dict[int, tuple[object, bytes | str]] = {}

    def run(self, plans: Iterable[Plan[Any]]) -> Iterator[tuple[int, Any]]:
        """Yield (index, value) as each plan ends. A task that fails raises inside the plan that asked."""
        unstarted = (_Waiter(index, plan) for index, plan in enumerate(plans))
        while True:
            # After a worker's death, each task that was in flight runs alone, to find the one at fault.
            alone = any(job.deaths for job in (*self.running.values(), *list(self.queue)[:1]))
            room = len(self.running) < (1 if alone else self.pool.capacity)
            if self.ready:
                yield from self._advance(self.ready.popleft())
            elif room and self.queue:
                job = self.queue.popleft()
                claim = job.task.claim
                sent = claim if type(self.pool) is Pool else self._pack(claim, claim)
                self.running[self.pool.submit(_perform, job.task.function, sent, job.task.arguments)] = job
            elif room and (waiter := next(unstarted, None)):
                yield from self._advance(waiter, start=True)
            elif self.running:
                self._collect()
            else:
                return

    def _advance(self, waiter: _Waiter, *, start: bool = False) -> Iterator[tuple[int, Any]]:
        errors = [value for value in waiter.values if isinstance(value, BaseException)]
        try:
            plan = waiter.plan
            tasks = next(plan) if start else plan.throw(errors[0]) if errors else plan.send(waiter.values)
        except StopIteration as end:
            yield waiter.index, end.value
            return
        waiter.values, waiter.missing = [None] * len(tasks), len(tasks)
        if not tasks:
            self.ready.append(waiter)
        for slot, task in enumerate(tasks):
            key = self._key(task)
            if known := (self.shared[key],) if key in self.shared else self.journal and self.journal.get(key):
                self._deliver(waiter, slot, known[0])
                continue
            if key not in self.jobs:
                self.jobs[key] = _Job(task, key)
                self.queue.append(self.jobs[key])
            self.jobs[key].waiters.append((waiter, slot))

    def _deliver(self, waiter: _Waiter, slot: int, value: Any) -> None:
        waiter.values[slot] = value
        waiter.missing -= 1
        if not waiter.missing:
            self.ready.append(waiter)

    def _collect(self) -> None:
        done, _ = futures.wait(self.running, return_when=futures.FIRST_COMPLETED)
        if any(isinstance(future.exception(), futures.BrokenExecutor) for future in done):
            done, _ = futures.wait(self.running)
            self.pool.restart()
        for future in [future for future in self.running if future in done]:
            job = self.running.pop(future)
            if (death := future.exception()) and job.deaths + 1 < _TRIES:
                job.deaths += 1
                self.queue.appendleft(job)
                continue
            value = (
                ClaimError(f"Its worker failed {_TRIES} times: {death!r:.300}") if death else future.result()
            )
            if not isinstance(value, BaseException):
                if job.task.experiment:
                    self.shared[job.key] = value
                if self.journal:
                    self.journal.put(job.key, value)
            del self.jobs[job.key]
            for waiter, slot in job.waiters:
                self._deliver(waiter, slot, value)

    def _pack(self, code: Claim | Function, claim: Claim) -> bytes | str:
        """A catalogued claim's key. Anything else is pickled, with the values that it closes over."""
        if id(code) not in self.packed:
            try:
                self.packed[id(code)] = code, (code is claim and claim.key) or cloudpickle.dumps(code)
            except (pickle.PicklingError, TypeError) as error:
                raise ClaimError(
                    f"{claim.id} cannot be sent to a worker or saved ({error}). Use --jobs 1."
                ) from None
        return self.packed[id(code)][1]

    def _key(self, task: Task) -> str:
        """All that a task's value depends on. Code is known by what it is, never by what it is called."""
        claim = task.claim
        owner = task.experiment.function if task.experiment else claim
        code = self._pack(owner, claim) if self.journal else id(owner)
        text = json.dumps(task.arguments, default=_contents)
        return hashlib.sha256(repr((task.function.__qualname__, code, text)).encode()).hexdigest()
