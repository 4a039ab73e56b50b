"""The threads that share the work on one part."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

MOST_THREADS = 4  # beyond this they mostly wait for the interpreter and for memory


@cache
def _pool() -> ThreadPoolExecutor:
    # Tiles are small enough to stay in cache, and splitting them again inside a library only makes threads fight.
    cv2.setNumThreads(1)
    threadpool_limits(1, "blas")
    return ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_THREADS), "grading")


def in_parallel(job: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]:
    """Like `map`. The results do not depend on the number of threads."""
    return _pool().map(job, items)


def in_turn(job: Callable[[Any], Any], items: Iterable[Any]) -> Iterable[Any]:
    """The same on one core, for work that must leave the others alone."""
    _pool()
    return map(job, items)
