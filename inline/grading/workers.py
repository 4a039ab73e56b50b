"""The threads that share the work on one part."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

MOST_THREADS = 4  # beyond this they mostly wait for the interpreter and for memory


_thread = threading.local()  # its `depth` is 1 in the first pool, 2 in the pool that those threads use, and so on


@cache
def _pool(depth: int) -> ThreadPoolExecutor:
    # Tiles are small enough to stay in cache, and splitting them again inside a library only makes threads fight.
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
    threads = min(len(os.sched_getaffinity(0)), MOST_THREADS)
    return ThreadPoolExecutor(threads, "grading", lambda: setattr(_thread, "depth", depth))


def in_parallel(job: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]:
    """Like `map`. The results do not depend on the number of threads, and a job may call it too."""
    return _pool(getattr(_thread, "depth", 0) + 1).map(job, items)


def in_turn(job: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]:
    """The same on one core, for work that must leave the others alone."""
    _pool(1)
    return map(job, items)
