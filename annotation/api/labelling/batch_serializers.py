from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.models import Annotator
from annotation.labelling.batches import limits
from annotation.labelling.batches.creation import BY_FILE
from annotation.labelling.batches.lifecycle import CHANGEABLE
from annotation.models.assignments import Assignment, Flag
from annotation.models.batches import Batch, BatchState, JoinLink
from common.api.validation import ListField, StrictSerializer, described
from common.bounds import bounds
from common.forms import absolute_url
from datasets.filters import FILTER_NAMES

MAX_ID = 2**63 - 1


def _number(most: int, help_text: str, *, least: int = 1, nullable: bool = False) -> serializers.IntegerField:
    return serializers.IntegerField(
        min_value=least, max_value=most, required=False, allow_null=nullable, help_text=help_text
    )


def _keys(help_text: str) -> ListField:
    key = serializers.CharField(max_length=1000, trim_whitespace=False)
    return ListField(child=key, max_length=1000, required=False, help_text=help_text)


class BatchSettingsSerializer(StrictSerializer, serializers.ModelSerializer):
    visible_meta = _keys("The metadata keys that annotators see. None by default.")

    class Meta:
        model = Batch
        fields: tuple[str, ...] = CHANGEABLE
        extra_kwargs = described(
            raters="Different annotators for each conversation. 3 by default, or 2 with `max_raters`.",
            max_raters="Add raters, up to this many, where an item's answers have no majority.",
            cap="The most items for one annotator.",
            lease_minutes="How long an idle claim is held. 30 by default.",
            content_warning="Shown to workers before the conversations. "
            "Declining one does not count as a skip.",
            reveal="Show a turn only once those before it are answered, and lock those answers.",
            window="The most turns in one item. A longer conversation is cut into several.",
            is_self_report="The annotators had these chats. Their source is `self_report`.",
        ) | {"seed": {"allow_null": True, "help_text": "Fixes the sample and the order."}}


class NewBatchSerializer(BatchSettingsSerializer):
    dataset = serializers.IntegerField(min_value=0, max_value=MAX_ID)
    scheme = serializers.CharField(max_length=60, help_text="A scheme's key, such as `conversation`.")
    options = _keys("The scheme's options to turn on.")
    filters = serializers.DictField(required=False, help_text=f"Any of: {', '.join(FILTER_NAMES)}.")
    sample_size = _number(limits.MAX_SLOTS, "Draw this many conversations at random.", nullable=True)
    stratify_by = serializers.CharField(
        max_length=1000,
        required=False,
        allow_blank=True,
        trim_whitespace=False,
        help_text=f"A metadata key, or `{BY_FILE}`. The sample keeps each group's share.",
    )

    class Meta(BatchSettingsSerializer.Meta):
        fields = (
            *(*CHANGEABLE, "dataset", "scheme", "options", "filters", "sample_size", "stratify_by"),
            *("seed", "reveal", "window", "is_self_report"),
        )


class BatchFilterSerializer(serializers.Serializer):
    project = _number(MAX_ID, "Only this project's batches.", least=0)
    dataset = _number(MAX_ID, "Only this dataset's batches.", least=0)
    state = serializers.ChoiceField(BatchState.choices, required=False)
    scheme = serializers.CharField(source="scheme__key", required=False, help_text="A scheme's key.")
    name = serializers.CharField(required=False, help_text="The whole name.")


class RatingsSerializer(serializers.Serializer):
    conversations = serializers.IntegerField()
    items = serializers.IntegerField(help_text="More than `conversations` where some are cut into windows.")
    wanted = serializers.IntegerField(help_text="Items times raters, and the ratings added for disagreement.")
    filled = serializers.IntegerField(help_text="Wanted ratings that have been submitted.")


class BatchProgressSerializer(RatingsSerializer):
    complete = serializers.IntegerField(help_text="Conversations that have all their ratings.")
    held = serializers.IntegerField(help_text="Ratings that someone holds a live lease on.")
    skips = serializers.IntegerField(help_text="Without those in `declined`.")
    declined = serializers.IntegerField(help_text="Items passed over because of a content warning.")
    surplus = serializers.IntegerField(help_text="Submissions that came when no slot was left.")
    flags = serializers.IntegerField()
    workers = serializers.IntegerField()
    paused_workers = serializers.IntegerField()
    excluded_workers = serializers.IntegerField()
    added = serializers.IntegerField(help_text="Of `wanted`, the ratings added where raters disagreed.")
    in_review = serializers.IntegerField(help_text="Unfinished conversations that wait for a privacy review.")


class BatchSummarySerializer(serializers.ModelSerializer):
    """A batch in a list."""

    scheme = serializers.CharField(source="scheme.key")
    scheme_version = serializers.IntegerField(source="scheme.version")
    options = ListField(child=serializers.CharField())
    visible_meta = ListField(child=serializers.CharField())
    join_url = serializers.SerializerMethodField(help_text="Null if it was revoked, or you are not a lead.")
    progress = serializers.SerializerMethodField()

    class Meta:
        model = Batch
        fields = [
            *("id", "project", "dataset", "name", "state", "scheme", "scheme_version", "options"),
            *(
                "raters",
                "max_raters",
                "cap",
                "lease_minutes",
                "visible_meta",
                "instructions",
                "seed",
                "selection",
            ),
            *("content_warning", "reveal", "window", "is_self_report"),
            *("join_url", "progress", "created_at"),
        ]
        read_only_fields = fields

    def get_join_url(self, batch: Batch) -> str | None:
        link = self.context["links"].get(batch.pk)
        return absolute_url(self.context["request"], link.get_absolute_url()) if link else None

    @extend_schema_field(RatingsSerializer)
    def get_progress(self, batch: Batch) -> Any:
        return RatingsSerializer(self.context["progress"][batch.pk]).data


class BatchSerializer(BatchSummarySerializer):
    """A batch with its progress in full."""

    @extend_schema_field(BatchProgressSerializer)
    def get_progress(self, batch: Batch) -> Any:
        return BatchProgressSerializer(self.context["progress"][batch.pk]).data


class StudyCheckSerializer(serializers.Serializer):
    key = serializers.CharField()
    level = serializers.CharField(help_text="`problem`, `warning` or `ok`.")
    message = serializers.CharField()
    fix = serializers.CharField(help_text="The path of the page where it is put right.")


class OpenedBatchSerializer(BatchSerializer):
    """A batch that has just been opened."""

    checklist = serializers.SerializerMethodField(
        help_text="What is not in order in its study, if it has one."
    )

    class Meta(BatchSerializer.Meta):
        fields = [*BatchSerializer.Meta.fields, "checklist"]

    @extend_schema_field(StudyCheckSerializer(many=True))
    def get_checklist(self, batch: Batch) -> Any:
        return StudyCheckSerializer(self.context["checklist"], many=True).data


class WorkerSerializer(serializers.Serializer):
    id = serializers.IntegerField(help_text="The worker's id in this batch.")
    pseudonym = serializers.CharField()
    name = serializers.CharField()
    kind = serializers.CharField(help_text="`crowdworker`, `member` or `script`.")
    is_revoked = serializers.BooleanField()
    standing = serializers.CharField(help_text="`active`, `paused` or `excluded`.")
    submitted = serializers.IntegerField(help_text="Items.")
    skips = serializers.IntegerField(help_text="Declining a content warning does not count.")
    seconds_per_conversation = serializers.FloatField(allow_null=True, help_text="The median for an item.")
    seconds_per_turn = serializers.FloatField(allow_null=True, help_text="The median.")
    joined_at = serializers.DateTimeField()
    last_active_at = serializers.DateTimeField(allow_null=True)


_RELAYS_PEOPLE = "It only passes on what people answered, so its labels are not marked as a script's."


class ScriptDeclarationSerializer(serializers.Serializer):
    relays_people = serializers.BooleanField(help_text=_RELAYS_PEOPLE)


class NewScriptSerializer(serializers.Serializer):
    name = serializers.CharField(**bounds(Annotator, "name"))
    relays_people = serializers.BooleanField(default=False, help_text=_RELAYS_PEOPLE)


class ScriptSerializer(NewScriptSerializer):
    id = serializers.IntegerField(help_text="The worker's id in this batch.")
    pseudonym = serializers.CharField(help_text="What exports give as `annotator`.")
    token = serializers.CharField(help_text="Shown only once.")


class PrivateLinkSerializer(serializers.Serializer):
    url = serializers.URLField(help_text="Shown only once.")


class NewJoinLinksSerializer(serializers.Serializer):
    count = serializers.IntegerField(min_value=1, max_value=limits.MAX_LINKS_AT_ONCE, default=1)


class JoinLinkSerializer(serializers.ModelSerializer):
    url = serializers.SerializerMethodField()
    admits = serializers.BooleanField(read_only=True)

    class Meta:
        model = JoinLink
        fields = ["id", "url", "is_single_use", "uses", "admits", "created_at", "revoked_at"]
        read_only_fields = fields

    def get_url(self, link: JoinLink) -> str:
        return absolute_url(self.context["request"], link.get_absolute_url())


class MadeJoinLinksSerializer(serializers.Serializer):
    results = JoinLinkSerializer(many=True)


class BatchFlagSerializer(serializers.ModelSerializer):
    annotator = serializers.CharField(source="assignment.enrolment.annotator.pseudonym")
    conversation = serializers.IntegerField(source="assignment.item.conversation_id")
    conversation_name = serializers.CharField(source="assignment.item.conversation.name")
    kind = serializers.CharField(help_text="`personal_data`, `harmful`, `broken` or `other`.")

    class Meta:
        model = Flag
        fields = ["id", "annotator", "conversation", "conversation_name", "kind", "reason", "created_at"]


class BatchSkipSerializer(serializers.ModelSerializer):
    annotator = serializers.CharField(source="enrolment.annotator.pseudonym")
    conversation = serializers.IntegerField(source="item.conversation_id")
    conversation_name = serializers.CharField(source="item.conversation.name")
    reason = serializers.CharField(source="skip_reason")
    created_at = serializers.DateTimeField(source="finished_at")

    class Meta:
        model = Assignment
        fields = [
            "annotator",
            "conversation",
            "conversation_name",
            "reason",
            "declined_warning",
            "created_at",
        ]


class BatchTimingSerializer(serializers.ModelSerializer):
    annotator = serializers.CharField(source="enrolment.annotator.pseudonym")
    conversation = serializers.IntegerField(source="item.conversation_id")
    conversation_name = serializers.CharField(source="item.conversation.name")
    start = serializers.IntegerField(source="item.start", help_text="The item's first turn.")
    end = serializers.IntegerField(
        source="item.end", allow_null=True, help_text="Exclusive. Null at the conversation's end."
    )
    active_seconds = serializers.FloatField(help_text="Without idle time. 0 for a script.")
    turn_seconds = serializers.DictField(child=serializers.FloatField(), help_text="By turn index.")
    submitted_at = serializers.DateTimeField(source="finished_at")

    class Meta:
        model = Assignment
        fields = [
            *("annotator", "conversation", "conversation_name", "start", "end"),
            *("active_seconds", "turn_seconds", "is_surplus", "submitted_at"),
        ]


class BatchValueCountSerializer(serializers.Serializer):
    value = serializers.JSONField()
    name = serializers.CharField()
    count = serializers.IntegerField()
    share = serializers.FloatField(help_text="Of the question's `total`, from 0 to 1.")


class BatchQuestionCountsSerializer(serializers.Serializer):
    key = serializers.CharField()
    title = serializers.CharField()
    type = serializers.CharField()
    total = serializers.IntegerField(
        help_text="Answers given. One to a `multi` may count for several values."
    )
    values = BatchValueCountSerializer(many=True)


class BatchLabelsSerializer(serializers.Serializer):
    labels = serializers.DictField(
        child=serializers.DictField(child=serializers.IntegerField()),
        help_text="By question, then by value, the count.",
    )
    questions = BatchQuestionCountsSerializer(many=True)
