"""Grades many recorded parts again: here, on this machine's cores, or on a Dask cluster."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from inline.errors import UserError
from inline.files.recordings import RecordedPart
from inline.grading.replay import Replacements, Replayed, regrade
from inline.grading.workers import in_turn

CONNECT_S = 10


def regrade_all(
    parts: Sequence[RecordedPart], replacements: Replacements, jobs: int = 1, scheduler: str | None = None
) -> Iterator[Replayed]:
    """In the order of the recording. Only paths travel to the workers, which read the files themselves."""
    one_core = partial(regrade, replacements=replacements, map_tiles=in_turn)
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
        yield from (regrade(part, replacements) for part in parts)
