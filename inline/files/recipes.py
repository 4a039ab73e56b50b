"""Recipes, built in or in a user's file."""

from pathlib import Path

from inline.domain.names import listing
from inline.errors import UserError
from inline.files.toml import read_text
from models.core.errors import ModelError
from models.core.recipe import Recipe, built_in_recipes, parse_recipe


def read_recipe(name: str) -> Recipe:
    built_in = built_in_recipes()
    if name not in built_in and not Path(name).is_file():
        raise UserError(f"{name} is neither a file nor a built-in recipe. Those are {listing([*built_in])}.")
    try:
        return parse_recipe(built_in[name] if name in built_in else read_text(Path(name)))
    except ModelError as error:
        raise UserError(f"{name}: {error}.") from None
