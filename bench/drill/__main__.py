"""Runs a crowd through every fault, and checks that nothing was lost: `.venv/bin/python -m bench.drill`."""

import json
import signal
import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass, replace

import click

from bench.drill.chats import marked_chats
from bench.drill.checks import judge
from bench.drill.crowd import TURNS, Crowd
from bench.drill.faults import Faults, Outcome
from bench.drill.gathering import gather
from bench.drill.site import PATIENCE, Site
from bench.study import machine
from tests.stack import wait_until

RATERS = 3
SHOWN = 5


@dataclass(frozen=True)
class Plan:
    workers: int
    # Seconds between a worker's requests.
    pause: float
    items: int
    # Seconds for which Redis and Postgres stay down.
    outage: float
    # TURNMARK_JOB_SILENCE_SECONDS.
    silence: int


FULL = Plan(workers=20, pause=0.5, items=5000, outage=40, silence=45)
SHORT = Plan(workers=5, pause=0.3, items=1000, outage=1, silence=2)


@click.command(help=__doc__)
@click.option("--short", is_flag=True, help="Every fault, with a small crowd and brief waits.")
@click.option("--seed", default=0, help="For the chats, the answers, the skips and the pauses.")
@click.option("--outage", type=click.FloatRange(0), help="Seconds for which Redis and Postgres stay down.")
@click.option(
    "--mount/--no-mount", default=True, help="Without, a limit on file size stands in for a full disk."
)
def main(short: bool, seed: int, outage: float | None, mount: bool) -> None:
    # So that the servers are stopped and the disks unmounted.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    plan = SHORT if short else FULL
    if outage is not None:
        plan = replace(plan, outage=outage)
    print(machine(), flush=True)
    with ExitStack() as stack:
        site = Site(stack, may_mount=mount, TURNMARK_JOB_SILENCE_SECONDS=plan.silence, TURNMARK_WEB_WORKERS=2)
        try:
            outcomes = drill(site, plan, seed)
            verdicts = judge(gather(site, RATERS))
        except Exception:
            print(f"The server's log ends:\n{site.server.log[-6000:]}", file=sys.stderr)
            raise
    show(outcomes, verdicts)
    passed = not any(verdicts.values())
    result = {
        "passed": passed,
        "seed": seed,
        **asdict(plan),
        "full_disk": "tmpfs" if site.disks else "file size limit",
        "answers_acknowledged": sum(map(len, site.ledger.submitted.values())),
        "drafts_checked": len(site.ledger.drafts),
        "faults": list(map(asdict, outcomes)),
        "problems": {check: len(problems) for check, problems in verdicts.items()},
    }
    print(json.dumps(result))
    sys.exit(not passed)


def drill(site: Site, plan: Plan, seed: int) -> list[Outcome]:
    dataset = site.start_import(marked_chats(plan.items, TURNS, seed))
    site.wait_for(dataset["job"])
    fields = {"dataset": dataset["id"], "name": "Drill", "scheme": "crd", "raters": RATERS}
    batch = site.lead.post("batches/", json=fields)
    site.lead.post(f"batches/{batch['id']}/open/")
    crowd = Crowd(batch["join_url"], site.ledger, size=plan.workers, pause=plan.pause, seed=seed)
    with closing(crowd):
        faults = Faults(site, crowd, outage=plan.outage, seed=seed)
        faults.strike_all()
        crowd.finish()
    # A job that never ends is for the checks to name.
    with suppress(TimeoutError):
        unfinished = "SELECT 1 FROM jobs_job WHERE finished_at IS NULL"
        wait_until(lambda: not site.rows(unfinished), "every job has ended", PATIENCE)
    return faults.outcomes


def show(outcomes: list[Outcome], verdicts: dict[str, list[str]]) -> None:
    print("\n| Fault | Seconds to recover | Failed requests | Answers acknowledged | Seen |")
    print("|---|--:|--:|--:|---|")
    for each in outcomes:
        figures = f"{each.seconds_to_recover:5.1f} | {each.failed_requests:4} | {each.answers_acknowledged:5}"
        print(f"| {each.fault:26} | {figures} | {each.proof} |")
    print()
    for check, problems in verdicts.items():
        print(f"{'FAILED' if problems else 'ok':6} {check.replace('_', ' ')}")
        for problem in problems[:SHOWN]:
            print(f"         {problem}")


if __name__ == "__main__":
    main()
