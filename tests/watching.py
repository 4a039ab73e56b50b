"""A station that watches a folder."""

from inline.config.folder import StationFolder
from tests.support import edit, run


def watching_station(path, recipe, tables, *data):
    """The station's folder, and the one that it watches."""
    folder, incoming = StationFolder(path / "station"), path / "incoming"
    incoming.mkdir()
    run("init", folder.path, "--watch", incoming)
    run("train", recipe, *data, "-o", folder.path / "own.model")
    edit(folder.config, "# quiet_s = 10", "give_up_s = 3\nquiet_s = 0.3")
    folder.config.write_text(f'{folder.config.read_text()}\n[[models]]\nname = "own"\nfile = "own.model"\n{tables}')
    return folder, incoming
