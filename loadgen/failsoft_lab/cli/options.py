"""Options and parameter types that several commands share."""

from pathlib import Path

import click

from failsoft.durations import parse_duration


class _Duration(click.ParamType[float]):
    name = "duration"

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            seconds = parse_duration(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)
        if seconds <= 0:
            self.fail("must be longer than zero", param, ctx)
        return seconds


DURATION = _Duration()
"""`250ms`, `30s` or `10m` on the command line, defaults included; seconds in the program."""

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    default=".failsoft",
    show_default=True,
    envvar="FAILSOFT_DATA_DIR",
    show_envvar=True,
    help="Where the lab keeps its database, tokens and logs.",
)

settings_option = click.option(
    "--settings",
    "settings_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A TOML file of service settings.",
)

set_option = click.option(
    "--set",
    "assignments",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change one service setting, such as deadlines.checkout=3s. May be repeated.",
)

database_option = click.option(
    "--database",
    metavar="URL",
    envvar="FAILSOFT_DATABASE",
    show_envvar=True,
    help="A postgresql:// URL or a SQLite file, instead of SQLite in the data directory. "
    "Use the variable if the URL holds a password.",
)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document, for scripts."
)
