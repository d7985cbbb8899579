"""A lead checks a Prolific study's submissions against its file, and brings returned work back."""

from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from annotation.exports.services import start_export
from annotation.models.studies import Participation
from jobs.runner import run_job
from tests.factories.studies import Worker, make_study
from tests.support.accessibility import Audit

FILE = b"Submission id,Participant id,Status\ns0,p0,RETURNED\ns1,p1,APPROVED\ns3,p3,APPROVED\n"


def test_a_lead_checks_submissions_and_brings_one_back(project, lead, live_server, new_page, page_as):
    study = make_study(project, platform="prolific", conversations=1, raters=4, quota_turns=2, reward=2)
    workers = [Worker(study, PROLIFIC_PID=f"p{n}", SESSION_ID=f"s{n}").arrive().label() for n in range(4)]
    workers[3].withdraw()
    audit = Audit(new_page(reduced_motion="reduce"), live_server.url)
    page = audit.page
    audit.take_cookies(page_as(lead))

    page.goto(live_server.url + study.batch.get_absolute_url())
    page.get_by_role("link", name="Check the submissions").click()
    audit.check("upload")
    page.get_by_label("Prolific's CSV file").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": FILE}
    )
    page.get_by_role("button", name="Check against the file").click()
    expect(page.get_by_text("Confirmed: 3. Unknown to Prolific: 1. Left out in all: 3.")).to_be_visible()
    audit.check("submissions")
    wide = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    table = page.get_by_role("region", name="Submissions")
    assert table.evaluate("table => table.scrollWidth <= table.clientWidth")
    page.set_viewport_size(wide)

    page.get_by_role("link", name="Bring back").click()
    audit.check("agreement")
    page.get_by_label("How and when they agreed").fill("By message")
    page.get_by_label("This person agreed").check()
    page.get_by_role("button", name="Bring the work back").click()
    expect(page.get_by_role("link", name="UploadedChat back: the person agreed")).to_be_visible()

    # As an upgrade leaves it.
    run_job(start_export(format="jsonl", batch=study.batch, actor=None, enqueue=False).job_id)
    upgraded = {"left_out": "rejected", "keeps_place": True, "in_files_until": timezone.now()}
    Participation.objects.filter(pk=workers[1].pk).update(**upgraded)
    page.goto(live_server.url + reverse("platforms:review", args=[study.pk]))
    audit.check("backlog")
    page.get_by_role("button", name="Withdraw these files").click()
    expect(page.get_by_text("Files withdrawn: 1.")).to_be_visible()
    assert audit.faults == []
