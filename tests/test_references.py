"""The generated pages, and what they are generated from."""

import pytest
import typer.main

from docs.generators import PAGES
from docs.generators.commands import every_command
from mspp_dagster.cli.main import app
from mspp_dagster.model.schema.model_file import json_schema
from tests.site import REPOSITORY


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_up_to_date(name):
    is_fresh = (REPOSITORY / "docs" / name).read_text(encoding="utf-8") == PAGES[name]()
    assert is_fresh, f"docs/{name} is out of date. Run make docs."


def test_every_command_has_help_and_an_example_and_every_option_has_help():
    for name, command in every_command(typer.main.get_command(app)):
        assert command.help, name
        assert command.epilog.startswith("Example: mspp"), name
        options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
        assert [option.opts for option in options if not option.help] == [], name


def test_every_key_of_the_model_says_what_it_means():
    schema = json_schema()
    bare = [
        f"{form['title']}.{key}"
        for form in [schema, *schema["$defs"].values()]
        for key, value in form.get("properties", {}).items()
        if not value.get("description")
    ]
    assert bare == []
