import io
import json
from base64 import b64encode

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile

from inline.errors import UserError
from inline.files.images import read_image
from inline.files.images.orientation import as_stored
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


@pytest.mark.parametrize("dtype", [bool, "i1", "u2", ">i2", "i4", "u4", "i8", "u8", "f4"])
@pytest.mark.parametrize("name", ["m.tif", "m.npy"])
def test_a_labels_layer_of_any_number_type(tmp_path, name, dtype):
    indices = np.array([[0, 1, 0], [1, 1, 0]]).astype(dtype)
    (tifffile.imwrite if name == "m.tif" else np.save)(tmp_path / name, indices)
    assert read_mask(tmp_path / name, (MaskClass("meat", 1),), (2, 3)).tolist() == [[-1, 0, -1], [0, 0, -1]]


@pytest.mark.parametrize("of_the_mask", range(2, 9))
@pytest.mark.parametrize("of_the_image", range(1, 9))
def test_a_mask_lies_on_its_image_as_viewers_show_both(tmp_path, of_the_image, of_the_mask):
    def save(name, shown, orientation):
        tifffile.imwrite(tmp_path / name, as_stored(shown, orientation), extratags=[(274, "H", 1, orientation, False)])
        with PIL.Image.open(tmp_path / name) as viewed:
            np.testing.assert_array_equal(PIL.ImageOps.exif_transpose(viewed), shown)
        return tmp_path / name

    shown = np.arange(9, dtype=np.uint8).reshape(3, 3)
    image = read_image(save("i.tif", shown, of_the_image))
    classes = [MaskClass(str(index), index) for index in range(9)]
    labels = read_mask(save("m.tif", shown, of_the_mask), classes, (3, 3), image.orientation)
    np.testing.assert_array_equal(labels, image.data[0])


def test_a_plain_mask_on_a_turned_image_could_lie_either_way(tmp_path):
    PIL.Image.fromarray(RGB).save(tmp_path / "m.png")
    with pytest.raises(UserError, match="Orientation tag"):
        read_mask(tmp_path / "m.png", COLORS, (1, 5), orientation=3)


def labelme(tmp_path, *shapes, **more):
    (tmp_path / "m.json").write_text(json.dumps({"version": "5.5.0", "shapes": shapes, "imageData": None} | more))
    return read_mask(tmp_path / "m.json", COLORS, (40, 60))


def test_the_shapes_of_labelme_are_a_mask(tmp_path):
    PIL.Image.fromarray(np.array([[1, 0], [1, 1]], np.uint8)).save(stencil := io.BytesIO(), "PNG")
    labels = labelme(
        tmp_path,
        {"label": " Meat", "shape_type": "rectangle", "points": [[29.0, 19.0], [0.0, 0.0]]},
        {"label": "fat", "shape_type": "polygon", "points": [[0, 0], [9, 0], [9, 9], [0, 9]]},
        {"label": "background", "shape_type": "circle", "points": [[45, 25], [45, 35]]},
        {
            "label": "fat",
            "shape_type": "mask",
            "points": [[2, 30], [3, 31]],
            "mask": b64encode(stencil.getvalue()).decode(),
        },
    )
    assert [(labels == label).sum() for label in (2, 1, 0)] == [500, 103, pytest.approx(314, rel=0.12)]
    assert labels[30:32, 2:4].tolist() == [[1, -1], [1, 1]]


@pytest.mark.parametrize(
    ("shape", "more", "message"),
    [
        ({"label": "maet"}, {}, "the label 'maet', but the classes are background, fat, meat"),
        ({}, {"imageWidth": 120, "imageHeight": 80}, "drawn on 120 x 80 pixels"),
        ({"shape_type": "cuboid"}, {}, "not as labelme saves it .shapes: 0: shape_type"),
        ({}, {"shapes": None, "annotations": []}, "not as labelme saves it"),
    ],
)
def test_labelme_mistakes(tmp_path, shape, more, message):
    with pytest.raises(UserError, match=message):
        labelme(tmp_path, {"label": "meat", "points": [[0, 0], [9, 0], [9, 9]]} | shape, **more)
