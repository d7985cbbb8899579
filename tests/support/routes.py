"""Every route of the site, with a real object of one project behind each address."""

import json
from itertools import pairwise

from django.core.files.base import ContentFile
from django.urls import get_resolver, reverse

from accounts.invitations import invite
from accounts.models import ApiToken
from accounts.sign_in_links import issue_sign_in_link
from accounts.tokens import issue_token
from annotation.exports.services import start_export
from annotation.labelling.assignments import leases
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.labelling.feed.webhooks import add_webhook, change_webhook
from annotation.models.collections import CollectionMode, DonatedChat, DonorProfile
from annotation.models.llm import ModelRun
from annotation.models.pay import Payment
from annotation.models.studies import Invitee, Participation, Step
from annotation.quality.adjudication.decisions import settle
from annotation.quality.adjudication.dispute import DisputeCase
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.gold.services import make_gold
from annotation.releases.access_requests import approve
from annotation.schemes.catalogue import find_scheme
from annotation.schemes.working_copies import copy_scheme
from annotation.studies.launch.services import set_up_study
from annotation.workflows import submit
from datasets.importing import add_file, create_dataset
from datasets.importing.drafts import start_draft
from jobs.runner import run_job
from tests.factories.collections import make_collection
from tests.factories.exports import ask_for, make_release
from tests.factories.labelling import Tab, crd_answers, enrol

CHAT_TEXT = "the heron stood in the weir"


def all_routes(patterns=None, path="", namespace=""):
    """Pairs of a route's name and its path."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        whole = path + str(pattern.pattern)
        if hasattr(pattern, "url_patterns"):
            yield from all_routes(pattern.url_patterns, whole, pattern.namespace or namespace)
        else:
            yield f"{namespace}:{pattern.name}".lstrip(":"), whole


class World:
    def __init__(self, project, lead):
        turns = [{"role": role, "text": f"{CHAT_TEXT}, ring 415-555-0134"} for role in ("user", "assistant")]
        lines = "".join(json.dumps({"id": f"c{number}", "turns": turns}) + "\n" for number in range(3))
        dataset = create_dataset(project=project, name="Chats", masking="patterns", actor=lead)
        upload = add_file(dataset, ContentFile(lines.encode(), name="chats.jsonl"), actor=lead, enqueue=False)
        run_job(upload.job_id)
        self.batch = batch = create_batch(dataset=dataset, name="Pilot", scheme="crd", raters=2, actor=lead)
        open_batch(batch, actor=lead)
        tab = Tab.join(batch)
        tab.submit(crd_answers())
        submit.submit(leases.claim(enrol(batch)), crd_answers(motive="assist"))
        refresh_queue(batch)
        # Settled, since only then does its page offer gold and a codebook example.
        dispute = batch.disputes.get()
        settle(dispute, reviewer=lead, version=DisputeCase(dispute).version, rater="A")
        self.export = start_export(batch=batch, format="jsonl", actor=lead, enqueue=False)
        run_job(self.export.job_id)
        release = make_release(batch)
        access = ask_for(release, lead)
        first = dataset.conversations.first()
        gold = make_gold(batch, conversation=first, turn=0, question="motive", accepted=["convo"], actor=lead)
        study = set_up_study(batch, actor=lead, consent_text="Do you agree?", quota_turns=20, reward=2)
        self.participation = Participation.objects.create(
            study=study,
            enrolment=tab.assignment.enrolment,
            step=Step.WORK,
            furthest_step=Step.WORK,
            quota=study.quota,
            reward=study.reward,
            currency=study.currency,
        )
        worker = tab.assignment.enrolment.annotator
        invitee = Invitee.objects.create(study=study, annotator=worker, email="rater@example.org")
        issue_token(lead, name="Laptop")
        invited = invite(project, email="new@example.org", role="reviewer", actor=lead)

        # Turned off, so that nothing is ever sent to it.
        webhook, _ = add_webhook(project, url="https://receiver.invalid/hook", actor=lead)
        delivery = webhook.deliveries.create(type="webhook.test", body="{}", state="failed", attempts=1)
        change_webhook(webhook, is_active=False, actor=lead)

        # Its address is malformed, so that nothing is ever sent to it.
        probing = project.endpoints.create(name="For probing", base_url="nowhere://", model="none")
        probe = dataset.probes.create(endpoint=probing, framings=[], samples=2, temperature=1, max_tokens=9)

        more, named = (
            [ContentFile(lines.encode(), name="more.jsonl")],
            {"name": "More", "masking": "patterns"},
        )
        draft = start_draft(project, more, actor=lead, new_dataset=named)

        # By the path segment that comes before the parameter.
        self.ids = {
            "projects": project.pk,
            "members": lead.memberships.get(project=project).pk,
            "invitations": invited.invitation.pk,
            "invited": invited.path.split("/")[-2],
            "link": issue_sign_in_link(lead).split("/")[-2],
            "tokens": ApiToken.objects.get(user=lead).pk,
            "jobs": upload.job_id,
            "datasets": dataset.pk,
            "uploads": upload.pk,
            "previews": draft.pk,
            "conversations": dataset.conversations.first().pk,
            "schemes": "crd",
            "questions": "motive",
            "working-copies": copy_scheme(project, find_scheme(project, "crd"), actor=lead).pk,
            "batches": batch.pk,
            "model-runs": ModelRun.objects.create(batch=batch, model="small").pk,
            "golds": gold.pk,
            "disputes": dispute.pk,
            "join-links": batch.join_links.get().pk,
            "join": batch.join_links.get().secret,
            "resume": "unknown",
            "personal": "unknown",
            "invitees": invitee.pk,
            "workers": tab.assignment.enrolment_id,
            "work": tab.assignment.enrolment_id,
            "participations": self.participation.pk,
            "study": self.participation.pk,
            "payments": Payment.objects.create(study=study, way="hand", currency="USD").pk,
            "exercises": "an-earlier-one",
            "annotations": tab.assignment.annotations.get().pk,
            "endpoints": probing.pk,
            "probes": probe.pk,
            "webhooks": webhook.pk,
            "deliveries": delivery.pk,
            "exports": self.export.pk,
            "releases": release.pk,
            "files": "manifest.json",
            "release-requests": access.pk,
            "published": release.public_key,
            "granted": approve(access, days=None, actor=lead),
        }
        self.assignment = tab.assignment
        self.collections = {
            way: make_collection(project, lead, way, dataset=dataset) for way in CollectionMode.values
        }
        self.ids["collections"] = self.collections[CollectionMode.DONATION].pk
        # On a way's own routes, these stand in for the labelling study's.
        self.way_ids = {way: self._take_part(each, worker) for way, each in self.collections.items()}
        chat = self.collections[CollectionMode.CHAT].chat_setup
        for kind in ("conditions", "personas", "scenarios"):
            self.ids[f"chat-{kind}"] = getattr(chat, kind).first().pk
        self._bring_a_chat(self.way_ids[CollectionMode.DONATION]["study"])

    def _bring_a_chat(self, participation):
        DonorProfile.objects.create(participation_id=participation, answers=[])
        plain = {"text": CHAT_TEXT, "speaker": None, "alternatives": [], "meta": {}, "masks": []}
        turns = [plain | {"role": role} for role in ("user", "assistant")]
        # Every UUID in an address is the assignment's.
        DonatedChat.objects.create(
            id=self.assignment.pk,
            participation_id=participation,
            state="reporting",
            turns=turns,
            turn_count=2,
        )

    def _take_part(self, collection, annotator):
        study = collection.study
        participation = study.participations.create(
            enrolment=study.batch.enrolments.create(annotator=annotator),
            step=Step.WORK,
            furthest_step=Step.WORK,
            reward=study.reward,
            currency=study.currency,
        )
        return {"batches": study.pk, "collections": study.pk, "study": participation.pk}

    def address(self, name, path):
        arguments = {}
        segments = path.split("/")
        words = {*segments, *name.replace(":", "_").split("_")}
        ids = self.ids | next((own for way, own in self.way_ids.items() if way in words), {})
        for before, segment in pairwise(segments):
            if segment.startswith("<"):
                kind, parameter = segment.strip("<>").split(":")
                arguments[parameter] = self.assignment.pk if kind == "uuid" else ids[before]
        return reverse(name, kwargs=arguments, query=self.query(name))

    def query(self, name):
        if name in ("reports:batch_turns", "reports:dataset_turns"):
            return {"table": "corpus-size", "row": 1, "column": 0}
        if name in ("api:batch_report_turns", "api:dataset_report_turns"):
            return {"where": "{}"}
        if name == "batches:size":
            return {"dataset": self.ids["datasets"]}
        if name in ("agreement:turns", "api:agreement_turns"):
            return {"row": '"convo"', "column": '"assist"'}
        if name.startswith("adjudication:") and name != "adjudication:queue":
            return {"dispute": self.ids["disputes"]}
        return None
