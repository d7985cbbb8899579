"""`turnmark import`: the upload page's work, done in this process."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from turnmark.commands.progress import follow_job
from turnmark.commands.setup import start_django

if TYPE_CHECKING:
    from accounts.models import Project, User
    from datasets.models import Dataset


def _name(context: click.Context, option: click.Parameter, value: str) -> str:
    # Bytes that are not UTF-8 arrive as halves of surrogate pairs, which no database takes.
    if not 0 < len(value.strip()) <= 200 or re.search("[\ud800-\udfff]", value):
        raise click.BadParameter("It must be text of 1 to 200 characters.")
    return value.strip()


@click.command("import")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@click.option(
    "--project", metavar="NAME", required=True, callback=_name, help="Made if there is none of this name."
)
@click.option(
    "--dataset",
    metavar="NAME",
    required=True,
    callback=_name,
    help="Made if the project has none of this name.",
)
@click.option(
    "--masking",
    type=click.Choice(["full", "patterns", "off"], case_sensitive=False),
    help="For a new dataset.  [default: full]",
)
@click.option("--lead", metavar="EMAIL", help="Who leads the project.  [default: the server's only lead]")
def import_files(
    files: tuple[Path, ...], project: str, dataset: str, masking: str | None, lead: str | None
) -> None:
    """Read and mask each FILE into a dataset, and print the dataset's id."""
    start_django()
    from django.db import transaction

    actor = _user(lead) if lead else None
    with transaction.atomic():
        target = _dataset(_project(project, actor), dataset, masking, actor)
    click.echo(target.pk)
    _say_what_is_not_masked(target)
    failed = [path for path in files if not _import(path, target, actor)]
    if failed:
        raise click.ClickException(f"Not imported: {', '.join(map(click.format_filename, failed))}.")


def _user(email: str) -> "User":
    from accounts.models import User

    user = User.objects.filter(email=email.strip().lower(), is_active=True).first()
    if user is None:
        raise click.ClickException(f"No user has the address {email}. Run: turnmark user add {email} --lead")
    return user


def _project(name: str, lead: "User | None") -> "Project":
    from accounts import audit
    from accounts.access import LEADS, projects_for
    from accounts.models import Project, User
    from accounts.projects import create_project

    named = list((projects_for(lead, LEADS) if lead else Project.objects).filter(name=name)[:2])
    if len(named) > 1:
        advice = "Rename one." if lead else "Rename one or, if their leads differ, pass --lead."
        raise click.ClickException(f"More than one project is called “{name}”. {advice}")
    if named:
        return named[0]
    leads = [lead] if lead else list(User.objects.filter(is_lead=True, is_active=True)[:2])
    if len(leads) == 1:
        project = create_project(name=name, creator=leads[0])
        click.echo(f"Made the project “{name}”, led by {leads[0].email}.", err=True)
        return project
    project = Project.objects.create(name=name)
    audit.record("project.created", project=project, actor=None, target=name)
    click.echo(
        f"Made the project “{name}” with no members, so only commands can reach it. "
        "To make a project that someone leads, pass --lead EMAIL.",
        err=True,
    )
    return project


def _dataset(project: "Project", name: str, masking: str | None, actor: "User | None") -> "Dataset":
    from datasets.importing import create_dataset

    named = list(project.datasets.filter(name=name)[:2])
    if not named:
        return create_dataset(project=project, name=name, masking=masking or "full", actor=actor)
    if len(named) > 1:
        raise click.ClickException(f"The project has more than one dataset called “{name}”. Rename one.")
    if masking and masking != named[0].masking:
        raise click.ClickException(
            f"The dataset “{name}” has the masking “{named[0].masking}”, which cannot be changed. "
            "Leave out --masking, or name a new dataset."
        )
    return named[0]


def _say_what_is_not_masked(dataset: "Dataset") -> None:
    from datasets.masking import NAMES_ARE_MASKED

    if dataset.masking == "off":
        click.echo("Masking is off: workers and exports get the text as it is.", err=True)
    elif dataset.masking != "full" or not NAMES_ARE_MASKED:
        click.echo("Names of people and places are not masked.", err=True)


def _import(path: Path, dataset: "Dataset", actor: "User | None") -> bool:
    from django.core.files import File

    from datasets.importing import add_file, summarise
    from datasets.importing.report import report_of

    with path.open("rb") as file:
        upload = add_file(dataset, File(file, name=path.name), actor=actor, ring=False)
    assert upload.job
    job = follow_job(upload.job, upload.name)
    upload.refresh_from_db()
    # The summary counts plain duplicates, which would bury the rest.
    lines_by_note: dict[str, list[int]] = {}
    for note in report_of(upload).exclude(kind="duplicate").iterator():
        lines_by_note.setdefault(f"{note.kind}: {note.message}", []).append(note.line)
    for words, (first, *others) in lines_by_note.items():
        also = f" Also on lines {', '.join(map(str, others))}." if others else ""
        click.echo(f"{upload.name}:{first}: {words}{also}", err=True)
    click.echo(f"{upload.name}: {summarise(upload).removeprefix(f'{upload.name}: ')}", err=True)
    return job.state == "done"
