"""Tries every route with every method as people who should not get in. A new route is closed to all of them
until it is listed here, and one whose parameter `World` does not know fails the walk."""

import re

import pytest
from django.apps import apps
from django.core.management import call_command
from django.test import Client

from annotation.labelling.batches.credentials import add_script
from tests.factories.labelling import crd_answers
from tests.factories.studies import Worker
from tests.support.routes import CHAT_TEXT, World, all_routes

METHODS = ("get", "post", "put", "patch", "delete")
# These need no sign-in, or take a secret that is its own permission.
PUBLIC = {
    "healthz",
    "readyz",
    "metrics",
    "api:schema",
    "api:docs",
    "accounts:sign_in",
    "accounts:sign_out",
    "accounts:reset",
    "accounts:openid",
    "accounts:openid_return",
    "accounts:sign_in_link",
    "accounts:invitation",
    "work:join",
    "work:resume",
    "invited:personal",
    "releases:public",
    "releases:personal",
    "releases:personal_zip",
    "releases:personal_file",
}
# Anyone with an account may use these, and sees only what is theirs.
PERSONAL = {
    "accounts:home",
    "accounts:profile",
    "accounts:password",
    "accounts:openid_connect",
    "accounts:second_factor",
    "accounts:create_token",
    "api:me",
    "api:tokens",
    "api:projects",
    "api:datasets",
    "api:batches",
    "api:annotations",
    "api:exports",
    "api:releases",
    "api:collections",
}
MEMBER_READS = {"batches:overview", "api:project", "api:schemes", "api:scheme"}
READER_READS = MEMBER_READS | {"exports:list", "exports:download", "api:export", "api:export_file"}
READER_READS |= {"releases:list", "releases:detail", "releases:zip", "releases:file"}
READER_READS |= {"api:release", "api:release_zip", "api:release_file"}
# A namespace and its routes on each line.
REVIEWER_READS = """
    adjudication: case queue
    agreement: csv json overview question turns
    api: agreement agreement_csv agreement_json agreement_turns batch batch_consensus batch_flags
    api: batch_labels batch_pause_rules batch_report batch_report_file batch_report_turns batch_resolutions
    api: batch_skips batch_timings batch_worker_quality batch_workers collection conversation dataset
    api: dataset_conversations dataset_files dataset_report dataset_report_file dataset_report_turns
    api: decisions dispute_counts gold gold_supply golds job model_run model_run_problems model_runs
    api: returned scheme_versions scheme_yaml upload upload_report worker_quality
    batches: detail labels list progress remarks workers
    collect: intake
    consensus: overview
    datasets: conversation detail list report_file upload
    gold: edit list
    jobs: progress
    model_labels: overview
    reports: batch batch_file batch_turns dataset dataset_file dataset_turns
    schemes: codebook history list yaml
    work: preview
    workers: detail list
"""
REVIEWER_POSTS = """
    adjudication: claim gold release return settle
    agreement: refresh
    api: claim claim_dispute open_dispute release_dispute return_work settle_dispute
    consensus: refresh
    work: enter preview
"""
# Worked out and stored when someone first looks at a batch's figures.
FIGURES = ("Job", "StoredFigures", "StoredCount", "StoredReport", "Consensus", "Unresolved", "Resolution")
FIGURES += ("AgreementFigures", "DisputeQueue", "ChangeCount")
PROJECT_APPS = ("accounts", "jobs", "datasets", "annotation")

pytestmark = pytest.mark.one_database


@pytest.fixture
def world(project, lead):
    return World(project, lead)


def named(table):
    lines = map(str.split, table.strip().splitlines())
    return {namespace + name for namespace, *names in lines for name in names}


def rows(but=()):
    """All stored state but what merely looking changes."""
    models = [model for app in PROJECT_APPS for model in apps.get_app_config(app).get_models()]
    return {
        model.__name__: [
            {key: value for key, value in row.items() if key != "last_used_at"}
            for row in model.objects.order_by("pk").values()
        ]
        for model in models
        if model.__name__ not in ("AuditEvent", "Download", *but)
    }


def is_refused(response):
    to_sign_in = response.status_code == 302 and response.url.startswith("/sign-in/")
    return to_sign_in or response.status_code in (401, 403, 404, 405)


def walk(world, page, api, *, reads=(), posts=(), has_account=False, is_outsider=False, may_change=()):
    before = rows(may_change)
    # Bodies that name the project's objects, so that routes with no id in the path are tried too.
    body = {"project": world.ids["projects"], "dataset": world.ids["datasets"], "answers": crd_answers()}
    let_in = set()
    for name, path in all_routes():
        address = world.address(name, path)
        served = METHODS
        for method in METHODS:
            if method not in served or name in PUBLIC or (method == "post" and name in posts):
                continue
            if has_account and name in PERSONAL and method != "get":
                continue
            client = api if name.startswith("api:") else page
            response = (
                client.get(address)
                if method == "get"
                else getattr(client, method)(address, body if client is api else {})
            )
            # Once a route has named its methods, the framework refuses the rest before any view runs.
            if "Allow" in response:
                served = response["Allow"].lower().split(", ")
            if has_account and name in PERSONAL:
                assert not any(word in response.text for word in ("Laptop", CHAT_TEXT)), name
            elif not is_refused(response):
                let_in.add(name if method == "get" else f"{method} {name}")
            elif is_outsider and "<id:" in path and response.status_code not in (404, 405):
                # Any other refusal must not tell a real id from one that does not exist.
                missing = getattr(client, method)(re.sub(r"/\d+/", "/987654321/", address))
                assert missing.status_code == response.status_code, name
    assert let_in == set(reads)
    assert rows(may_change) == before


def test_a_stranger_gets_nowhere(world, api_as):
    walk(world, Client(), api_as("no-such-token"))


@pytest.mark.scenario("S20")
def test_s20_another_projects_lead_gets_nowhere(world, outsider, page_as, api_as):
    api = api_as(outsider)
    walk(world, page_as(outsider), api, has_account=True, is_outsider=True)
    for listing in ("annotations", "datasets", "batches", "exports"):
        assert api.get(f"/api/v1/{listing}/").json()["results"] == []
    for path, fields in [
        ("batches", {"name": "Mine", "scheme": "crd", "raters": 1}),
        ("exports", {"format": "jsonl"}),
    ]:
        theirs, missing = (
            api.post(f"/api/v1/{path}/", {"dataset": pk, **fields}) for pk in (world.ids["datasets"], 0)
        )
        assert (theirs.status_code, theirs.json()) == (404, missing.json())
    collection = {"project": world.ids["projects"], "name": "Mine", "way": "pairs"}
    assert api.post("/api/v1/collections/", collection).status_code == 404


@pytest.mark.scenario("S20")
def test_a_worker_of_the_batch_reaches_no_one_elses_work(world, lead, api_as):
    _, token = add_script(world.batch, name="Script", actor=lead)
    walk(
        world,
        Worker(world.batch.study).arrive().client,
        api_as(token),
        reads={"api:returned"},
        posts={"api:claim"},
    )


def test_an_annotator_member_can_only_label(world, annotator_member, page_as, api_as):
    clients = page_as(annotator_member), api_as(annotator_member)
    walk(
        world,
        *clients,
        reads={*MEMBER_READS, "api:returned"},
        posts={"api:claim", "work:enter"},
        has_account=True,
    )


def test_a_reader_reaches_only_exports(world, reader, page_as, api_as):
    posts = {"exports:list", "exports:successor", "api:export_successor"}
    walk(world, page_as(reader), api_as(reader), reads=READER_READS, posts=posts, has_account=True)


def test_a_reviewer_reads_and_adjudicates_but_runs_nothing(world, reviewer, page_as, api_as):
    allowed = {"reads": MEMBER_READS | named(REVIEWER_READS), "posts": named(REVIEWER_POSTS)}
    walk(world, page_as(reviewer), api_as(reviewer), **allowed, has_account=True, may_change=FIGURES)


def test_the_walks_addresses_are_real(world, lead, page_as, api_as):
    """Or every 404 above would prove nothing."""
    page, api = page_as(lead), api_as(lead)
    for name, path in all_routes():
        if name not in PUBLIC and not path.startswith(("work/", "study/")):
            response = (api if name.startswith("api:") else page).get(world.address(name, path))
            assert response.status_code in (200, 302, 405), name


def test_an_id_too_large_for_the_database_is_not_found(lead, page_as):
    assert page_as(lead).get(f"/projects/{10**30}/").status_code == 404


def test_the_openapi_schema_is_valid_and_its_reader_is_served_locally(client, db):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", "/dev/null")
    page = client.get("/api/v1/docs/").text
    assert "/static/drf_spectacular_sidecar/" in page
    assert "https://" not in page


def test_a_post_without_the_final_slash_is_told_so(lead, api_as):
    assert "ends in a slash" in api_as(lead).post("/api/v1/projects", {"name": "New"}).json()["detail"]


def test_a_misspelt_field_is_refused(world, lead, api_as):
    response = api_as(lead).post("/api/v1/exports/", {"batch": world.batch.pk, "fromat": "csv"})
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, "fromat")
