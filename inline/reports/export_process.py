"""One export or report as a process of its own. It reads its job as JSON, and writes to standard output."""

import signal
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from pydantic import TypeAdapter

from inline.config.folder import StationFolder
from inline.config.plant import PlantConfig
from inline.domain.record import Record
from inline.errors import UserError
from inline.reports.export import export
from inline.reports.totals import Period
from inline.store import Store, StoreError
from inline.store.filters import Filter
from models.core.training_set import quietly


class _Job(Record):
    station: Path
    wanted: Filter
    plant: PlantConfig


class ExportJob(_Job):
    by: Period | None
    with_names: bool

    def texts(self, store: Store) -> Iterable[str]:
        return export(store, self.wanted, self.by, self.plant, self.with_names)


class ReportJob(_Job):
    name: str  # of the station

    def texts(self, store: Store) -> Iterable[str]:
        from inline.reports.lot import LotReport  # which an export need not wait for

        return [LotReport(StationFolder(self.station), self.name, self.plant, store, self.wanted).page(quietly)]


Job = ExportJob | ReportJob


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly if the station has gone
    job: Job = TypeAdapter(Job).validate_json(sys.stdin.buffer.read())
    try:
        with closing(Store(StationFolder(job.station).database, create=False)) as store:
            sys.stdout.buffer.writelines(text.encode() for text in job.texts(store))
    except (UserError, StoreError) as error:
        sys.exit(f"An export failed: {error}")


if __name__ == "__main__":
    main()
