"""`failsoft jobs`"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from failsoft_lab.cli.asking import ask_lab
from failsoft_lab.cli.options import data_dir_option, inherited, json_option
from failsoft_lab.cli.terminal import note, print_columns, print_json

if TYPE_CHECKING:
    from failsoft_lab.clients.admin import AdminClient

PAGE_JOBS = 100
HEADINGS = ("ID", "KIND", "DESTINATION", "RUNS", "AGE", "LAST ERROR")
EXAMPLES = """\b
Examples:
  failsoft jobs
  failsoft jobs --state waiting
  failsoft jobs retry --all
"""


@click.group("jobs", invoke_without_command=True, epilog=EXAMPLES)
@click.option(
    "--state",
    type=click.Choice(["dead", "waiting", "running"]),
    default="dead",
    show_default=True,
    help="A dead job is parked until somebody retries it.",
)
@data_dir_option
@json_option
@click.pass_context
def command(context: click.Context, state: str, data_dir: Path, as_json: bool) -> None:
    """List durable jobs, or retry the parked ones."""
    if context.invoked_subcommand:
        return
    jobs = ask_lab(data_dir, lambda lab: lab.admin.jobs(state, PAGE_JOBS))
    if as_json:
        print_json({"jobs": jobs})
    elif jobs:
        rows = [
            (
                job["id"],
                job["kind"],
                job["destination"],
                str(job["runs"]),
                f"{time.time() - job['created_at']:.0f}s",
                job["last_error"] or "",
            )
            for job in jobs
        ]
        print_columns([HEADINGS, *rows])
    else:
        click.echo(f"No job is {state}.")
    if len(jobs) == PAGE_JOBS:
        note(f"These are the first {PAGE_JOBS}; `failsoft status` counts them all.")


@command.command("retry")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "every_one", is_flag=True, help="Every parked job.")
@data_dir_option
def retry(ids: tuple[str, ...], every_one: bool, data_dir: Path) -> None:
    """Put parked jobs back in the queue. Fix what parked them first."""
    if bool(ids) == every_one:
        raise click.UsageError("Give either job ids or --all.")
    count = ask_lab(inherited("data_dir", data_dir), lambda lab: _retry(lab.admin, ids))
    click.echo(f"Jobs put back in the queue: {count}")


async def _retry(admin: "AdminClient", ids: Sequence[str]) -> int:
    """`ids`, or every parked job. None is tried twice, since it may be parked again at once."""
    tried: set[str] = set()
    while True:
        wanted = ids or [job["id"] for job in await admin.jobs("dead", PAGE_JOBS)]
        if not (untried := set(wanted) - tried):
            return len(tried)
        for job_id in sorted(untried):
            await admin.retry_job(job_id)
        tried |= untried
