"""Videometer files, written here in each of the format's ways."""

import gzip
import io
from contextlib import suppress

import numpy as np
import PIL.Image
import pytest

from inline.errors import UserError
from inline.files.images import read_image, write_image
from inline.grading.cube import cube_of

COUNTS = np.arange(24).reshape(2, 3, 4) * 10
AS_ATTRIBUTES = f'<?xml version="1.0" encoding="utf-16"?><All>{2 * """<P Q_Min="1" Q_Max="52" Q="8" />"""}</All>'
AS_ELEMENTS = "<QuantificationParamaters><Q>8</Q><Q_Min>1</Q_Min><Q_Max>52</Q_Max></QuantificationParamaters>"


def png(plane):
    PIL.Image.fromarray(plane.astype(np.uint8)).save(packed := io.BytesIO(), "PNG")
    return packed.getvalue()


def hips(code, encode, wavelengths=(470, 940), size=(3, 4), **texts):
    block = np.float32(wavelengths).tobytes()
    entries = ["MmPixel f 1 0,25", "BandWaveLength f 2 0"]
    for name, text in texts.items():
        entries.append(f"{name} c {len(text)} {len(block)}")
        block += text.encode()
    lines = [
        "HIPS",
        "",
        "",
        2,
        "",
        *size,
        *size,
        0,
        0,
        code,
        2,
        7,
        "one\ntwo",
        0,
        len(entries),
        *entries,
        len(block),
        "",
    ]
    bands = [encode(plane) for plane in COUNTS]
    bands = [len(band).to_bytes(4, "little") + band if code >= 128 else band for band in bands]
    return "\n".join(map(str, lines)).encode() + block + b"".join(bands)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "a.HIPS").write_bytes(content)
        return read_image(tmp_path / "a.HIPS")

    return read


@pytest.mark.parametrize(
    ("content", "values", "white"),
    [
        (hips(3, lambda plane: plane.astype("<f4").tobytes()), COUNTS, 100),
        (hips(1, lambda plane: plane.astype("<i2").tobytes()), COUNTS, 1),
        (hips(131, lambda plane: gzip.compress(plane.astype("<f4").tobytes())), COUNTS, 100),
        (hips(512, png), COUNTS, 1),
        (hips(512, png, BandQuantification=AS_ATTRIBUTES), 1 + COUNTS / 5, 100),
        (hips(512, png, Quantification=AS_ELEMENTS), 1 + COUNTS / 5, 100),
        (hips(512, png, Quantification=AS_ELEMENTS, OriginalFormat="Int16Pixel"), 1 + COUNTS / 5, 1),
    ],
    ids=range(7),
)
def test_every_way_to_store_the_bands_gives_their_values(read, content, values, white):
    image = read(content)
    assert image.data == pytest.approx(values)
    assert (image.wavelengths_nm, image.mm_per_px, image.white) == ((470, 940), 0.25, white)
    assert cube_of(image).values == ("reflectance" if white == 100 else "counts")


def test_per_cent_is_measured_as_reflectance_also_after_saving_as_tiff(read, tmp_path):
    write_image(tmp_path / "a.tif", read(hips(3, lambda plane: plane.astype("<f4").tobytes())))
    assert cube_of(read_image(tmp_path / "a.tif")).data == pytest.approx(COUNTS / 100)


def test_bands_that_share_a_wavelength_have_none(read):
    assert read(hips(512, png, wavelengths=(365, 365))).wavelengths_nm is None


def test_a_huge_size_and_a_colour_picture_are_refused_from_the_header(read):
    with pytest.raises(UserError, match="too large"):
        read(hips(512, png, size=(10**5, 10**5)))
    with pytest.raises(UserError, match="pixel format 35"):
        read(hips(35, png))


def test_a_cut_file_is_refused_and_a_spoilt_one_never_crashes(read):
    whole = hips(512, png, BandQuantification=AS_ATTRIBUTES)
    rng = np.random.default_rng(0)
    for place in range(1, len(whole), 3):
        with pytest.raises(UserError, match="truncated"):
            read(whole[:place])
        with suppress(UserError):
            assert read(whole[:place] + rng.bytes(1) + whole[place + 1 :]).data.ndim == 3
