"""Reads what the faults left: in the database, on the disk, in the logs and over REST."""

import hashlib
import json
from collections import defaultdict

from bench.drill.chats import Chat
from bench.drill.evidence import Download, Evidence, Stored, as_answers
from bench.drill.site import Site

_LABELS = """
    SELECT n.id, n.assignment_id::text AS assignment, a.item_id AS item, l.turn, l.question, l.value
    FROM annotation_annotation n JOIN annotation_assignment a ON a.id = n.assignment_id
    LEFT JOIN annotation_label l ON l.annotation_id = n.id
"""
_FILES = "SELECT file FROM annotation_export UNION SELECT file FROM annotation_release"
_ROWS = "SELECT dataset_id, count(*) FROM datasets_conversation GROUP BY dataset_id"


def gather(site: Site, raters: int) -> Evidence:
    assignments = site.rows("SELECT id::text, state, draft FROM annotation_assignment")
    files = site.server.data / "files"
    return Evidence(
        ledger=site.ledger,
        raters=raters,
        annotations=_annotations(site),
        drafts={row["id"]: as_answers(row["draft"]) for row in assignments},
        skipped={row["id"] for row in assignments if row["state"] == "skipped"},
        jobs=site.rows("SELECT id, kind, state, error FROM jobs_job ORDER BY id"),
        datasets={dataset: _conversations(site, dataset) for dataset in site.ledger.imports},
        conversation_rows=defaultdict(int, {row["dataset_id"]: row["count"] for row in site.rows(_ROWS)}),
        exports=_downloads(site, "export"),
        releases=_downloads(site, "release"),
        files_on_disk={str(path.relative_to(files)) for path in files.rglob("*") if path.is_file()},
        files_in_use={row["file"] for row in site.rows(_FILES)},
        logs={"Turnmark": site.server.log, "Postgres": site.postgres.log, "Redis": site.redis.log},
    )


def _annotations(site: Site) -> list[Stored]:
    found: dict[int, Stored] = {}
    for row in site.rows(_LABELS + "ORDER BY l.turn, l.question"):
        stored = found.setdefault(row["id"], Stored(row["assignment"], row["item"], []))
        if row["question"]:
            stored.answers.append((row["turn"], row["question"], json.loads(row["value"])))
    return list(found.values())


def _conversations(site: Site, dataset: int) -> list[Chat]:
    served, address = [], f"datasets/{dataset}/conversations/?limit=1000"
    while address:
        page = site.lead.get(address)
        served += [(each["id"], [turn["text"] for turn in each["turns"]]) for each in page["results"]]
        address = page["next"]
    return served


def _downloads(site: Site, kind: str) -> dict[int, Download]:
    downloads = {}
    query = f"SELECT f.id, f.sha256, j.state FROM annotation_{kind} f JOIN jobs_job j ON j.id = f.job_id"
    for row in site.rows(query):
        response = site.lead.api.get(f"{kind}s/{row['id']}/file/")
        received = hashlib.sha256(response.content).hexdigest() if response.is_success else ""
        downloads[row["id"]] = Download(row["state"] == "done", row["sha256"], received)
    return downloads
