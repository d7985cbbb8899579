"""Runs a job inside a command, and shows how far it is on standard error."""

import sys
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from jobs.models import Job


def follow_job(job: "Job", label: str) -> "Job":
    """Returns the job once it is done, failed or cancelled."""
    return _follow_with_bar(job, label) if sys.stderr.isatty() else _follow_with_lines(job, label)


def _follow_with_bar(job: "Job", label: str) -> "Job":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from jobs.runner import run_to_end

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[stage]}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=1, stage="")
        return run_to_end(job, watcher=lambda done, stage: bar.update(task, completed=done, stage=stage))


def _follow_with_lines(job: "Job", label: str) -> "Job":
    from jobs.runner import run_to_end

    last_tenth = -1

    def show(done: float, stage: str) -> None:
        nonlocal last_tenth
        if int(done * 10) > last_tenth:
            last_tenth = int(done * 10)
            click.echo(f"{label}: {done:.0%} {stage}".rstrip(), err=True)

    return run_to_end(job, watcher=show)
