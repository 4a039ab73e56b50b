"""Finds a part's capture again, and keeps those of laboratory samples for good."""

from inline.errors import UserError
from inline.files.recordings import INDEX, day_folder, read_index, record
from inline.grading.judge import Context
from inline.station.recorder import Graded
from inline.station.station import Station
from inline.store.laboratory import Laboratory


def find_part(station: Station, seq: int) -> Graded | None:
    """In memory, in the recordings or among the laboratory samples."""
    if graded := station.gallery.get(seq):
        return graded
    if (result := station.results.get(seq)) is None:
        return None
    folder = station.hardware.folder
    for index in (day_folder(folder.recordings, result) / INDEX, folder.laboratory / INDEX):
        for part in read_index(index, f'"seq": {seq},') if index.exists() else ():
            if part.result["seq"] == seq and part.is_whole:
                return Graded(part.capture(), part.setup(), Context.from_json(part.line["context"]), part.result)
    return None


def mark_for_laboratory(station: Station, seq: int) -> str:
    """Returns the sample's short id, once its capture is safe."""
    graded, folder = find_part(station, seq), station.hardware.folder.laboratory
    if graded is None or graded.capture.problem or not graded.capture.frames:
        raise UserError(f"No whole capture of part {seq} is kept. Mark a part just after it has been measured.")
    with station.marking:
        if not ((folder / INDEX).exists() and read_index(folder / INDEX, f'"seq": {seq},')):
            record(
                folder,
                graded.capture,
                station.config.wavelengths_nm,
                graded.setup,
                graded.context.to_json(),
                graded.result,
            )
        return Laboratory(station.database).mark(seq)
