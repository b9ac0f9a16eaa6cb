"""The `refiner` command. Each subcommand's module is imported only when it is called."""

from importlib import import_module
from typing import Any

import click

from refiner.errors import RefinerError

_COMMANDS = {
    "running": ["serve", "worker"],
    "reading": ["top", "status"],
    "asking": ["sources", "explain", "suspects", "rerank"],
    "operating": ["collections", "drop", "rejected", "resend", "doctor"],
    "backups": ["backup", "restore"],
    "refine": ["refine"],
    "push": ["push"],
    "forgetting": ["delete", "retract"],
    "export": ["export"],
    "evaluate": ["evaluate"],
    "demo": ["demo"],
    "schema": ["schema"],
}
_MODULES = {command: module for module, commands in _COMMANDS.items() for command in commands}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"refiner.cli.{_MODULES[cmd_name]}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RefinerError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="tag-refiner")
def main() -> None:
    """Turn noisy scores, rankings and votes about images into better ones."""
