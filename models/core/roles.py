"""What each painted class is to the product: part of it, beside it, or something that must not be in it."""

from collections.abc import Iterable, Mapping

from models.core.errors import ModelError
from models.core.painting import Role
from models.core.recipe import Recipe


def usual_role(name: str, recipe: Recipe) -> Role | None:
    """The role of a class that states none. A guess would let a painted contaminant pass as a tissue."""
    if name in recipe.background:
        return "background"
    return "product" if name in recipe.tissues else None


def roles_of(names: Iterable[str], stated: Mapping[str, Role], recipe: Recipe) -> dict[str, Role]:
    found = {name: stated.get(name) or usual_role(name, recipe) for name in names}
    if unclear := [f"'{name}'" for name, role in found.items() if role is None]:
        raise ModelError(
            f"the recipe '{recipe.name}' does not know what {', '.join(unclear)} "
            f"{'is' if len(unclear) == 1 else 'are'}; give each the `role` product, background or foreign, "
            "in a column of classes.csv or on the Teach page"
        )
    roles = {name: role for name, role in found.items() if role}
    if roles.get("background", "background") != "background":
        raise ModelError("the class 'background' can have no other role; rename it")
    foreign = [name for name, role in roles.items() if role == "foreign"]
    if foreign and not recipe.gives("foreign matter"):
        raise ModelError(
            f"'{foreign[0]}' is foreign, but the recipe '{recipe.name}' does not look for foreign matter; "
            "add the step 'foreign_patches' to it"
        )
    return roles
