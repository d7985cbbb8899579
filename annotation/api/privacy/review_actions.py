"""What the review page and REST both send, and the verb that each request calls."""

from typing import Any, NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _
from rest_framework import serializers

from accounts.models import User
from annotation.privacy.bulk_mask import start_bulk_mask
from annotation.privacy.review import services
from annotation.privacy.review.masked_text import WHOLE_TOKENS
from annotation.privacy.review.services import Action
from common.api.validation import StrictSerializer
from common.refusal import Refusal
from datasets.masking.escapes import unescaped
from datasets.masking.tokens import ANY_TOKEN, PROPER_NOUN, TOKENS
from datasets.models import Conversation
from jobs.models import Job

MAX_WORDS_LENGTH = 200
SPAN_TOKENS = [token for token in TOKENS if token not in WHOLE_TOKENS]
WHOSE_ID = ["conversation", "contributor"]
# Each action, with its name in the audit log and the fields that it needs.
ACTIONS = {
    "accept": ("accepted", ()),
    "accept_mask": ("mask_accepted", ("turn", "mask")),
    "undo_mask": ("mask_undone", ("turn", "mask")),
    "mask_span": ("span_masked", ("turn", "start", "end")),
    "mask_field": ("field_masked", ("field", "start", "end")),
    "mask_id": ("id_masked", ("whose",)),
    "mask_text": ("text_masked", ("text",)),
    "mask_turn": ("turn_masked", ("turn",)),
    "mask_chat": ("chat_masked", ()),
}


def _index(help_text: str, **options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, required=False, help_text=help_text, **options)


class ReviewActionSerializer(StrictSerializer):
    action = serializers.ChoiceField(list(ACTIONS))
    version = serializers.CharField(help_text="As last read. If the conversation has changed since: 409.")
    turn = _index("From 0.")
    reply = _index("0 is the turn's own text, and 1 onwards its alternatives.", default=0)
    mask = _index("The mask's place in that text, from 0.")
    field = _index("The field's place in the conversation's `field_labels`.")
    whose = serializers.ChoiceField(WHOSE_ID, required=False, help_text="For `mask_id`.")
    start = _index("In code points.")
    end = _index("Exclusive.")
    text = serializers.CharField(required=False, max_length=MAX_WORDS_LENGTH)
    token = serializers.ChoiceField(SPAN_TOKENS, default=PROPER_NOUN)
    everywhere = serializers.BooleanField(
        default=False, help_text="For `mask_text` and `undo_mask`: in the whole dataset, as a job."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        missing = [name for name in ACTIONS[attrs["action"]][1] if name not in attrs]
        if missing:
            raise serializers.ValidationError(dict.fromkeys(missing, _("This action needs it.")))
        if attrs["everywhere"] and attrs["action"] not in ("mask_text", "undo_mask"):
            raise serializers.ValidationError({"everywhere": _("This action cannot be done everywhere.")})
        if "text" in attrs and (ANY_TOKEN.search(attrs["text"]) or not any(map(str.isalnum, attrs["text"]))):
            raise serializers.ValidationError({"text": _("Give letters or digits, with no mask among them.")})
        return attrs


class Outcome(NamedTuple):
    # In this conversation. Counted for `mask_text`, and for `undo_mask`.
    places: int
    # Carries the action through the dataset.
    job: Job | None


@transaction.atomic
def act(conversation: Conversation, asked: dict[str, Any], *, actor: User) -> Outcome:
    """Takes a valid request."""
    name, needed = ACTIONS[asked["action"]]
    token = asked["token"] if asked["action"] == "mask_text" else ""
    with services.reviewing(conversation, name, version=asked["version"], actor=actor) as action:
        action.details = {key: asked[key] for key in ("turn", "field", "whose") if key in needed}
        words = _apply(action, asked)
        if asked["everywhere"]:
            action.is_final = action.details["everywhere"] = True
        if asked["everywhere"] and not token:
            words = unescaped(words).text if "\\" in words else words
            if len(words) > MAX_WORDS_LENGTH or not words.strip():
                raise Refusal(_("This mask hides too much to be undone everywhere. Undo it here alone."))
            services.unmask_words(action, words)
    if not asked["everywhere"]:
        return Outcome(action.places, None)
    dataset = action.case.conversation.dataset
    return Outcome(action.places, start_bulk_mask(dataset, words, token, actor=actor, places=action.places))


def _apply(action: Action, asked: dict[str, Any]) -> str:
    """Gives the text that was masked or unmasked, where that can be done everywhere."""
    match asked["action"]:
        case "accept":
            services.accept_conversation(action)
        case "accept_mask":
            services.accept_mask(action, asked["turn"], asked["reply"], asked["mask"])
        case "undo_mask":
            return services.undo_mask(action, asked["turn"], asked["reply"], asked["mask"])
        case "mask_span":
            stretch = asked["start"], asked["end"]
            services.mask_span(action, asked["turn"], asked["reply"], *stretch, asked["token"])
        case "mask_field":
            services.mask_field(action, asked["field"], asked["start"], asked["end"], asked["token"])
        case "mask_id":
            services.mask_id(action, asked["whose"])
        case "mask_text":
            services.mask_words(action, asked["text"], asked["token"])
        case "mask_turn":
            services.mask_turn(action, asked["turn"])
        case "mask_chat":
            services.mask_chat(action)
    return str(asked.get("text", ""))
