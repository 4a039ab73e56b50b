import errno

import pytest

from inline.errors import UserError
from inline.files.atomic import replacing


def test_the_old_file_stands_until_the_new_one_is_whole(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    path.chmod(0o600)
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_a_failed_write_loses_nothing_and_leaves_nothing(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")

    def fill_the_disk():
        with replacing(path) as temporary:
            temporary.write_text("ne")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(UserError, match=r"a\.txt cannot be written: No space"):
        fill_the_disk()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_folders_are_made_but_never_replaced(tmp_path):
    with replacing(tmp_path / "out/a.txt") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "out/a.txt").read_text() == "new"
    with pytest.raises(UserError, match="is a folder"), replacing(tmp_path / "out"):
        pass
