"""One export as a process of its own. It reads its job as JSON, and writes the CSV to standard output."""

import signal
import sys
from contextlib import closing
from pathlib import Path

from inline.config.plant import PlantConfig
from inline.domain.record import Record
from inline.errors import UserError
from inline.reports.export import export
from inline.reports.totals import Period
from inline.store import Store, StoreError
from inline.store.filters import Filter


class ExportJob(Record):
    database: Path
    wanted: Filter
    by: Period | None
    plant: PlantConfig
    with_names: bool


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly if the station has gone
    job = ExportJob.model_validate_json(sys.stdin.buffer.read())
    try:
        _write(job)
    except (UserError, StoreError) as error:
        sys.exit(f"An export failed: {error}")


def _write(job: ExportJob) -> None:
    with closing(Store(job.database, create=False)) as store:
        sys.stdout.buffer.writelines(
            line.encode() for line in export(store, job.wanted, job.by, job.plant, job.with_names)
        )


if __name__ == "__main__":
    main()
