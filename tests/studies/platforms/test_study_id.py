"""A wrong study id, and quota studies, whose submissions lie in child studies."""

import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.test import Client

from annotation.studies.launch.checklist import checklist_of
from annotation.studies.launch.estimate import estimate_of
from annotation.studies.launch.services import set_up_study
from annotation.studies.launch.validation import BadStudy
from annotation.studies.platforms import signed_links
from annotation.studies.platforms.sync import start_sync
from tests.factories.exports import exported
from tests.factories.platforms import are_withdrawn, link_to, parameters, reasons
from tests.factories.studies import Worker, make_study
from tests.stand_ins.prolific import STUDY_ID

TYPO, PILOT = STUDY_ID[:-1], "ab" * 12


@pytest.fixture
def sync(lead, run_jobs):
    def run(study):
        start_sync(study, actor=lead)
        run_jobs()

    return run


def advice(study):
    checks = checklist_of(study, estimate_of(study), site="https://label.example.org/", may_review=True)
    return " ".join(check.message for check in checks if check.key == "study_id")


def enter(study, submission, **changes):
    return Worker(study, **parameters(submission) | changes).arrive()


def test_without_a_token_a_mistyped_id_stops_nobody_and_can_be_corrected(study, lead):
    study = set_up_study(study.batch, actor=lead, platform_study_id=TYPO)
    assert enter(study, {"participant": "p1", "id": "s1"}).pk
    assert "24 characters" in advice(study)
    assert not advice(set_up_study(study.batch, actor=lead, platform_study_id=STUDY_ID))


@pytest.mark.parametrize(
    ("wrong", "words"), [(TYPO, "no study with that id"), (PILOT, f"them in {STUDY_ID}")]
)
def test_a_wrong_id_added_later_loses_no_work(project, lead, site, sync, wrong, words):
    site.connect(project, lead)
    site.add(study=PILOT)
    study = make_study(project, raters=3, platform="prolific")
    first = site.add("ACTIVE")
    enter(study, first).label()
    export = exported(batch=study.batch)

    study = set_up_study(study.batch, actor=lead, platform_study_id=wrong)
    assert enter(study, first).pk
    sync(study)
    assert words in advice(study)
    assert enter(study, site.add("ACTIVE")).pk
    assert (reasons(study), are_withdrawn(export)) == (["", ""], [False])

    study = set_up_study(study.batch, actor=lead, platform_study_id=STUDY_ID)
    sync(study)
    assert (advice(study), study.platform_submissions.count()) == ("", 2)
    assert set(study.participations.values_list("verification", flat=True)) == {"token"}
    with pytest.raises(BadStudy, match="must stay"):
        set_up_study(study.batch, actor=lead, platform_study_id=wrong)


def test_the_checklist_tells_of_workers_turned_away(project, lead):
    study = make_study(project, raters=2, platform="connect")
    ids = {"participantId": "p1", "assignmentId": "a1", "projectId": "right"}
    Worker(study, **ids).arrive()
    study = set_up_study(study.batch, actor=lead, platform_study_id="rihgt")
    assert Worker(study, **ids).arrive().pk
    newcomer = Worker(study, **ids | {"participantId": "p2", "assignmentId": "a2"})
    assert "another study" in newcomer.arrive().response.text
    assert "came from right, while the set-up has rihgt" in advice(study)
    assert not advice(set_up_study(study.batch, actor=lead, platform_study_id="right"))
    assert newcomer.arrive().pk


@pytest.mark.parametrize("lists_children", [True, False])
def test_a_quota_studys_links_may_name_the_child_or_the_parent(study, lead, site, sync, lists_children):
    site.lists_children = lists_children
    rows = [site.add("ACTIVE", study=f"c{number}", parent=STUDY_ID) for number in range(3)]
    assert enter(study, rows[0], STUDY_ID="c0").pk
    site.connect(study.batch.project, lead)
    for row, named in [(rows[1], "c1"), (rows[2], STUDY_ID)]:
        assert enter(study, row, STUDY_ID=named).participation.verification == "token"
    rows[0]["status"] = "RETURNED"
    sync(study)
    assert reasons(study) == ["returned", "", ""]


def test_a_signed_link_from_a_child_study_is_checked_once(project, lead, site):
    study = make_study(project, platform="prolific", platform_study_id=STUDY_ID, requires_signed_link=True)
    key = rsa.generate_private_key(65537, 2048)
    site.keys = [jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k"}]

    def follow(row):
        claims = {"iss": signed_links.ISSUER, "exp": time.time() + 120, "aud": "http://testserver/"}
        claims |= {"sub": row["id"], "prolific": parameters(row) | {"STUDY_ID": row["study_id"]}}
        token = jwt.encode(claims, key, "RS256", headers={"kid": "k"})
        return Client().post(link_to(study, {"prolific_token": token})).status_code

    rows = [site.add("ACTIVE", study="c1", parent=STUDY_ID) for _ in range(2)]
    assert (follow(rows[0]), "needs a token" in advice(study)) == (409, True)
    site.connect(project, lead)
    assert (list(map(follow, rows)), site.count("/submissions/")) == ([302, 302], 1)
    assert follow(site.add("ACTIVE", study="c9", parent=PILOT)) == 409


def test_the_id_of_one_part_of_a_quota_study_loses_nobody_and_can_be_corrected(study, lead, site, sync):
    study = set_up_study(study.batch, actor=lead, platform_study_id="c0")
    site.connect(study.batch.project, lead)
    for row in [site.add("ACTIVE", study=child, parent=STUDY_ID) for child in ("c1", "c0", "c2")]:
        assert enter(study, row).participation.verification == "token"
    assert "another study" in enter(study, site.add("ACTIVE", study="c9", parent=PILOT)).response.text
    sync(study)
    assert f"only a part of the study {STUDY_ID}" in advice(study)
    assert reasons(study) == ["", "", ""]
    study = set_up_study(study.batch, actor=lead, platform_study_id=STUDY_ID)
    sync(study)
    assert set(study.participations.values_list("verification", flat=True)) == {"token"}


def test_a_signed_link_alone_does_not_fix_the_id(study, lead):
    enter(study, {"participant": "p1", "id": "s1"})
    study.participations.update(verification="signed_link")
    assert set_up_study(study.batch, actor=lead, platform_study_id=PILOT).platform_study_id == PILOT
