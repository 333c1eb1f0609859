"""Does the same work for many files, on all cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import TypeVar

from threadpoolctl import threadpool_limits

from ccicl_core.errors import DataError
from ccicl_core.terminal import progress

T = TypeVar("T")
R = TypeVar("R")
AHEAD = 16  # jobs per core that may wait or be done, while an earlier one is slow
_worker = threading.local()
_limiting, _limits, _limited = threading.Lock(), ExitStack(), list[None]()


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Before 2.5, numpy may give wrong products if several threads each use several. Its limit is for the process."""
    with _limiting:
        if not _limited:
            _limits.enter_context(threadpool_limits(1))
        _limited.append(None)
    try:
        yield
    finally:
        with _limiting:
            _limited.pop()
            if not _limited:
                _limits.close()


def stop_if_cancelled() -> None:
    """For a job that takes minutes to call now and then, so that Ctrl-C need not wait for it."""
    if _worker.cancelled.is_set():
        raise CancelledError


def for_each(things: Sequence[T], work: Callable[[T], R], description: str) -> Generator[tuple[T, R | DataError]]:
    """Yields each thing in order, with its result or with what is wrong with it. Pillow and PyAV release the GIL."""

    def attempt(thing: T) -> tuple[T, R | DataError]:
        try:
            return thing, work(thing)
        except DataError as error:
            return thing, DataError(str(error))  # The first one's traceback would keep the image in memory.

    if not things or hasattr(_worker, "cancelled"):  # Within a job, the other cores are busy already.
        yield from map(attempt, things)
        return
    cores = count_cores()
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(cores, initializer=setattr, initargs=(_worker, "cancelled", cancelled))
    jobs: deque[Future[tuple[T, R | DataError]]] = deque()
    try:
        with one_blas_thread(), progress(description, len(things)) as advance:
            for number, thing in enumerate(things, 1):
                jobs.append(pool.submit(attempt, thing))
                while jobs and (len(jobs) > AHEAD * cores or number == len(things)):
                    yield jobs.popleft().result()
                    advance(1)
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def map_all(things: Sequence[T], work: Callable[[T], R], description: str) -> list[R]:
    """The same, but the first error ends it."""
    results = []
    with closing(for_each(things, work, description)) as outcomes:
        for _, outcome in outcomes:
            if isinstance(outcome, DataError):
                raise outcome
            results.append(outcome)
    return results
