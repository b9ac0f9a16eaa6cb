"""docs/commands.md keeps up with the commands."""

import re
from pathlib import Path

import click

from refiner.cli import main

PAGE = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
COMMANDS = {name: main.get_command(None, name) for name in main.list_commands(None)}
OPTIONS = [option for command in COMMANDS.values() for option in command.params if isinstance(option, click.Option)]


def test_it_lists_exactly_the_commands():
    assert set(re.findall(r"\| `refiner (\w+)", PAGE)) == set(COMMANDS)


def test_it_lists_exactly_the_variables():
    assert set(re.findall(r"REFINER_\w+", PAGE)) == {option.envvar for option in OPTIONS if option.envvar}


def test_each_flag_that_it_names_exists():
    flags = {flag for option in OPTIONS for flag in option.opts + option.secondary_opts}
    assert set(re.findall(r"--[a-z][a-z-]*", PAGE)) - flags == {"--help"}
