import numpy as np
import pytest

from inline.errors import UserError
from inline.files.feature_tables import read_features
from inline.files.tables import MAX_TABLE_BYTES, read_table
from models.core.training_set import Truth


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "label,fat pct\nNA,1.5\n01,\n",
        "\ufeff Label ;FAT  Pct;;\r\n\r\nNA;1,5;;\r\n;;;\r\n01;;;\r\n",
        "sep=|\nlabel|fat pct\nNA|1,5\n01",
        "label\tfat pct\rNA\t1.5\r01\tn/a\r",
        '"label", "fat pct"\n"NA", "1,5" \n"01", ""',
        "Batch 7,\n\nlabel,fat pct\nNA,15e-1\n01,\n",
        ",label,fat pct\n0,NA,1.5\n1,01,\n",
    ],
)
def test_every_spelling_gives_the_same_table(saved, text):
    table = read_table(saved(text))
    assert (table.columns, len(table), table.texts("LABEL")) == (["label", "fat pct"], 2, ["NA", "01"])
    np.testing.assert_array_equal(table.numbers("Fat Pct"), [1.5, np.nan])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1,5\n2\n", [1.5, 2]),
        ("x,y\n74.030,1\n", [74.03]),
        ("x;y\n74,030;1\n", [74.03]),
        ("x;y\n74.030;0.5\n", [74.03]),
        ("x\ty\n74,030\t1\n0,5\t1\n", [74.03, 0.5]),
        ("x;y\n1.234,5;1\n\N{MINUS SIGN}1 000;1\n", [1234.5, -1000]),
        ('x,y\n"1,234.5",1\n', [1234.5]),
    ],
)
def test_decimal_marks(saved, text, expected):
    assert read_table(saved(text)).numbers("x").tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,y\n7,1\n\n"1,234",1\n', "line 4: '1,234' in `x` could be 1.234 or 1234"),
        ("x;y\n1.234;0,5\n", "line 2: '1.234' in `x` could be"),
        ("x,y\n1,1\n2O,1\n", "line 3: '2O' in `x` is not a number"),
        ("x,y\n1e999,1\n", "not a number"),
        ("x,y\n1,5,2\n", "line 2 has more cells"),
        ('x,y\n1,"a\n2,b\n', "line 2: a quote"),
        ("x,X\n1,2\n", "`x` twice"),
        ("a,b\n1,2\n", "no column `x`, only a, b"),
        ("x,y\n\n", "no rows"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(saved, text, message):
    with pytest.raises(UserError, match=message):
        read_table(saved(text)).numbers("x")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_told_how_to_save(saved, encoding):
    with pytest.raises(UserError, match="CSV UTF-8"):
        read_table(saved("label\nkød\n", encoding))


def test_size_limit(tmp_path):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(MAX_TABLE_BYTES + 1)
    with pytest.raises(UserError, match="too large"):
        read_table(tmp_path / "t.csv")


def test_features_target_and_group(saved):
    path = saved("note,X_1,x_2,kind,Label,Group\na,1,2,7,Lean trim,1\nb,3,4,8,lean  TRIM,2\n")
    table = read_features(path)
    assert (table.names, table.values.tolist()) == (["x_1", "x_2", "kind"], [[1, 2, 7], [3, 4, 8]])
    assert table.truths.rows == [Truth("Lean trim", None, "1"), Truth("Lean trim", None, "2")]
    table = read_features(path, target="Kind", group="note", numeric=False)
    assert (table.names, table.truths.rows) == (["x_1", "x_2"], [Truth("7", None, "a"), Truth("8", None, "b")])
    assert [row.value for row in read_features(path, target="Kind").truths.rows] == [7, 8]
    assert read_features(path, features="X_*").names == ["x_1", "x_2"]
    assert read_features(path, features="kind, x_1").names == ["x_1", "kind"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y\n1,1\n2,2\n3,3..1\n", {}, "line 4: '3..1'"),
        ("x,y\n1,5 kg\n2,6 kg\n", {}, "line 2: '5 kg'"),
        ("x,y\n1,1\n2,\n", {}, "line 3: `y` has no value"),
        ("x,group\n1,a\n2,\n", {}, "line 3: `group` is blank"),
        ("x,y\n1,1\n", {"features": "z*"}, "matches none of x, y"),
        ("x,y\n1,1\n", {"target": "kind"}, "no column `kind`"),
        ("label,note\n1,a\n", {}, "no numeric column"),
    ],
)
def test_feature_mistakes(saved, text, options, message):
    with pytest.raises(UserError, match=message):
        read_features(saved(text), **options)


def test_real_spectra(shared_data):
    table = read_features(shared_data / "tecator/tecator.csv", features="x_*")
    assert (table.values.shape, table.values[0, 0]) == ((133, 100), 2.61776)
