"""A few counters that must outlive a kill, also while the disk is slow or full and the database fails."""

import ctypes
import mmap
import os
from pathlib import Path

from inline.errors import UserError


class Journal(ctypes.LittleEndianStructure):
    """It lies in a file that is mapped into memory, so setting a counter takes no write that could wait or fail.

    Each counter has one owner. After a power cut they may be half a minute old.
    """

    is_running: int  # still 1 at a start if the last run did not stop in order
    seq_at_start: int
    requested: int  # software triggers in this run
    captured: int  # captures in this run
    published_seq: int
    lab_sample: int  # the number of the latest
    plc_acknowledged_seq: int
    plc_passed_seq: int  # the last result that the PLC read as a pass
    plc_part_id: int  # the last that it gave
    usual_lead_us: int  # of an id on its trigger
    usual_lead_ppm: int  # the same, as a share of the time between triggers
    leads_are_steady: int
    alarm_id: int  # the latest, which the webhook may have had while the database could not store it
    ids_are_regular: int
    batch: int  # the latest that the PLC marked
    batch_is_open: int
    batch_first_seq: int
    batch_last_seq: int
    batch_weight_g: int
    check_failed: int  # the last daily check did, and the database may lack it

    _fields_ = [(name, ctypes.c_int64) for name in __annotations__]  # add new ones at the end

    def triggers_beyond(self, last_seq: int) -> int:
        """How many of the run's triggers have no result, if that is the last one that was stored."""
        return max(0, self.seq_at_start + max(self.requested, self.captured) - last_seq)

    def count_from(self, last_seq: int, lost: int) -> None:
        """Begin a run after that result. Triggers that were `lost` before it have yet to be reported."""
        self.requested, self.captured = 0, lost
        self.seq_at_start = self.published_seq = last_seq


def open_journal(path: Path) -> Journal:
    """A new one is all zeros."""
    try:
        with path.open("a+b") as file:
            # Written out, so that the disk has room set aside for it.
            if file.write(bytes(max(0, ctypes.sizeof(Journal) - file.tell()))):
                file.flush()
                os.fsync(file.fileno())
            return Journal.from_buffer(mmap.mmap(file.fileno(), 0))
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}. Check its owner and the free space.") from None
