"""`failsoft serve`"""

import os
from pathlib import Path

import click

from failsoft_lab.cli.options import (
    data_dir_option,
    database_option,
    host_option,
    port_option,
    set_option,
    settings_option,
)

EXAMPLES = """\b
Examples:
  failsoft serve --set providers_url=https://providers.example.com
  failsoft serve --host 0.0.0.0 --settings checkout.toml
"""


@click.command("serve", epilog=EXAMPLES)
@host_option
@port_option
@data_dir_option
@database_option
@settings_option
@set_option
def command(
    host: str,
    port: int,
    data_dir: Path,
    database: str | None,
    settings_file: Path | None,
    assignments: tuple[str, ...],
) -> None:
    """Run the checkout service alone, as in production.

    The admin API exists only if FAILSOFT_ADMIN_TOKEN holds its token. Logs are JSON lines on
    standard error. SIGTERM drains the service and stops it.
    """
    from failsoft.server import serve
    from failsoft.settings import load_settings
    from failsoft_lab.stack.data_directory import DATABASE_FILE, create
    from failsoft_lab.stack.ports import listen

    settings = load_settings(settings_file, assignments)
    with listen(host, port, "the service") as listener:
        serve(
            settings,
            listener,
            database=database or str(create(data_dir) / DATABASE_FILE),
            admin_token=os.environ.get("FAILSOFT_ADMIN_TOKEN", "").strip() or None,
        )
