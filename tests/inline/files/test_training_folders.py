import pytest

from inline.errors import UserError
from inline.files.feature_tables import Truths
from inline.files.masks import MaskClass
from inline.files.training_folders import Sample, read_training_folder
from models.core.training_set import Truth, TruthColumns


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_list_typed_on_windows(tmp_path):
    decomposed = "Day 1/pa\u0302te\u0301.tif"
    touch(tmp_path, decomposed, "b.TIF", "masks/b.png")
    (tmp_path / "Classes.csv").write_text("name,color\nfat,1\n")
    (tmp_path / "Samples.CSV").write_text(
        'Image;Mask;Kind;Day;Note\n"""day 1\\pâté.tif""";;Lean trim;Mon;x\n.\\B.tif;Masks\\b.png;lean  TRIM;mon;\n'
    )
    for path in (tmp_path, tmp_path / "Samples.CSV"):
        folder = read_training_folder(path, target="kind", group="DAY")
        assert folder.samples == (
            Sample(tmp_path / decomposed, None),
            Sample(tmp_path / "b.TIF", tmp_path / "masks/b.png"),
        )
        assert (folder.classes, folder.truths) == (
            (MaskClass("fat", 1),),
            Truths(2 * [Truth("Lean trim", None, "Mon")], TruthColumns("kind", None, "day")),
        )


def test_blank_columns_count_as_absent(tmp_path):
    touch(tmp_path, "a.tif")
    (tmp_path / "samples.csv").write_text(f"image,mask,label,group\n{tmp_path}/a.tif,,,\n")
    folder = read_training_folder(tmp_path)
    assert (folder.samples, folder.truths) == ((Sample(tmp_path / "a.tif", None),), Truths([Truth()]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image\nx.tif\na.tif\ny/z.tif\n", r"x.tif \(line 2\), y/z.tif \(line 4\)"),
        ("image\na.tif\n./A.tif\n", "line 3: a.tif is already listed on line 2"),
        ("image,group\na.tif,1\nb.tif,\n", "line 3: `group` is blank"),
        ("image,label\na.tif,x\n,y\n", "line 3: `image` is blank"),
        ("image,mask\na.tif,b.tif\n", "no classes.csv"),
        ("file\na.tif\n", "no column `image`"),
    ],
)
def test_list_mistakes(tmp_path, text, message):
    touch(tmp_path, "a.tif", "b.tif")
    (tmp_path / "samples.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_training_folder(tmp_path)


def test_class_folders(tmp_path):
    touch(tmp_path, "NaCl/10.jpg", "NaCl/2.JPG", "NaCl/Thumbs.db", "__MACOSX/a.jpg", "README.md")
    touch(tmp_path, "KCl/a.hdr", "KCl/a.raw", "KCl/b/470nm.png")
    folder = read_training_folder(tmp_path)
    found = [
        (str(s.image.relative_to(tmp_path)), t.label) for s, t in zip(folder.samples, folder.truths.rows, strict=True)
    ]
    assert found == [("KCl/a.hdr", "KCl"), ("KCl/b", "KCl"), ("NaCl/2.JPG", "NaCl"), ("NaCl/10.jpg", "NaCl")]
    with pytest.raises(UserError, match="no column `day`"):
        read_training_folder(tmp_path, group="day")
    (tmp_path / "KBr").mkdir()
    with pytest.raises(UserError, match="KBr holds no"):
        read_training_folder(tmp_path)


def test_real_folder(shared_data):
    folder = read_training_folder(shared_data / "salami/six-bands")
    assert [
        (s.image.name, s.mask.name, t.label, t.group) for s, t in zip(folder.samples, folder.truths.rows, strict=True)
    ] == [(f"{day}.tif", f"{day}_mask.png", None, day) for day in ("day01", "day06", "day20")]
