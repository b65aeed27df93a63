"""`failsoft incident`: a hidden fault, and then the debrief."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from failsoft.errors import InputError
from failsoft_lab.cli.asking import ask_lab
from failsoft_lab.cli.flags import user_name
from failsoft_lab.cli.options import data_dir_option, json_option
from failsoft_lab.cli.terminal import console, note, print_columns, print_json
from failsoft_lab.lab_file import require_lab, trainee_link

POLL_SECONDS = 0.3
EXAMPLES = """\b
Examples:
  failsoft incident start --level 1
  failsoft incident hint
  failsoft incident diagnose reviews slow "its p99 is close to the timeout"
  failsoft incident end --report debrief.html --postmortem postmortem.md
"""
NEXT_STEPS = """\
You are on call. All is well for now, and within a minute it will not be.

  Open {link}

  failsoft incident status     # messages from colleagues
  failsoft incident hint
  failsoft incident diagnose WHERE WHAT
  failsoft incident end        # when you have acted, or have decided not to"""

seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32), metavar="N", help="Decides provider, size and onset."
)
spoilers_option = click.option("--spoilers", is_flag=True, help="Also say what the trouble is.")
_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
report_option = click.option(
    "--report",
    type=_FILE,
    metavar="FILE.html",
    help="Write the page here, not in the data directory.",
)
postmortem_option = click.option(
    "--postmortem", type=_FILE, metavar="FILE.md", help="Likewise for the postmortem draft."
)


@click.group("incident", epilog=EXAMPLES)
def command() -> None:
    """Go on call for a hidden fault, and get a debrief."""


@command.command("list")
@spoilers_option
@json_option
def list_incidents(spoilers: bool, as_json: bool) -> None:
    """List the incidents. Their names give nothing away."""
    from failsoft_lab.incidents.files import listing

    keys = ("name", "level", "spoiler") if spoilers else ("name", "level")
    incidents = [{key: incident[key] for key in keys} for incident in listing()]
    if as_json:
        print_json(incidents)
    else:
        rows = [[str(value) for value in incident.values()] for incident in incidents]
        print_columns([[key.upper() for key in keys], *rows])


@command.command()
@click.argument("name")
def show(name: str) -> None:
    """Print an incident's file, answer included, to copy and change."""
    from failsoft_lab.incidents.files import builtin_file

    click.echo(builtin_file(name).read_text(encoding="utf-8"), nl=False)


@command.command()
@click.argument("name", required=False, metavar="[NAME_OR_FILE]")
@click.option("--level", type=click.IntRange(1, 3), metavar="N", help="Draw from this level.")
@seed_option
@click.option("--quick", is_flag=True, help="Begin within seconds and hurry the story along.")
@data_dir_option
@json_option
def start(
    name: str | None,
    level: int | None,
    seed: int | None,
    quick: bool,
    data_dir: Path,
    as_json: bool,
) -> None:
    """Start an incident on the running lab. Without a name, one is drawn and not disclosed."""
    wanted: dict[str, Any] = {"level": level, "seed": seed, "quick": quick}
    if name is not None:
        from failsoft_lab.incidents.files import read_script

        if level:
            raise click.UsageError("A named incident has its own level; leave out --level.")
        script = read_script(name)
        wanted |= {"name": script.name, "tables": script.tables}
    _call(data_dir, "POST", "/api/incident", wanted)
    note("Starting a fresh service...")
    if (seen := _wait_past("starting", data_dir))["state"] != "running":
        raise InputError(seen["error"] or "The incident was ended before it began.")
    lab = require_lab(data_dir)
    if lab.prometheus is None:
        note("This lab has no Prometheus, so you will have no graphs or alerts to go by.")
    if not _call(data_dir, "GET", "/api/class")["this_machine_only"]:
        note("Whoever joins this lab only watches, until `failsoft incident class --allow NAME`.")
    # Not one of the class's links: in a container, those name addresses that only it can reach.
    link = trainee_link(lab.lab, lab.lab_token)
    if as_json:
        print_json({"state": "running", "link": link})
    else:
        click.echo(NEXT_STEPS.format(link=link))


@command.command()
@spoilers_option
@data_dir_option
@json_option
def status(spoilers: bool, data_dir: Path, as_json: bool) -> None:
    """Show how long the incident has run, and its messages, hints and diagnoses."""
    from failsoft_lab.incidents import display

    seen, known = (_call(data_dir, "GET", path) for path in ("/api/room/incident", "/api/incident"))
    seen["error"] = known["error"]
    if spoilers:
        seen |= {key: known[key] for key in ("truth", "diagnoses") if key in known}
    if as_json:
        print_json(seen)
    else:
        console().print(display.status(seen, seen.get("truth")))


@command.command()
@data_dir_option
def hint(data_dir: Path) -> None:
    """Take the next hint. Each is plainer than the last, and the debrief counts them."""
    seen = _call(data_dir, "POST", "/api/room/incident/hints")
    taken = len(seen["hints"])
    click.echo(f"Hint {taken} of {taken + seen['hints_left']}: {seen['hints'][-1]}")


@command.command()
@click.argument("where")
@click.argument("what")
@click.argument("reasoning", metavar="[NOTE]", default="")
@data_dir_option
def diagnose(where: str, what: str, reasoning: str, data_dir: Path) -> None:
    """State a cause. Whether it is right is said only in the debrief.

    WHERE is a provider, a switch or a zone. WHAT is slow, failing, overloaded, rejecting (jobs) or
    switched-off. For two causes, state two.
    """
    statement = {"where": where, "what": what, "note": reasoning}
    seen = _call(data_dir, "POST", "/api/room/incident/diagnoses", statement)
    click.echo(f"Noted: {seen['diagnoses'][-1]['cause']}.")


@command.command()
@report_option
@postmortem_option
@data_dir_option
@json_option
def end(report: Path | None, postmortem: Path | None, data_dir: Path, as_json: bool) -> None:
    """End the incident, put the lab back, and give the debrief."""
    _check_directories(report, postmortem)
    # It may have run out, or have been ended in the control room.
    if _call(data_dir, "GET", "/api/incident")["state"] != "over":
        _call(data_dir, "DELETE", "/api/incident")
    if error := _wait_past("ending", data_dir)["error"]:
        note(error)
    _give_debrief(data_dir, report, postmortem, as_json)


@command.command()
@report_option
@postmortem_option
@data_dir_option
@json_option
def debrief(report: Path | None, postmortem: Path | None, data_dir: Path, as_json: bool) -> None:
    """Give the last incident's debrief again."""
    _check_directories(report, postmortem)
    _give_debrief(data_dir, report, postmortem, as_json)


@command.command("class")
@click.option("--allow", metavar="NAME", multiple=True, help="May flip switches and retry jobs.")
@click.option("--watch", metavar="NAME", multiple=True, help="May only watch and diagnose.")
@click.option("--remove", metavar="NAME", multiple=True, help="Frees the name, to join again.")
@data_dir_option
@json_option
def the_class(
    allow: tuple[str, ...],
    watch: tuple[str, ...],
    remove: tuple[str, ...],
    data_dir: Path,
    as_json: bool,
) -> None:
    """Print the trainee link and who has joined, and choose who may act."""
    for name in (*allow, *watch):
        _call(data_dir, "POST", "/api/class/permit", {"name": name, "may_act": name not in watch})
    for name in remove:
        _call(data_dir, "POST", "/api/class/remove", {"name": name})
    known = _call(data_dir, "GET", "/api/class")
    if as_json:
        return print_json(known)
    for link in known["links"]:
        click.echo(f"Trainee link: {link}")
    if known["this_machine_only"]:
        note("Only this machine can open it. For a class: failsoft up --host 0.0.0.0")
    rows = [(each["name"], "act" if each["may_act"] else "watch") for each in known["trainees"]]
    return print_columns([("NAME", "MAY"), *rows]) if rows else click.echo("Nobody has joined yet.")


@command.command()
@click.argument("names", nargs=-1, metavar="[NAME_OR_FILE]...")
@seed_option
@click.option("--alerts", is_flag=True, help="Also prove that its alerts fire. It takes longer.")
@json_option
def rehearse(names: tuple[str, ...], seed: int | None, alerts: bool, as_json: bool) -> None:
    """Prove incidents, by default all, in short form on private labs. It prints their answers.

    Each is played without the right decision, which must leave the harm, and with it, which must
    end it. Exits with 1 unless every one did.
    """
    from failsoft_lab.drills.session import print_entries
    from failsoft_lab.incidents import files, rehearsal

    scripts = [files.read_script(name) for name in dict.fromkeys(names)] or files.builtin_scripts()
    entries = rehearsal.rehearse(scripts, 1 if seed is None else seed, note, alerts=alerts)
    if as_json:
        print_json(entries)
    else:
        print_entries(entries, of="the right decision")
    sys.exit(0 if all(entry["passed"] for entry in entries) else 1)


def _call(data_dir: Path, method: str, path: str, body: object = None) -> Any:
    from urllib.parse import quote

    player = {"Failsoft-Name": quote(user_name() or "terminal")}
    return ask_lab(data_dir, lambda lab: lab.call(method, path, body, player))


def _wait_past(state: str, data_dir: Path) -> Any:
    while (seen := _call(data_dir, "GET", "/api/incident"))["state"] == state:
        time.sleep(POLL_SECONDS)
    return seen


def _check_directories(*files: Path | None) -> None:
    for file in files:
        if file and not file.parent.is_dir():
            raise InputError(f"{file}: there is no directory {file.parent}")


def _give_debrief(
    data_dir: Path, report: Path | None, postmortem: Path | None, as_json: bool
) -> None:
    from failsoft_lab.drills.report import write_page
    from failsoft_lab.incidents import display

    given = _call(data_dir, "GET", "/api/room/incident/debrief")
    page = given.pop("html")
    if as_json:
        print_json(given)
    else:
        console().print(display.debrief(given), "")
    began = time.strftime("%Y%m%d-%H%M%S", time.localtime(given["onset_at"]))
    for file, text in (
        (report or data_dir / f"debrief-{began}.html", page),
        (postmortem or data_dir / f"postmortem-{began}.md", given["postmortem"]),
    ):
        write_page(file, text)
        note(f"Wrote {file}")
