"""Writes a self-contained HTML page from one of this package's templates."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from inline.files.atomic import write_text

Facts = list[tuple[str, Any]]  # a caption and a value
Tables = dict[str, list[dict[str, Any]]]  # rows, by title


def plotly_script() -> Path:
    """From its wheel, since plants are offline."""
    return Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def page_text(template_name: str, **values: Any) -> str:
    templates = Environment(loader=PackageLoader("inline.reports", "."), autoescape=True)
    return templates.get_template(template_name).render(plotly_script=plotly_script, **values)


def write_page(path: Path, template_name: str, **values: Any) -> None:
    write_text(path, page_text(template_name, **values))
