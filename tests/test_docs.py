"""The manual agrees with the code."""

import json
import re

import pytest

from inline.config.reference import reference
from inline.connect.plc.fields import FIRST_INPUT, OUTPUTS, Inputs
from inline.domain.fault import FaultCode
from inline.domain.reasons import Reason
from inline.domain.result import Result
from models.core.recipe import parse_recipe
from models.core.registry import BUILT_IN
from tests.support import ROOT, code_blocks, page

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(path):
    prose = re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_source_file_that_is_named_exists(path):
    named = re.findall(r"[` ]((?:calibration|drivers|models|inline|tests|benchmarks)/[\w/]+\.py)", path.read_text())
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [path for path in PAGES[2:] if f"({path.relative_to(ROOT)})" not in readme] == []


def test_the_reference_of_station_toml_is_the_generated_one():
    assert page("operate/station-toml.md") == reference(), "run `make docs`"
    assert "| None |" not in reference(), "a key lacks its docstring"


def test_the_documented_registers_are_those_of_the_code():
    assert f"\n\n{register_table()}\n\n" in page("integrate/plc.md")
    assert 2 * len(OUTPUTS) <= FIRST_INPUT <= 125  # one Modbus read


def test_every_reason_and_fault_is_documented():
    for reason in Reason:
        assert f"| {reason.number} | `{reason}` | {reason.verdict} | {reason.meaning} |" in page("operate/verdicts.md")
    for code in (*FaultCode, *(reason for reason in Reason if reason.verdict != "pass")):
        assert f"`{code}`" in page("operate/troubleshooting.md")


def test_the_example_result_is_one():
    example = json.loads(code_blocks(page("integrate/api.md"), "json")[0])
    assert Result.model_validate(example).to_json() == example


def test_every_step_is_listed_and_every_recipe_shown_is_accepted():
    assert [name for name in BUILT_IN if f"`{name}`" not in page("methods/recipes.md")] == []
    pages = [path.read_text() for path in PAGES if path.name != "plugins.md"]  # its own test installs its steps
    recipes = [block for text in pages for block in code_blocks(text, "toml") if "[[steps]]" in block]
    assert len(recipes) >= 2
    for text in recipes:
        parse_recipe(text)


def register_table():
    """As it stands in docs/integrate/plc.md."""
    inputs = {name: field.description for name, field in Inputs.model_fields.items()}
    rows = [
        f"| {first + 2 * place} | {access} | `{name}` | {meaning} |"
        for first, access, fields in ((0, "read", OUTPUTS), (FIRST_INPUT, "write", inputs))
        for place, (name, meaning) in enumerate(fields.items())
    ]
    return "\n".join(["| Register | Access | Field | Meaning |", "|---|---|---|---|", *rows])
