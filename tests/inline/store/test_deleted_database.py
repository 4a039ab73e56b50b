from contextlib import closing

from inline.store.database import Database


def test_it_can_be_read_also_when_no_reader_was_idle(tmp_path):
    with closing(Database(tmp_path / "results.db")) as database:
        with database.writing() as db:
            db.execute("CREATE TABLE scratch AS SELECT 'kept'")
        for path in tmp_path.glob("results.db*"):
            path.unlink()
        assert database.read("SELECT * FROM scratch") == [("kept",)]
