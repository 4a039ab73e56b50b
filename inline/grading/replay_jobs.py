"""Grades many recorded parts again: here, on this machine's cores, or on a Dask cluster."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from inline.errors import UserError
from inline.files.recordings import RecordedPart
from inline.grading.replay import Replacements, Replayed, UnreadablePartError, regrade
from inline.grading.workers import in_parallel, in_turn
from models.core.findings import Map

CONNECT_S = 10


def regrade_all(
    parts: Sequence[RecordedPart], replacements: Replacements, jobs: int = 1, scheduler: str | None = None
) -> Iterator[Replayed | UnreadablePartError]:
    """In the order of the recording. Only paths travel to the workers, which read the files themselves."""
    one_core = partial(_regrade_if_readable, replacements=replacements, map_tiles=in_turn)
    if scheduler:
        try:
            from distributed import Client

            client = Client(scheduler, timeout=CONNECT_S)  # type: ignore[no-untyped-call]
        except ImportError:
            raise UserError("--scheduler needs Dask. Install inline with its extra `cluster`.") from None
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {scheduler}: {error}. Check the address.") from None
        with client:
            yield from (future.result() for future in client.map(one_core, list(parts), pure=False))
    elif jobs > 1:
        pool = ProcessPoolExecutor(min(jobs, len(parts)), multiprocessing.get_context("spawn"))
        try:
            yield from pool.map(one_core, parts)
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        yield from (_regrade_if_readable(part, replacements, in_parallel) for part in parts)


def _regrade_if_readable(
    part: RecordedPart, replacements: Replacements, map_tiles: Map
) -> Replayed | UnreadablePartError:
    try:
        return regrade(part, replacements, map_tiles=map_tiles)
    except UnreadablePartError as error:
        return error
