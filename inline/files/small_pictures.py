"""Where the small picture of each part lies. A hundred share a folder, and are counted and deleted together."""

import re
from pathlib import Path

from inline.domain.result import Result

PER_FOLDER = 100


def picture_file(pictures: Path, result: Result) -> Path:
    """The time is in its name, or a part could get the picture of one that had its number in a deleted database."""
    first_seq = result.seq - result.seq % PER_FOLDER
    return pictures / f"{first_seq:09d}" / f"{result.seq:09d}-{re.sub('[^0-9]', '', result.time)}.jpg"


def read_picture(pictures: Path, result: Result) -> bytes | None:
    try:
        return picture_file(pictures, result).read_bytes() or None  # a power cut can leave it empty
    except FileNotFoundError:
        return None
