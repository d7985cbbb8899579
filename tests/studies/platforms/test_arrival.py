import time
from urllib.parse import quote

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.test import Client, RequestFactory

from accounts.models import Annotator
from annotation.models.studies import Participation, Study
from annotation.studies.addresses import default_return_url, return_url, study_url
from annotation.studies.flow.admission import Arrival
from annotation.studies.platforms import signed_links, verification
from annotation.web.studies.views.arrival import read_arrival
from common.refusal import Refusal
from tests.factories.platforms import link_to, open_study, parameters
from tests.factories.studies import Worker
from tests.stand_ins.prolific import STUDY_ID


def read(study, query):
    return read_arrival(RequestFactory().get("/", query), study)


def test_a_bad_link_gets_help_and_makes_no_worker(project, lead):
    study, raw = open_study(project, lead), "{{%PROLIFIC_PID%}}"
    unfilled = [raw, quote(raw), quote(quote(raw)), "%7B%7B%PROLIFIC_PID%%7D%7D", "PROLIFIC_PID", "[id]"]
    unfilled += [quote("&#123;&#123;PID&#125;&#125;"), "${e://Field/PROLIFIC_PID}"]
    for query, words in [
        *((f"PROLIFIC_PID={value}&SESSION_ID=s1", "placeholder") for value in unfilled),
        ("PROLIFIC_PID=p1&SESSION_ID={{%SESSION_ID%}}", "placeholder"),
        ("PROLIFIC_PID=p1", "has no “SESSION_ID”"),
        ("PROLIFIC_PID=p%001&SESSION_ID=s1", "damaged"),
        ("PROLIFIC_PID=p1&PROLIFIC_PID=p2&SESSION_ID=s1", "damaged"),
    ]:
        assert words in Client().post(link_to(study, query)).text, query
    assert not Annotator.objects.exists()
    assert read(study, {"PROLIFIC_PID": [raw, "p1"], "SESSION_ID": "s1"}) == Arrival("prolific", "p1", "s1")


def test_plain_ids_are_checked_but_an_outage_stops_nobody(project, lead, site):
    site.connect(project, lead)
    study, real = open_study(project, lead), parameters(site.add("ACTIVE"))
    assert read(study, real).is_verified
    for wrong, words in (
        (real | {"PROLIFIC_PID": "other"}, "does not know"),
        (real | {"SESSION_ID": "x"}, "does not know"),
        (parameters(site.add(study="b")), "another study"),
    ):
        with pytest.raises(Refusal, match=words):
            read(study, wrong)
    site.calls.clear()
    with verification.asking:
        assert not read(study, real).is_verified
    site.fail_next(503)
    assert not any(read(study, real).is_verified for _ in range(5))
    assert len(site.calls) == 1


def test_another_accounts_token_stops_nobody(project, lead, site):
    site.connect(project, lead)
    study = open_study(project, lead, platform_study_id="unseen")
    assert read(study, {"PROLIFIC_PID": "p1", "SESSION_ID": "s1"}) == Arrival("prolific", "p1", "s1")


def test_signed_links(project, lead, site, monkeypatch):
    study = open_study(project, lead, requires_signed_link=True)
    key, other_key = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    site.keys = [jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k"}]
    ids = {"PROLIFIC_PID": "p1", "STUDY_ID": STUDY_ID, "SESSION_ID": "s1"}

    def link(key=key, kid="k", **changes):
        claims = {"iss": signed_links.ISSUER, "exp": time.time() + 120, "sub": "s1", "prolific": ids}
        claims |= {"aud": "http://testserver/any?thing=1", **changes}
        token = jwt.encode(claims, key, "RS256", headers={"kid": kid})
        return link_to(study, ids | {"PROLIFIC_PID": "edited", "prolific_token": token})

    for address, words in [
        (link_to(study, ids), "only from Prolific"),
        (link_to(study, {"prolific_token": "junk"}), "only from Prolific"),
        (link(key=other_key), "only from Prolific"),
        (link(kid="unknown"), "only from Prolific"),
        (link(aud="http://testserver.example/"), "only from Prolific"),
        (link(iss="someone"), "only from Prolific"),
        (link(exp=time.time() - 60), "expired"),
        (link(prolific=ids | {"STUDY_ID": "theirs"}), "another study"),
    ]:
        assert words in Client().post(address).text
    assert not Annotator.objects.exists()

    browser, address = Client(), link()
    assert browser.get(address).status_code == 200
    monkeypatch.setattr(signed_links, "CLOCK_LEEWAY", -600)
    assert "expired" in Client().get(address).text
    assert browser.post(address).status_code == 302
    assert project.platform_identities.get().participant_id == "p1"
    assert study.participations.get().verification == "signed_link"
    assert Client().post(link_to(study, ids)).status_code == 302
    assert (study.participations.count(), site.count("jwks")) == (1, 1)


def test_prolifics_addresses():
    study = Study(platform="prolific", parameters={"participant": "pid"})
    assert study_url(study, "https://t.example/j/") == (
        "https://t.example/j/?pid={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
    )
    assert default_return_url(study, "A B") == "https://app.prolific.com/submissions/complete?cc=A%20B"


def test_connects_completion_redirect_is_for_those_who_finish():
    url = "https://connect.example/complete"
    study = Study(platform="connect", endings={"completed": {"url": url}})
    assert read(study, {"participantId": "P", "assignmentId": "A"}) == Arrival("connect", "P", "A")
    assert default_return_url(study, "OUT") == ""
    sent = [
        return_url(Participation(study=study, outcome=o), "C", url) for o in ("completed", "screened_out")
    ]
    assert sent == [url, ""]


def test_another_platform_and_a_plain_link(project, lead):
    url = "https://panel.example/?c={code}&p={participant}&s={submission}"
    names = {"participant": "uid", "submission": "visit"}
    endings = {"completed": {"url": url}, "withdrew": {"code": "OUT"}}
    study = open_study(project, lead, platform="other", parameters=names, endings=endings)
    assert "has no “visit”" in Client().post(link_to(study, {"uid": "a@b"})).text
    Client().post(link_to(study, {"uid": "a@b", "visit": "7"}))
    filled = return_url(study.participations.get(), "OUT", default_return_url(study, "OUT"))
    assert filled == "https://panel.example/?c=OUT&p=a%40b&s=7"
    worker = Worker(study, uid="c@d", visit="8").arrive().withdraw()
    assert 'href="https://panel.example/?c=OUT&amp;p=c%40d&amp;s=8"' in worker.page().text
    assert read(Study(platform="link"), {"uid": "x"}) == Arrival("link")
