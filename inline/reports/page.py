"""Writes a self-contained HTML page from one of this package's templates."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from inline.files.atomic import replacing

Facts = list[tuple[str, Any]]  # a caption and a value
Tables = dict[str, list[dict[str, Any]]]  # rows, by title


@dataclass(frozen=True)
class Finding:
    """One sentence on why something is good, or is not."""

    ok: bool
    text: str


def plotly_script() -> Path:
    """From its wheel, since plants are offline."""
    return Path(str(files("plotly") / "package_data" / "plotly.min.js"))


def write_page(path: Path, template_name: str, **values: Any) -> None:
    templates = Environment(loader=PackageLoader("inline.reports", "."), autoescape=True)
    page = templates.get_template(template_name).render(plotly_script=plotly_script, **values)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
