"""Writes a self-contained HTML page from one of this package's templates."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from inline.files.atomic import replacing

Facts = list[tuple[str, Any]]  # a caption and a value
Tables = dict[str, list[dict[str, Any]]]  # rows, by title


def write_page(path: Path, template_name: str, **values: Any) -> None:
    templates = Environment(loader=PackageLoader("inline.reports", "."), autoescape=True)
    page = templates.get_template(template_name).render(**values)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")
