import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import scipy.io
import tifffile

from inline.errors import UserError
from inline.files.images import Image, read_image, select_bands, write_image
from inline.grading.cube import conform, cube_of, read_cube
from models.core.sources import Inputs

CUBE = np.random.default_rng(0).integers(0, 60000, (5, 12, 14), np.uint16)
NM = (470.0, 540.0, 640.0, 850.0, 950.0)
GREY = {"photometric": "minisblack"}


def write_pages(path, cube=CUBE, **options):
    with tifffile.TiffWriter(path) as tiff:
        for band in cube:
            tiff.write(band, **options)


def write_with_thumbnail(path):
    write_pages(path, metadata=None)
    tifffile.imwrite(path, CUBE[0, ::2, ::2], append=True, subfiletype=1, metadata=None)


def write_envi(path, interleave="bsq", dtype="<u2", offset=0, extra=""):
    order = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}[interleave.lower()]
    path.write_bytes(bytes(offset) + CUBE.transpose(order).astype(dtype).tobytes())
    header = f"ENVI\nSamples = 14\nlines   = 12\nbands=5\ndata type = 12\ninterleave = {interleave}\n{extra}"
    path.with_suffix(".hdr").write_text(header, encoding="utf-8-sig", newline="\r\n")


def ome(**channel):
    return {"ome": True, "metadata": {"axes": "CYX", "Channel": channel}}


def gdal(**items):
    xml = "".join(
        f'<Item name="{name}" sample="{i}">{text}</Item>'
        for name, texts in items.items()
        for i, text in enumerate(texts)
    )
    return {"extratags": [(42112, "s", 0, f"<GDALMetadata>{xml}</GDALMetadata>")], "planarconfig": "separate"}


WRITERS = {
    "ours.tif": lambda p: write_image(p, Image(CUBE, NM)),
    "big-endian.TIFF": lambda p: tifffile.imwrite(p, CUBE, byteorder=">", bigtiff=True),
    "lzw.tif": lambda p: tifffile.imwrite(p, CUBE, compression="lzw", metadata=None),
    "appended.tif": write_pages,
    "plain-pages.tif": lambda p: write_pages(p, metadata=None),
    "thumbnail.tif": write_with_thumbnail,
    "samples.tif": lambda p: tifffile.imwrite(p, CUBE.transpose(1, 2, 0), planarconfig="contig", **GREY),
    "rows-as-pages.tif": lambda p: tifffile.imwrite(p, CUBE.transpose(1, 2, 0)),
    "imagej.tif": lambda p: tifffile.imwrite(p, CUBE, imagej=True),
    "imagej-one-page.tif": lambda p: tifffile.imwrite(p, CUBE, imagej=True, truncate=True),
    "cube.ome.tif": lambda p: tifffile.imwrite(p, CUBE, **ome(EmissionWavelength=NM)),
    "first.npy": lambda p: np.save(p, CUBE),
    "last.npy": lambda p: np.save(p, np.asfortranarray(CUBE.transpose(1, 2, 0).astype(">u2"))),
    "cube.mat": lambda p: scipy.io.savemat(p, {"note": "x", "cube": CUBE.transpose(1, 2, 0)}),
    "bip.raw": lambda p: write_envi(p, "Bip"),
    "bil.img": lambda p: write_envi(p, "BIL", ">u2", 7, "byte order = 1\nheader offset = 7"),
    "bsq": write_envi,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_cube(tmp_path, name):
    WRITERS[name](tmp_path / name)
    image = read_image(tmp_path / name)
    np.testing.assert_array_equal(image.data, CUBE, strict=True)
    assert image.mm_per_px is None


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_cut_short_is_named_as_truncated_or_lost_nothing(tmp_path, name, caplog):
    path = tmp_path / name
    WRITERS[name](path)
    whole, wavelengths = path.read_bytes(), read_image(path).wavelengths_nm
    for size in range(1, len(whole), 29):
        path.write_bytes(whole[:size])
        try:
            image = read_image(path)
        except UserError as error:
            assert "is truncated" in str(error), size  # noqa: PT017
        else:
            np.testing.assert_array_equal(image.data, CUBE, err_msg=f"cut at {size}")
            assert image.wavelengths_nm == wavelengths
    assert not caplog.records


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 5, 7), (3, 5, 7), (4, 5, 3), (6, 1, 9), (30, 20, 2), (1, 1, 1)])
def test_written_images_come_back_unchanged(tmp_path, dtype, shape):
    data = np.random.default_rng(1).uniform(0, 255, shape).astype(dtype)
    data.flat[0] = np.nan if data.dtype.kind == "f" else 0
    wavelengths = tuple(400.5 + 10 * np.arange(shape[0]))
    write_image(tmp_path / "a.tif", Image(data, wavelengths, 0.37))
    image = read_image(tmp_path / "a.tif")
    np.testing.assert_array_equal(image.data, data, strict=True)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), data, strict=True)
    assert (image.wavelengths_nm, image.mm_per_px) == (wavelengths, 0.37)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert len(tiff.pages) == shape[0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (ome(EmissionWavelength=NM), NM),
        (ome(EmissionWavelength=[nm / 1000 for nm in NM], EmissionWavelengthUnit=["µm"] * 5), NM),
        (ome(Name=[f"LED {nm:g} nm" for nm in NM]), NM),
        ({"imagej": True, "metadata": {"Labels": [f"{nm:g}nm" for nm in NM]}}, NM),
        (gdal(wavelength=[nm / 1000 for nm in NM], wavelength_units=["Micrometers"] * 5), NM),
        (gdal(DESCRIPTION=[f"Band {i}" for i in range(1, 6)]), None),
    ],
)
def test_tiff_wavelengths(tmp_path, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", CUBE, **GREY, **options)
    assert read_image(tmp_path / "a.tif").wavelengths_nm == expected


def test_a_time_series_is_refused_however_its_pages_are_stored(tmp_path):
    with tifffile.TiffWriter(tmp_path / "film.tif") as tiff:
        tiff.write(CUBE[0], metadata=None, description="ImageJ=1.53\nimages=3\nframes=3\n")
        tiff.write(CUBE[0], metadata=None, rowsperstrip=1)
        tiff.write(CUBE[0], metadata=None)
    with pytest.raises(UserError, match="time series of 3 frames"):
        read_image(tmp_path / "film.tif")


@pytest.mark.parametrize("pages", [2, 6, 12])
@pytest.mark.parametrize("metadata", [None, {}])
def test_a_page_that_is_stored_unlike_the_others_keeps_its_values_and_its_place(tmp_path, pages, metadata):
    bands = np.random.default_rng(0).integers(250, size=(pages, 20, 30), dtype=np.uint16)
    with tifffile.TiffWriter(tmp_path / "mixed.tif") as tiff:
        for number, band in enumerate(bands):
            tiff.write(band, metadata=metadata, compression="zlib" if number == pages // 3 else None)
    assert np.array_equal(read_image(tmp_path / "mixed.tif").data, bands)


@pytest.mark.parametrize("photometric", ["palette", "miniswhite"])
@pytest.mark.parametrize("metadata", [None, {}])
def test_a_page_whose_numbers_mean_something_else_is_no_band(tmp_path, photometric, metadata):
    page = np.zeros((20, 30), np.uint8)
    colormap = np.zeros((3, 256), np.uint16) if photometric == "palette" else None
    with tifffile.TiffWriter(tmp_path / "with-mask.tif") as tiff:
        for _ in range(6):
            tiff.write(page, metadata=metadata)
        tiff.write(page, metadata=metadata, photometric=photometric, colormap=colormap)
    with pytest.raises(UserError, match="Export only the bands"):
        read_image(tmp_path / "with-mask.tif")


def test_a_preview_that_the_description_leaves_out_is_no_band(tmp_path):
    tifffile.imwrite(tmp_path / "cube.ome.tif", CUBE, **ome(EmissionWavelength=NM))
    preview = np.zeros((8, 8, 3), np.uint8)
    tifffile.imwrite(tmp_path / "cube.ome.tif", preview, photometric="rgb", append="force", metadata=None)
    np.testing.assert_array_equal(read_image(tmp_path / "cube.ome.tif").data, CUBE)


def test_a_fourth_tiff_sample_is_a_band_unless_it_is_opaque(tmp_path):
    pixels = CUBE[:4].transpose(1, 2, 0).copy()
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, CUBE[:4])
    pixels[..., 3] = 65535
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, CUBE[:3])


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ("wavelength units = Micrometers\nwavelength = {0.47, 0.54,\n; a remark\n0.64, 0.85, 0.95,}", NM),
        ("wavelength =\n{0.47, 0.54, 0.64, 0.85, 0.95}", NM),
        ("description = {\nbands = 9}\nwavelength units = Unknown\nwavelength = {470,540,640,850,950}", NM),
        ("wavelength = {1, 2, 3, 4, 5}", None),
        ("wavelength units = Wavenumber\nwavelength = {470, 540, 640, 850, 950}", None),
    ],
)
def test_envi_wavelengths(tmp_path, extra, expected):
    write_envi(tmp_path / "a.raw", extra=extra)
    assert read_image(tmp_path / "a.hdr").wavelengths_nm == expected


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("reflectance scale factor = 0", "stands for 100 %"),
        ("data ignore value = none", "a number"),
        ("bands = 4", "a.hdr describes 1,344"),
        ("lines = 9000000", "too large"),
        ("lines = many", "`lines = many`"),
        ("interleave = tiles", "bsq, bil, bip"),
        ("wavelength = {470, 540}", "2 wavelengths for 5 bands"),
        ("wavelength = {470, 540", "truncated"),
    ],
)
def test_envi_headers_that_do_not_fit(tmp_path, extra, message):
    write_envi(tmp_path / "a.raw", extra=extra)
    with pytest.raises(UserError, match=message):
        read_image(tmp_path / "a.hdr")


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(("channels", "bands"), [(1, 1), (2, 1), (3, 3), (4, 3)])
def test_png_keeps_depth_and_order_and_drops_alpha(tmp_path, dtype, channels, bands):
    cube = CUBE.astype(dtype)
    png = imagecodecs.png_encode(cube[:channels].transpose(1, 2, 0).copy())
    (tmp_path / "a.png").write_bytes(png)
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").data, cube[:bands], strict=True)
    (tmp_path / "a.png").write_bytes(png[: len(png) // 2])
    with pytest.raises(UserError, match="is truncated"):
        read_image(tmp_path / "a.png")


def test_jpeg_is_rgb_and_upright(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (16, 8), (200, 100, 0)).save(tmp_path / "a.JPG", exif=exif)
    data = read_image(tmp_path / "a.JPG").data
    assert data.shape == (3, 16, 8)
    np.testing.assert_allclose(data[:, 0, 0], (200, 100, 0), atol=3)


def test_wavelengths_settle_an_unclear_band_axis(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((4, 3, 5)))
    with pytest.raises(UserError, match="first or last"):
        read_image(tmp_path / "a.npy")
    assert read_image(tmp_path / "a.npy", NM).data.shape == (5, 4, 3)
    assert read_image(tmp_path / "a.npy", NM[:4]).data.shape == (4, 3, 5)


@pytest.mark.parametrize(
    ("names", "wavelengths"),
    [
        (["z_470nm.png", "b_540 NM.tif", "a_1050nm.png"], (470, 540, 1050)),
        (["box300_cam3_470.png", "box300_cam1_540.5.png", "box300_cam2_850.png"], (470, 540.5, 850)),
        (["band1.png", "Band2.png", "band10.png"], None),
        (["IMG_470.png", "IMG_471.png", "IMG_473.png"], None),
    ],
)
def test_folder_of_bands(tmp_path, names, wavelengths):
    for name, band in zip(names, CUBE, strict=False):
        PIL.Image.fromarray(band).save(tmp_path / name)
    for name in ("Thumbs.db", "._470nm.png", "README.md"):
        (tmp_path / name).write_text("x")
    image = read_image(tmp_path)
    np.testing.assert_array_equal(image.data, CUBE[:3], strict=True)
    assert image.wavelengths_nm == wavelengths


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("preview.tif", CUBE[:1], "preview.tif has no wavelength"),
        ("b_470nm.tif", CUBE[:1], "share a wavelength"),
        ("540nm.tif", CUBE[:1, :6], "14 x 6 pixels.*14 x 12"),
        ("540nm.tif", CUBE[:1].astype("u1"), "uint8.*uint16"),
        ("540nm.tif", CUBE[:3], "has 3 bands"),
    ],
)
def test_folder_that_is_no_cube(tmp_path, name, data, message):
    write_image(tmp_path / "470nm.tif", Image(CUBE[:1]))
    write_image(tmp_path / name, Image(data))
    with pytest.raises(UserError, match=message):
        read_image(tmp_path)


def test_a_stray_image_among_bare_wavelengths_is_no_band(tmp_path):
    for name in ("470.tif", "540.tif", "mask.tif"):
        write_image(tmp_path / name, Image(CUBE[:1]))
    with pytest.raises(UserError, match=r"mask\.tif has no wavelength"):
        read_image(tmp_path)


def write_huge_png(path, side):
    png = imagecodecs.png_encode(CUBE[0])
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    path.write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def write_huge_tiff(path):
    tifffile.imwrite(path, CUBE[0], metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["ImageWidth"].overwrite(10**9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.tif", lambda p: None, "does not exist"),
        ("a.tif", lambda p: p.touch(), "is empty"),
        ("a.tif", write_huge_tiff, "too large"),
        ("a.tif", lambda p: write_pages(p, [CUBE[0], CUBE[1, :6]]), "pages of different kinds"),
        ("a.tif", lambda p: write_pages(p, np.zeros((2, 8, 8, 3), "u1")), "stack of 2 images"),
        ("a.png", lambda p: write_huge_png(p, 10_000), "too large"),
        ("a.png", lambda p: write_huge_png(p, 100_000), "too large"),
        ("a.npy", lambda p: np.save(p, np.full((2, 9, 9), None)), "object values"),
        ("a.npy", lambda p: np.save(p, np.zeros(4)), "not one cube"),
        ("a.mat", lambda p: scipy.io.savemat(p, {"raw": CUBE, "white": CUBE}), "2 cubes.*raw, white"),
        ("a.mat", lambda p: p.write_bytes(b"MATLAB 7.3".ljust(124) + b"\0\2IM"), "-v7"),
        ("a.raw", lambda p: p.write_text("x"), "no ENVI header"),
        ("a.psd", lambda p: p.write_text("8BPS"), "not supported.*TIFF or ENVI"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read_image(tmp_path / name)


def test_given_wavelengths_must_fit_the_file(tmp_path):
    path = tmp_path / "a.tif"
    write_image(path, Image(CUBE, NM))
    assert read_image(path, [nm + 1 for nm in NM]).wavelengths_nm == NM
    for given, message in [(NM[:2], "5 bands, but 2"), (NM[::-1], "band 1 is 470"), ([470] * 5, "distinct")]:
        with pytest.raises(UserError, match=message):
            read_image(path, given)


def test_select_bands():
    image = Image(CUBE, (468, 538, 640, 863, 955), 0.5)
    picked = select_bands(image, [950, 540])
    np.testing.assert_array_equal(picked.data, CUBE[[4, 1]])
    assert (picked.wavelengths_nm, picked.mm_per_px) == ((955, 538), 0.5)
    for wanted, message in [([470, 850], "of 850 nm.*863"), ([538, 540], "same band twice")]:
        with pytest.raises(UserError, match=message):
            select_bands(image, wanted)
    with pytest.raises(UserError, match="--wavelengths"):
        select_bands(Image(CUBE), [470])


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "first_nm"),
    [
        ("spectral-formats/envi/corn-kernel-hyperspectral.hdr", (580, 31, 43), "u2", 366.551),
        ("spectral-formats/envi/mvx_darkReference.bin", (301, 1, 1020), "u2", 400),
        ("spectral-formats/envi/mvx_whiteReference.hdr", (301, 1, 1020), "f4", None),
        ("spectral-formats/tiff/multi-channel.ome.tif", (3, 167, 439), "i1", None),
        ("linescan-white-dark/CORE_XYZ.tif", (8, 85, 1199), "f4", 560.84),
        ("chicken-foreign-material/chicken_fm.tif", (7, 400, 601), "u2", None),
        ("rededge-panel", (5, 400, 500), "u2", 475),
    ],
)
def test_files_of_other_software(shared_data, name, shape, dtype, first_nm):
    image = read_image(shared_data / name)
    assert (image.data.shape, image.data.dtype) == (shape, dtype)
    assert (image.wavelengths_nm or [None])[0] == first_nm


def test_real_values(shared_data):
    envi = shared_data / "spectral-formats/envi"
    assert read_image(envi / "corn-kernel-hyperspectral.raw").data.max() == 2887
    assert read_image(envi / "mvx_whiteReference.bin").data.mean() == pytest.approx(699.5, abs=0.05)
    cube = read_image(shared_data / "salami/multispectral_day20.mat").data
    six_bands = read_image(shared_data / "salami/six-bands/day20.tif").data
    np.testing.assert_array_equal(cube[[3, 5, 7, 9, 13, 18]], six_bands, strict=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("envi/hyperspec3_header_only.hdr", "without its data file"),
        ("tiff/32x32x6x12-IJ-LUT.tif", "time series of 12 frames"),
    ],
)
def test_real_files_that_are_no_cube(shared_data, name, message):
    with pytest.raises(UserError, match=message):
        read_image(shared_data / "spectral-formats" / name)


def test_envi_values_are_scaled_and_those_without_data_are_invalid(tmp_path):
    no_data = CUBE[0, 0, 0]
    write_envi(tmp_path / "a.raw", extra=f"data ignore value = {no_data}")
    counts = read_cube(tmp_path / "a.hdr", None)
    write_envi(tmp_path / "a.raw", extra=f"Reflectance Scale Factor = 1.0e4\ndata ignore value = {no_data}.0")
    scaled = read_cube(tmp_path / "a.hdr", None)
    assert (counts.values, scaled.values) == ("counts", "reflectance")
    np.testing.assert_array_equal(counts.data, np.where(no_data == CUBE, np.nan, CUBE))
    np.testing.assert_allclose(scaled.data, counts.data / 10_000)
    write_envi(tmp_path / "a.raw", extra=f"reflectance scale factor = 65535\ndata ignore value = {no_data}")
    assert np.isnan(read_cube(tmp_path / "a.hdr", None).data[0, 0, 0])


@pytest.mark.parametrize(("in_the_file", "in_the_model"), [(1, 3), (3, 1)])
def test_a_grey_picture_is_the_same_in_a_colour_file(in_the_file, in_the_model):
    inputs = Inputs(in_the_model, None, "counts", None)
    cube = conform(cube_of(Image(CUBE[:1].repeat(in_the_file, axis=0))), inputs)
    np.testing.assert_array_equal(cube.data, CUBE[:1].repeat(in_the_model, axis=0))
    with pytest.raises(UserError, match="has 3 bands"):
        conform(cube_of(Image(CUBE[:3])), Inputs(1, None, "counts", None))
