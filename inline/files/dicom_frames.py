"""The CT frames in one DICOM file: where each lies, and its Hounsfield units. It needs the extra `ct`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pydicom
import pydicom.misc
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels.utils import pixel_array

from inline.errors import UserError
from inline.files.reading import damaged, reading
from models.core.sources import OUT_OF_VIEW_HU

SUFFIXES = (".dcm", ".dicom", ".ima")
CT_IMAGES = (uid.CTImageStorage, uid.EnhancedCTImageStorage, uid.LegacyConvertedEnhancedCTImageStorage)
NAME_TAGS = ("PatientName", "OtherPatientNames", "PatientBirthName", "ResponsiblePerson")
PREAMBLE_BYTES = 132
THINNEST_HU = -1024


@dataclass(frozen=True)
class Frame:
    path: Path
    index: int  # in its file
    series: str
    number: int | None  # the scanner's count
    promised: int | None  # how many slices the scanner says that it took
    tube_kv: float | None
    shape: tuple[int, int]
    pixel_mm: tuple[float, ...]  # along y and x
    axes: tuple[float, ...]  # the directions of a row and of a column
    corner_mm: tuple[float, ...]
    thickness_mm: float | None
    slope: float
    intercept: float
    padding: int | None  # the stored value of what lies outside the scanner's view

    def hounsfield(self) -> NDArray[np.int16]:
        with reading(self.path):
            stored = pixel_array(self.path, index=self.index)
            values = np.rint(stored * np.float32(self.slope) + np.float32(self.intercept))
        if stored.shape != self.shape:
            raise UserError(f"{self.path} is in colour, so it holds no Hounsfield units. Export the original slices.")
        if self.padding == stored[0, 0] and values[0, 0] > THINNEST_HU:  # it would pass for matter
            _, patches = cv2.connectedComponents((stored == self.padding).astype(np.uint8))
            values[np.isin(patches, patches[[0, 0, -1, -1], [0, -1, 0, -1]]) & (patches > 0)] = OUT_OF_VIEW_HU
        return np.asarray(values.clip(-32768, 32767), np.int16)


def is_dicom(path: Path) -> bool:
    """Or was meant to be: a numbered file that breaks off within its preamble is a slice whose copy has failed."""
    is_a_stub = path.name[-1].isdecimal() and path.stat().st_size < PREAMBLE_BYTES
    return path.suffix.lower() in SUFFIXES or is_a_stub or pydicom.misc.is_dicom(path)


def ct_frames(path: Path) -> list[Frame]:
    """A localizer has none, nor has what else a study holds, such as its directory or a dose report."""
    with reading(path):
        header = _header(path)
        kind = header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID
        is_a_slice = kind in CT_IMAGES or "ImagePositionPatient" in header
        if not is_a_slice or "LOCALIZER" in header.get("ImageType", ()):
            return []
        if "Rows" not in header:
            raise damaged(path)
        if (modality := header.get("Modality") or "CT") != "CT":
            raise UserError(f"{path} is from {modality}, not CT, so it holds no Hounsfield units. Give a CT scan.")
        return [_frame(path, header, index) for index in range(int(header.get("NumberOfFrames") or 1))]


def names_in(path: Path) -> list[str]:
    """Of the patient, or of the animal's owner. People also type them into the id, between its numbers."""
    with reading(path):
        header = _header(path)
        in_the_id = re.findall(r"(?<![^\W_])[^\W\d_]{3,}(?![^\W_])", str(header.get("PatientID") or ""))
        return [*(str(header.get(tag) or "") for tag in NAME_TAGS), *in_the_id]


def _frame(path: Path, header: pydicom.Dataset, index: int) -> Frame:
    def tag(name: str, group: str) -> Any:
        """A multi-frame file keeps it in a functional group: the frame's own, or one that all share."""
        own = header.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
        groups = [*own, *header.get("SharedFunctionalGroupsSequence", [])]
        holders = [*(item for groups_item in groups for item in groups_item.get(group, [])), header]
        return next((holder.get(name) for holder in holders if holder.get(name) not in (None, "")), None)

    def numbers(name: str, group: str, count: int) -> tuple[float, ...]:
        values = tuple(map(float, tag(name, group) or ()))
        if len(values) != count or not np.isfinite(values).all():
            raise UserError(f"{path} lacks its {name}, so its voxels cannot be measured. Export the original slices.")
        return values

    unit = tag("RescaleType", "PixelValueTransformationSequence") or "HU"
    if not unit.upper().startswith(("HU", "HOUNSFIELD")):
        raise UserError(f"{path} holds values of the type {unit}, not Hounsfield units. Export the original slices.")
    tube_kv = tag("KVP", "CTXRayDetailsSequence")
    thickness_mm = tag("SliceThickness", "PixelMeasuresSequence")
    number = header.get("InstanceNumber")
    is_multi_frame = "PerFrameFunctionalGroupsSequence" in header
    return Frame(
        path,
        index,
        series=str(header.get("SeriesInstanceUID")),
        number=None if is_multi_frame or number in (None, "") else int(number),
        promised=int(header.get("ImagesInAcquisition") or 0) or None,
        tube_kv=float(tube_kv) if tube_kv else None,
        shape=(header.Rows, header.Columns),
        pixel_mm=numbers("PixelSpacing", "PixelMeasuresSequence", 2),
        axes=numbers("ImageOrientationPatient", "PlaneOrientationSequence", 6),
        corner_mm=numbers("ImagePositionPatient", "PlanePositionSequence", 3),
        thickness_mm=abs(float(thickness_mm)) if thickness_mm else None,
        slope=float(tag("RescaleSlope", "PixelValueTransformationSequence") or 1),
        intercept=float(tag("RescaleIntercept", "PixelValueTransformationSequence") or 0),
        padding=header.get("PixelPaddingValue"),
    )


def _header(path: Path) -> pydicom.FileDataset:
    return pydicom.dcmread(path, stop_before_pixels=True)
