"""DICOM as scanners write it, and what must be refused."""

import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid

from inline.errors import UserError
from inline.files.scan_names import names_under, without_names
from inline.files.scans import read_scan
from tests.phantoms import draw, joint, write_scan

SLICES = np.array([draw(joint(), size=32, pixel_mm=(9, 9), seed=seed) for seed in range(9)])


def rewrite(path, change):
    file = pydicom.dcmread(path)
    change(file)
    file.save_as(path)


def test_slices_are_found_among_clutter_and_put_in_order(tmp_path):
    first, *_ = write_scan(tmp_path / "DICOM" / "S1", SLICES[::-1], -5.0 * np.arange(9), numbers=[1] * 9)
    write_scan(tmp_path / "DICOM" / "S0", SLICES[:1], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"])
    (tmp_path / "README.TXT").write_text("Open with the viewer.")
    (tmp_path / "done").touch()
    rewrite(first, lambda file: file.compress(uid.RLELossless))
    assert np.array_equal(read_scan(tmp_path).values, SLICES)


def test_each_slice_has_its_own_rescaling_and_padding_is_no_matter(tmp_path):
    def halve_and_pad(file):
        stored = file.pixel_array * 2
        stored[:3] = 2200
        file.PixelData, file.RescaleSlope = stored.tobytes(), 0.5
        file.add_new("PixelPaddingValue", "US", 2200)

    rewrite(write_scan(tmp_path, SLICES)[0], halve_and_pad)
    values = read_scan(tmp_path).values
    assert np.array_equal(values[:, 3:], SLICES[:, 3:])
    assert values[0, :3].max() < -1024


def test_a_multi_frame_file_gives_the_same_as_its_slices(tmp_path):
    def group(**sequences):
        holder = Dataset()
        for name, tags in sequences.items():
            setattr(holder, name, [Dataset()])
            holder[name].value[0].update(tags)
        return holder

    def enhance(file):
        order = [2, 0, 1]
        file.set_pixel_data((SLICES[order] + 1024).astype(np.uint16), "MONOCHROME2", 16)
        places = ({"ImagePositionPatient": [0, 0, 4 * index]} for index in order)
        file.PerFrameFunctionalGroupsSequence = [group(PlanePositionSequence=place) for place in places]
        file.SharedFunctionalGroupsSequence = [group(PixelMeasuresSequence={"PixelSpacing": [0.5, 0.7]})]
        del file.PixelSpacing, file.ImagePositionPatient

    rewrite(path := write_scan(tmp_path, SLICES[:1])[0], enhance)
    scan = read_scan(path)
    assert np.array_equal(scan.values, SLICES[:3])
    assert scan.voxel_mm == (4, 0.5, 0.7)


@pytest.mark.parametrize("is_renumbered", [False, True])
@pytest.mark.parametrize("missing", [[1], [4], [7], [2, 3, 4], [2, 6]])
def test_missing_slices_are_noticed(tmp_path, missing, is_renumbered):
    kept = np.delete(np.arange(9), missing)
    write_scan(tmp_path, SLICES[kept], 5.0 * kept, numbers=None if is_renumbered else (kept + 1).tolist())
    with pytest.raises(UserError, match="slices are missing"):
        read_scan(tmp_path)


@pytest.mark.parametrize(
    ("tags", "words"),
    [
        ({"Modality": "MR"}, "from MR, not CT"),
        ({"RescaleType": "ED"}, "not Hounsfield units"),
        ({"RescaleIntercept": 0}, "no Hounsfield units"),
        ({"PixelSpacing": None}, "lacks its PixelSpacing"),
        ({"PixelSpacing": [0, 0]}, "as no scanner has"),
        ({"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]}, "axial series"),
        ({"ImagePositionPatient": [0, 0, 0]}, "same position"),
        ({"Rows": 30_000, "Columns": 30_000}, "600,000,000 voxels"),
    ],
)
def test_what_is_no_ct_scan_is_refused_with_its_cause(tmp_path, tags, words):
    write_scan(tmp_path, SLICES[:3], **tags)
    with pytest.raises(UserError, match=words):
        read_scan(tmp_path)


@pytest.mark.parametrize(("tube_kv", "shift_mm"), [(120, 0), (120, 15), (80, 15)])
def test_two_series_are_refused_unless_they_are_two_energies(tmp_path, tube_kv, shift_mm):
    write_scan(tmp_path, SLICES[:3])
    write_scan(tmp_path, SLICES[:3], shift_mm + 5.0 * np.arange(3), KVP=tube_kv)
    with pytest.raises(UserError, match="mixes 2 series"):
        read_scan(tmp_path)


@pytest.mark.parametrize("size", [0, 100, 140, 300, 450, 600, 2000])
def test_a_truncated_last_slice_is_never_passed_over(tmp_path, size):
    last = write_scan(tmp_path, SLICES[:3])[-1]
    last.write_bytes(last.read_bytes()[:size])
    with pytest.raises(UserError, match=last.name):
        read_scan(tmp_path)


def test_names_of_people_are_taken_out_of_a_scan_s_name(tmp_path):
    write_scan(tmp_path, SLICES[:1], PatientName="Müller^Jo", ResponsiblePerson="Hansen^Birgitte")
    names = names_under(tmp_path)
    assert without_names("MUELLER_JO_pig-0412", names) == "pig-0412"
    assert without_names("BirgitHansen A12", names) == "A12"
    assert without_names("Hansen_0412", names_under(tmp_path / "missing")) == "0412"
    for name, text in (("Li^Wu", "LiWu_203"), ("王^伟", "王_203")):
        write_scan(tmp_path / name, SLICES[:1], PatientName=name)
        assert without_names(text, names_under(tmp_path / name)) == "203"
    write_scan(tmp_path / "typed", SLICES[:1], PatientID="Hansen_PIG206")
    assert without_names("Hansen_PIG206", names_under(tmp_path / "typed")) == "PIG206"
