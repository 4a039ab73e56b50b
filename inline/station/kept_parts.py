"""Where a part's frames are kept: the latest in memory, some in the recordings, and laboratory samples for good."""

import threading
from collections.abc import Callable

from inline.config.folder import StationFolder
from inline.domain.graded import Graded
from inline.domain.reasons import Reason
from inline.domain.result import Result
from inline.errors import UserError
from inline.files.journal import Journal
from inline.files.recordings import capture_file, day_folder, find_recorded, read_drawing, record
from inline.station.recorder import Recorder
from inline.store import Store
from models.core.findings import Drawing

MEMORY_BYTES = 60_000_000  # of raw frames, which are a quarter the size of a cube
LEAST_IN_MEMORY, MOST_IN_MEMORY = 2, 12


class KeptParts:
    def __init__(
        self,
        folder: StationFolder,
        wavelengths_nm: tuple[float, ...],
        store: Store,
        journal: Journal,
        recorder: Recorder,
    ) -> None:
        self._folder = folder
        self._wavelengths_nm = wavelengths_nm
        self._store = store
        self._journal = journal
        self._recorder = recorder
        self._in_memory: dict[int, Graded] = {}  # by seq, oldest first
        self._marking = threading.Lock()

    @property
    def latest_seq(self) -> int | None:
        """Of the latest part that has any frames."""
        return max(list(self._in_memory), default=None)

    def keep(self, part: Graded) -> None:
        """Only the inspection thread calls this."""
        if size := sum(pixels.nbytes for pixels in part.drawing or part.capture.pixels):
            self._in_memory[part.result.seq] = part
            room = min(max(MEMORY_BYTES // size, LEAST_IN_MEMORY), MOST_IN_MEMORY)
            while len(self._in_memory) > room:
                del self._in_memory[next(iter(self._in_memory))]
        self._recorder.offer(part)

    def keep_picture(self, result: Result, draw: Callable[[], bytes | None]) -> None:
        self._recorder.pictures.offer(result, draw)

    def find(self, seq: int) -> Graded | None:
        if part := self._in_memory.get(seq):
            return part
        if (result := self._store.results.get(seq)) is None:
            return None
        for recording in (day_folder(self._folder.recordings, result), self._folder.laboratory):
            recorded = find_recorded(recording, seq)
            if recorded and recorded.is_whole:
                return recorded.graded()
        return None

    def drawing(self, seq: int) -> Drawing | None:
        if part := self._in_memory.get(seq):
            return part.drawing
        result = self._store.results.get(seq)
        return read_drawing(day_folder(self._folder.recordings, result), seq) if result else None

    def can_be_drawn(self, result: Result) -> bool:
        """Whether its frames are whole, calibrated and still kept."""
        if not (result.calibration or result.arrival) or result.reason_code is Reason.bad_capture:
            return False
        recordings = (day_folder(self._folder.recordings, result), self._folder.laboratory)
        return result.seq in self._in_memory or any(capture_file(folder, result.seq).exists() for folder in recordings)

    def mark_for_laboratory(self, seq: int) -> str:
        """Returns the sample's short id, once its capture is safe."""
        part = self.find(seq)
        if part is None or part.capture.problem or not part.capture.frames:
            raise UserError(f"No whole capture of part {seq} is kept. Mark a part just after it has been measured.")
        with self._marking:
            if find_recorded(self._folder.laboratory, seq) is None:
                record(self._folder.laboratory, part, self._wavelengths_nm)
            sample_id = self._store.laboratory.mark(seq)
            self._journal.lab_sample = self._store.numbering.last().lab_sample
            return sample_id
