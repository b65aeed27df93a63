"""How commands print: users' text stays text, and a pipe gets no color."""

import json
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from rich.console import Console

PIPED_COLUMNS = 200


def console(*, stderr: bool = False) -> "Console":
    """A rich console that reads no markup. Style with `rich.text.Text` or `style=`."""
    from rich.console import Console

    terminal = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not terminal.is_terminal:
        terminal.width = PIPED_COLUMNS
    return terminal


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def note(message: str) -> None:
    """Progress or a warning. It goes to standard error, so that it never spoils `--json`."""
    click.echo(message, err=True)


def printable(text: str) -> str:
    """`text` without the control characters by which another user could drive this terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
