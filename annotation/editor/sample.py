"""A chat for the preview, with everything that a question can need. It is never stored."""

from django.utils.translation import gettext as _

from annotation.schemes.engine import Scheme
from datasets.formats.records import TurnRecord
from datasets.models import Conversation


def sample_chat(scheme: Scheme) -> tuple[Conversation, list[TurnRecord]]:
    texts = [
        _("You are Orla, who runs the island ferry. Is there a boat tonight?"),
        _("One more, at seven, if the wind holds off. Bring a coat: the cabin heater has given up."),
        _("Can I take my bicycle?"),
        _("As an AI, I do not operate a ferry. Please check with your local transport provider."),
    ]
    turns: list[TurnRecord] = [
        {
            "role": ("user", "assistant")[index % 2],
            "text": text,
            "speaker": None,
            "alternatives": [],
            "meta": {},
            "masks": [],
        }
        for index, text in enumerate(texts)
    ]
    needs = {need for question in scheme.walk() for need in question.all_needs}
    if "alternatives" in needs:
        other = _("Of course. Lash it to the rail by the crates, and it rides free.")
        turns[-1]["alternatives"] = [{"text": other, "meta": {}}]
    persona = {
        "speaker": "assistant",
        "kind": "persona",
        "explicit": "implicit_persona" not in needs,
        "lines": [_("I have run the ferry for twenty years."), _("I never charge for bicycles.")],
        "attributes": {},
    }
    personas = [persona] if "persona_lines" in needs else []
    return Conversation(name="sample", personas=personas, turn_count=len(turns)), turns
