import numpy as np
import PIL.Image
import pytest
import tifffile

from inline.errors import UserError
from inline.files.masks import MaskClass, class_names, read_classes, read_mask, write_classes, write_labels

COLORS = tuple(
    MaskClass(*pair)
    for pair in [("background", "#000000"), ("fat", "#00ff00"), ("meat", "#ff00ff"), ("fat", "#ffffff")]
)
INDICES = (MaskClass("background", 0), MaskClass("fat", 255), MaskClass("meat", 2))
RGB = np.array([[(0, 0, 0), (0, 255, 0), (255, 0, 255), (255, 255, 255), (9, 9, 9)]], np.uint8)


def test_classes_as_typed(tmp_path):
    path = tmp_path / "classes.csv"
    path.write_text("Name;Colour\n Background ;000000\nFat;#00FF00\nmeat;#f0f\nFAT;#ffffff\nfat;#ffffff\n")
    assert read_classes(path) == COLORS
    assert class_names(COLORS) == ("background", "fat", "meat")


@pytest.mark.parametrize("classes", [COLORS, INDICES, (MaskClass('=kød, "x"', 1), MaskClass("'t", 2))])
def test_written_classes_come_back_and_are_no_formulas(tmp_path, classes):
    write_classes(tmp_path / "classes.csv", classes)
    assert read_classes(tmp_path / "classes.csv") == classes
    assert '"=' not in (tmp_path / "classes.csv").read_text()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("meat,#0F0", "both `fat` and `meat`"),
        ("meat,red", "no colour"),
        ("meat,1", "mixes"),
        (",#fff", "blank"),
    ],
)
def test_class_mistakes(tmp_path, row, message):
    (tmp_path / "classes.csv").write_text(f"name,color\nfat,#00ff00\n{row}\n")
    with pytest.raises(UserError, match=f"line 3.*{message}"):
        read_classes(tmp_path / "classes.csv")


@pytest.mark.parametrize("name", ["m.png", "m.tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_colour_masks(tmp_path, name, mode):
    PIL.Image.fromarray(RGB).convert(mode, palette=PIL.Image.Palette.ADAPTIVE).save(tmp_path / name)
    labels = read_mask(tmp_path / name, COLORS, (1, 5))
    assert (labels.tolist(), labels.dtype) == ([[0, 1, 2, 1, -1]], np.int16)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "I;16"])
def test_index_masks(tmp_path, mode):
    PIL.Image.fromarray(np.array([[0, 255, 2, 7]], np.uint8)).convert(mode).save(tmp_path / "m.png")
    assert read_mask(tmp_path / "m.png", INDICES, (1, 4)).tolist() == [[0, 1, 2, -1]]


def test_transparent_pixels_are_unlabelled(tmp_path):
    rgba = np.array([[(0, 0, 0, 0), (0, 0, 0, 255), (0, 255, 0, 100)]], np.uint8)
    PIL.Image.fromarray(rgba).save(tmp_path / "m.png")
    assert read_mask(tmp_path / "m.png", COLORS, (1, 3)).tolist() == [[-1, 0, 1]]
    PIL.Image.fromarray(np.array([[0, 2]], np.uint8)).convert("P").save(tmp_path / "m.png", transparency=0)
    assert read_mask(tmp_path / "m.png", INDICES, (1, 2)).tolist() == [[-1, 2]]


@pytest.mark.parametrize(
    ("name", "classes", "shape", "message"),
    [
        ("m.png", COLORS, (4, 6), "5 x 1 pixels, but its image is 6 x 4"),
        ("m.jpg", COLORS, (1, 5), "JPEG, which alters colours"),
        ("m.png", INDICES, (1, 5), "in colour, but the classes are indices"),
    ],
)
def test_mask_mistakes(tmp_path, name, classes, shape, message):
    PIL.Image.fromarray(RGB).save(tmp_path / name)
    with pytest.raises(UserError, match=message):
        read_mask(tmp_path / name, classes, shape)


def test_a_truncated_mask_gives_one_message_and_no_noise(tmp_path, capfd):
    path = tmp_path / "m.tif"
    tifffile.imwrite(path, np.arange(250, dtype=np.uint8).reshape(10, 25), compression="lzw")
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(UserError, match="is truncated"):
        read_mask(path, INDICES, (10, 25))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("classes", [COLORS, INDICES])
def test_written_labels_come_back_and_can_be_told_apart(tmp_path, classes):
    labels = np.array([[0, 1], [2, -1]], np.int16)
    write_labels(tmp_path / "m.png", labels, classes)
    np.testing.assert_array_equal(read_mask(tmp_path / "m.png", classes, (2, 2)), labels, strict=True)
    with PIL.Image.open(tmp_path / "m.png") as picture:
        shown = np.asarray(picture.convert("RGB"), int).reshape(4, 3)
    assert min(abs(shown[i] - shown[j]).max() for i in range(4) for j in range(i)) > 60


def test_real_masks(shared_data):
    folder = shared_data / "salami/six-bands"
    labels = read_mask(folder / "day20_mask.png", read_classes(folder / "classes.csv"), (514, 514))
    assert [(labels == label).sum() for label in (1, 2, -1)] == [874, 826, 62651]
    classes = [MaskClass("meat", 1), MaskClass("fat", 2)]
    labels = read_mask(shared_data / "chicken-foreign-material/labels.png", classes, (400, 601))
    assert [(labels == label).sum() for label in (0, 1)] == [35276, 1919]
