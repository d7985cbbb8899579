"""`turnmark import`: the upload page's work, done in this process."""

import re
import tempfile
import zipfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from turnmark.commands.files import encoding_option
from turnmark.commands.progress import follow_job
from turnmark.startup import start_django

if TYPE_CHECKING:
    from django.core.files import File

    from accounts.models import Project, User
    from datasets.models import Dataset, Upload


def _name(context: click.Context, option: click.Parameter, value: str) -> str:
    # Bytes that are not UTF-8 arrive as halves of surrogate pairs, which no database takes.
    if not 0 < len(value.strip()) <= 200 or re.search("[\ud800-\udfff]", value):
        raise click.BadParameter("It must be text of 1 to 200 characters.")
    return value.strip()


def _pairs(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter(f"Write it as {option.metavar}.")
    split = str.rpartition if option.name == "roles" else str.partition
    return {key: value for key, _sign, value in (split(each, "=") for each in values)}


@click.command("import")
@click.argument(
    "files",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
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
@click.option("--from", "format", metavar="FORMAT", help="The files' format.  [default: judged by content]")
@click.option("--column", "columns", metavar="PART=NAME", multiple=True, callback=_pairs, help="For a table.")
@click.option("--role", "roles", metavar="SPEAKER=ROLE", multiple=True, callback=_pairs, help="Who is who.")
@click.option("--sheet", metavar="NAME", default="", help="A workbook's sheet.")
@encoding_option
@click.option("--person", metavar="ID", default="", help="Whose chats these are, if all one person's.")
@click.option("--force", is_flag=True, help="Go on even if a file looks misread.")
@click.option("--always-mask", metavar="TEXT", multiple=True, help="Add to the always-mask list.")
@click.option("--never-mask", metavar="TEXT", multiple=True, help="Add to the never-mask list.")
@click.option("--places/--no-places", "masks_places", default=None, help="Mask all places and organisations.")
@click.option(
    "--public-names/--no-public-names", "masks_public_names", default=None, help="Mask public figures too."
)
@click.option("--review/--no-review", "requires_review", default=None, help="Require review of the masks.")
def import_files(
    files: tuple[Path, ...],
    project: str,
    dataset: str,
    masking: str | None,
    lead: str | None,
    format: str | None,
    columns: dict[str, str],
    roles: dict[str, str],
    sheet: str,
    encoding: str,
    person: str,
    force: bool,
    **settings: Any,
) -> None:
    """Read and mask each FILE or folder into a dataset, and print the dataset's id."""
    start_django()
    from django.db import transaction

    from datasets.formats import READERS
    from datasets.formats.people import named_person
    from datasets.importing import add_files
    from datasets.importing.columns import checked_options

    if format and format not in READERS:
        raise click.BadParameter(f"Choose one of: {', '.join(READERS)}.", param_hint="--from")
    options = checked_options({"sheet": sheet, "roles": roles} | columns)
    options |= {"encoding": encoding} if encoding else {}
    try:
        options["person"] = named_person(person)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--person") from None
    if force:
        options["force"] = True
    actor = _user(lead) if lead else None
    with transaction.atomic():
        owner, is_new_project = _project(project, actor)
        target, is_new = _dataset(owner, dataset, masking, actor)
        _change_settings(target, settings, actor)
    _say_what_is_not_masked(target)
    uploads: list[Upload] = []
    try:
        with ExitStack() as stack:
            opened = [_open(path, stack) for path in [*files, *_sidecars_beside(files)]]
            uploads = add_files(
                target, opened, actor=actor, format=format or "", options=options, enqueue=False
            )
        if sidecars := len(opened) - len(uploads):
            click.echo(f"Files read only to complete the others: {sidecars}.", err=True)
        failed = [upload.name for upload in uploads if not _import(upload)]
    finally:
        _stop(uploads)
        if is_new and not target.conversations.exists():
            _take_back(target, is_new_project, actor)
    if len(failed) < len(uploads):
        click.echo(target.pk)
    if failed:
        raise click.ClickException(f"Not imported: {', '.join(failed)}.")


def _sidecars_beside(files: tuple[Path, ...]) -> list[Path]:
    """Such as the character card in a chat's folder, which the user need not name."""
    from datasets import formats
    from datasets.formats.bundles import siblings

    beside: dict[Path, None] = {}
    for path in files:
        with suppress(formats.UnreadableFile):
            if path.is_file() and path.suffix.lower() in (".json", ".jsonl"):
                key = formats.detect(path, name=path.name)
                if key == "sillytavern" or formats.READERS[key].is_companion:
                    beside |= {other.resolve(): None for other, _name in siblings(path)}
    given = {path.resolve() for path in files}
    return [path for path in beside if path not in given and formats.only_accompanies(path)]


def _open(path: Path, stack: ExitStack) -> "File":
    """A folder becomes one zip, and so one import."""
    from django.core.files import File

    from datasets.stores import arrivals_folder

    if path.is_file():
        return File(stack.enter_context(path.open("rb")), name=path.name)
    if not path.is_dir():
        raise click.ClickException(f"{click.format_filename(path)}: This is a pipe or device, not a file.")
    packed = stack.enter_context(tempfile.TemporaryFile(dir=arrivals_folder()))  # noqa: SIM115
    with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
        for member in sorted(path.rglob("*")):
            inside = member.relative_to(path)
            if member.is_file() and not any(part.startswith(".") for part in inside.parts):
                archive.write(member, click.format_filename(inside))
    file = File(packed, name=path.resolve().name)
    file.size = packed.tell()
    return file


def _stop(uploads: "list[Upload]") -> None:
    """After Ctrl-C, no file may stay queued for a server to import later, nor wait for the model."""
    from datasets.importing.job import release_file
    from jobs.models import Job, JobState
    from jobs.runner import run_job

    for upload in uploads:
        waiting = Job.objects.filter(pk=upload.job_id or 0, state=JobState.QUEUED)
        if waiting.update(cancel_requested=True):
            run_job(upload.job_id or 0)
        upload.refresh_from_db()
        if upload.lacks_model:
            release_file(upload)


def _take_back(dataset: "Dataset", with_project: bool, actor: "User | None") -> None:
    from django.db import transaction

    from datasets.lifecycle import delete_dataset

    project = dataset.project
    with transaction.atomic():
        delete_dataset(dataset, actor=actor)
        if with_project and not project.datasets.exists():
            project.delete()
    kept = "neither the new project nor the dataset was" if with_project else "the new dataset was not"
    click.echo(f"Nothing was imported, so {kept} kept.", err=True)


def _change_settings(dataset: "Dataset", given: dict[str, Any], actor: "User | None") -> None:
    from datasets.policy import LISTS, change_settings

    settings = {key: value for key, value in given.items() if value is not None}
    settings |= {key: [*getattr(dataset, key), *given[key]] for key in LISTS}
    change_settings(dataset, actor=actor, **settings)


def _user(email: str) -> "User":
    from accounts.models import User

    user = User.objects.filter(email=email.strip().lower(), is_active=True).first()
    if user is None:
        raise click.ClickException(f"No user has the address {email}. Run: turnmark user add {email} --lead")
    return user


def _project(name: str, lead: "User | None") -> "tuple[Project, bool]":
    from accounts import audit
    from accounts.access import LEADS, projects_for
    from accounts.models import Project, User
    from accounts.projects import create_project

    named = list((projects_for(lead, LEADS) if lead else Project.objects).filter(name=name)[:2])
    if len(named) > 1:
        advice = "Rename one." if lead else "Rename one or, if their leads differ, pass --lead."
        raise click.ClickException(f"More than one project is called “{name}”. {advice}")
    if named:
        return named[0], False
    leads = [lead] if lead else list(User.objects.filter(is_lead=True, is_active=True)[:2])
    if len(leads) == 1:
        project = create_project(name=name, creator=leads[0])
        click.echo(f"Made the project “{name}”, led by {leads[0].email}.", err=True)
        return project, True
    project = Project.objects.create(name=name)
    audit.record("project.created", project=project, actor=None, target=name)
    click.echo(
        f"Made the project “{name}” with no members, so only commands can reach it. "
        "To make a project that someone leads, pass --lead EMAIL.",
        err=True,
    )
    return project, True


def _dataset(
    project: "Project", name: str, masking: str | None, actor: "User | None"
) -> "tuple[Dataset, bool]":
    from datasets.importing import create_dataset

    named = list(project.datasets.filter(name=name)[:2])
    if not named:
        return create_dataset(project=project, name=name, masking=masking or "full", actor=actor), True
    if len(named) > 1:
        raise click.ClickException(f"The project has more than one dataset called “{name}”. Rename one.")
    if masking and masking != named[0].masking:
        raise click.ClickException(
            f"The dataset “{name}” has the masking “{named[0].masking}”, which cannot be changed. "
            "Leave out --masking, or name a new dataset."
        )
    return named[0], False


def _say_what_is_not_masked(dataset: "Dataset") -> None:
    if dataset.masking == "off":
        click.echo("Masking is off: workers and exports get the text as it is.", err=True)
    elif dataset.masking != "full":
        click.echo("Names of people and places are not masked.", err=True)


def _import(upload: "Upload") -> bool:
    from datasets.importing import summarise
    from datasets.importing.report import report_of

    assert upload.job
    job = follow_job(upload.job, upload.name)
    upload.refresh_from_db()
    # The summary counts plain duplicates, which would bury the rest.
    lines_by_note: dict[str, list[int]] = {}
    for note in report_of(upload).exclude(kind="duplicate").iterator():
        lines_by_note.setdefault(f"{note.kind}: {note.message}", []).append(note.line)
    for words, (first, *others) in lines_by_note.items():
        also = f" Also on lines {', '.join(map(str, others))}." if others else ""
        click.echo(f"{upload.name}{f':{first}' if first else ''}: {words}{also if first else ''}", err=True)
    click.echo(f"{upload.name}: {summarise(upload).removeprefix(f'{upload.name}: ')}", err=True)
    return job.state == "done"
