"""The station.toml that a new station starts with."""

from jinja2 import Environment, PackageLoader

from inline.config.folder import StationFolder
from inline.errors import UserError
from inline.files.atomic import replacing


def write_station_toml(
    folder: StationFolder, demo: str | None = None, driver: str = "simulated", sequential: bool = False
) -> None:
    if folder.config.exists():
        raise UserError(f"{folder.config} exists already. Edit it, or choose another folder.")
    loader = PackageLoader("inline.config", ".")
    template = Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True).get_template("station.toml.j2")
    with replacing(folder.config) as temporary:
        temporary.write_text(template.render(demo=demo, driver=driver, sequential=sequential), encoding="utf-8")
