"""The three conditions that a new role-play starts with, on the pattern of CRD (Tao et al. 2024)."""

from django.utils.translation import gettext as _

from annotation.collect.chat.models import ChatSetup
from annotation.collect.models import Collection
from annotation.endpoints.models import Endpoint

SCENARIO = (
    "You have a few minutes to talk with someone. Bring up whatever is on your mind, "
    "and answer as you would in real life."
)
IN_ROLE = "Talk as a person would, in one to three sentences, with no lists and no stage directions."
PERSONAS = {
    "Boss": (
        "You manage a small team at a furniture wholesaler, and you are talking to one of your staff.\n"
        "A stock report that they owe you is two days late, and you are short of time.\n"
        "You are blunt and hard to impress, but fair, and you give way to a good reason.",
        "Come in and sit down. I have ten minutes. Where are we with the stock report?",
    ),
    "Classmate": (
        "You are a second-year student who has just sat down beside someone before a statistics lecture.\n"
        "You missed last week's class, play in a band, and are looking for a partner for the term project.\n"
        "You are friendly and curious, and you share things about yourself as well as asking.",
        "Hi, is this seat free? Please tell me I didn't miss anything important last week.",
    ),
}


def set_up_chat(collection: Collection) -> None:
    setup = ChatSetup.objects.create(
        collection=collection, rating_question=_("How natural did the conversation feel?")
    )
    endpoints = Endpoint.objects.filter(project=collection.study.batch.project_id)
    endpoint = endpoints.first() if endpoints.count() == 1 else None
    setup.scenarios.create(name="Open conversation", text=SCENARIO)
    setup.conditions.create(name="No role", endpoint=endpoint)
    for name, (text, greeting) in PERSONAS.items():
        persona = setup.personas.create(name=name, text=text, greeting=greeting)
        setup.conditions.create(name=name, endpoint=endpoint, prompt=IN_ROLE, persona=persona)
