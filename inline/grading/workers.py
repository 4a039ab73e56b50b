"""The threads that share the work on one part."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

MOST_THREADS = 4  # beyond this they mostly wait for the interpreter and for memory
WAIT_STEP_S = 0.005
LARGE_BLOCK_BYTES = 31 * 2**20  # just under the largest from which glibc learns


_thread = threading.local()  # its `depth` is 1 in the first pool, 2 in the pool that those threads use, and so on


def keep_libraries_to_one_thread() -> None:
    """Tiles are small enough to stay in cache, and splitting them again inside a library only makes threads fight."""
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")


def _accustom_malloc_to_large_blocks() -> None:
    """glibc keeps up to twice the largest block that it has freed, and gives the rest back to the kernel.

    Without a large one, it gives back the tiles after each part, and the kernel must clear them again for the next.
    """
    np.empty(LARGE_BLOCK_BYTES, np.uint8)


@cache
def _pool(depth: int) -> ThreadPoolExecutor:
    keep_libraries_to_one_thread()
    _accustom_malloc_to_large_blocks()
    threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
    return ThreadPoolExecutor(threads, "grading", lambda: setattr(_thread, "depth", depth))


def in_parallel(job: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]:
    """Like `map`. The results do not depend on the number of threads, and a job may call it too."""
    return _pool(getattr(_thread, "depth", 0) + 1).map(job, items)


def in_turn(job: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]:
    """The same on one core, for work that must leave the others alone."""
    _pool(1)
    return map(job, items)


class GivingWay:
    """Like `in_turn`, but between tiles it waits while a part is being graded, for so long in all."""

    def __init__(self, is_grading: Callable[[], bool], patience_s: float) -> None:
        self._is_grading = is_grading
        self._patience_s = patience_s

    def __call__(self, job: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            self.wait()
            yield from in_turn(job, [item])

    @contextmanager
    def between_calls(self) -> Iterator[None]:
        """For work that has no tiles: this thread waits before each Python function. It must hold no grading lock."""
        tracer = sys.gettrace()
        sys.settrace(lambda *_: self.wait())
        try:
            yield
        finally:
            sys.settrace(tracer)

    def wait(self) -> None:
        while self._patience_s > 0 and self._is_grading():
            time.sleep(WAIT_STEP_S)
            self._patience_s -= WAIT_STEP_S
