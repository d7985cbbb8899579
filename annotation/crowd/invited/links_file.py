"""The list with each person's link, for a mail merge."""

import csv
import io

from accounts import audit
from accounts.models import User
from annotation.crowd.invited.invitees import find_invitees
from annotation.crowd.models import Study
from datasets.formats.tidy_csv import cell


def links_as_csv(study: Study, *, site: str, actor: User | None) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(["name", "email", "link", "status", "conversations"])
    for invitee in find_invitees(study):
        link = "" if invitee.revoked_at else site + invitee.personal_path
        writer.writerow(
            [cell(invitee.name), cell(invitee.email), link, invitee.status, invitee.items_done or 0]
        )
    audit.record("invitees.downloaded", project=study.batch.project, actor=actor, target=study.batch)
    # With the mark that tells a spreadsheet that it is UTF-8.
    return file.getvalue().encode("utf-8-sig")
