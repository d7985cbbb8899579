"""Makes a small study and backs it up, or restores one and reads it back. Each needs a process of its own.

python -m tests.compatibility.stored_study make FOLDER
python -m tests.compatibility.stored_study read FOLDER [DAYS_FROM_NOW]
"""

import hashlib
import html
import json
import re
import sys
from datetime import timedelta
from pathlib import Path

from turnmark.startup import load_django, migrate

SECRET_KEY = "only-for-the-stored-study"
PASSWORD = "only for the stored study"
DRAFT = [{"turn": 0, "question": "motive", "value": "assist"}]
# Figures and advice may change in a later release, and built-in schemes may be added. None is stored data.
WORKED_OUT = re.compile(
    r"/(report|agreement|schema|docs|checklist|estimate|funnel|pilot|timings|scan|grounds|consensus)/"
    r"|quality/$|/schemes/$"
)


def make(folder):
    from accounts.annotators import issue_key
    from accounts.models import User
    from accounts.projects import create_project
    from accounts.tokens import issue_token
    from annotation.models import Batch
    from tests.factories.labelling import Tab
    from tests.support.routes import World, all_routes
    from turnmark import demo
    from turnmark.backups.create import back_up

    demo.load_demo()
    lead = User.objects.get(email=demo.LEAD)
    lead.set_password(PASSWORD)
    lead.save()
    batch = Batch.objects.get(name="First batch")
    tab = Tab.join(batch)
    assert tab.save(tab.draft(DRAFT)).status_code == 204
    world = World(create_project(name="Everything", creator=lead), lead)
    participation = world.participation
    participation.consents.create(text=participation.study.consent, is_given=True)
    participation.adjustments.create(amount="0.10", reason="For a long conversation", key="first")
    world.assignment.flags.create(kind="broken", reason="It stops short.")
    _run_jobs()
    addresses = {world.address(name, path) for name, path in all_routes() if name.startswith("api:")}
    ways_in = {
        "email": lead.email,
        "token": issue_token(lead, name="Script"),
        "join_link": batch.join_links.get().get_absolute_url(),
        "private_link": f"/resume/{issue_key(tab.assignment.enrolment.annotator)}/",
        "draft_page": tab.address,
        "datasets": [batch.dataset_id, world.ids["datasets"]],
        "addresses": sorted(address for address in addresses if not WORKED_OUT.search(address)),
    }
    (folder / "ways-in.json").write_text(json.dumps(ways_in, indent=1) + "\n")
    back_up(folder / "study.zip")


def read(folder):
    """All that a lead, a script and a worker can get out of it."""
    from django.test import Client

    from turnmark import encrypted_keys

    ways_in = json.loads((folder / "ways-in.json").read_text())
    script = Client(headers={"Authorization": f"Bearer {ways_in['token']}"})
    replies = {address: script.get(address) for address in ways_in["addresses"]}
    lead, worker = Client(), Client()
    lead.post("/sign-in/", {"username": ways_in["email"], "password": PASSWORD})
    worker.get(ways_in["private_link"])
    page = worker.get(ways_in["draft_page"]).text
    work = json.loads(html.unescape(re.search('data-work="([^"]*)"', page)[1]))
    return {
        "rest": {address: _content(reply) for address, reply in replies.items() if reply.status_code == 200},
        "exports": [_export(script, dataset) for dataset in ways_in["datasets"]],
        "the password works": lead.get("/").status_code == 200,
        "the join link works": Client().post(ways_in["join_link"]).status_code == 302,
        "the draft is on the page": work["answers"] == DRAFT,
        "sealed keys open": not encrypted_keys.unopened_keys(),
    }


def _content(reply):
    if reply.streaming or not reply["Content-Type"].startswith("application/json"):
        return {"sha256": hashlib.sha256(reply.getvalue()).hexdigest()}
    return reply.json()


def _export(script, dataset):
    export = script.post("/api/v1/exports/", {"dataset": dataset, "format": "jsonl"}).json()
    _run_jobs()
    lines = script.get(f"/api/v1/exports/{export['id']}/file/").getvalue().splitlines()
    return list(map(json.loads, lines))


def _run_jobs():
    from jobs.models import Job
    from jobs.runner import run_job

    for job in Job.objects.filter(state="queued").order_by("pk"):
        run_job(job.pk)


def main(action, folder, days=0):
    load_django()
    from django.test.utils import setup_test_environment
    from django.utils import timezone

    from turnmark.backups.restore import restore_backup

    setup_test_environment()
    if action == "make":
        migrate()
        return make(Path(folder))
    restore_backup(Path(folder) / "study.zip")
    now = timezone.now
    timezone.now = lambda: now() + timedelta(days=int(days))
    return print(json.dumps(read(Path(folder))))


if __name__ == "__main__":
    main(*sys.argv[1:])
