"""Rows made directly, for tests that are not about how they came to be."""

from datasets.models import Conversation, Dataset, Turn


def make_dataset(project, conversations=3, turns=2, name="Chats", meta=lambda number: {}):
    """`turns` is a count of alternating user and assistant turns, or a list of Turn fields."""
    dataset = Dataset.objects.create(project=project, name=name, masking="patterns")
    for number in range(conversations):
        fields = turns
        if isinstance(turns, int):
            fields = [
                {"role": ("user", "assistant")[index % 2], "text": f"Turn {index} of chat {number}."}
                for index in range(turns)
            ]
        conversation = Conversation.objects.create(
            dataset=dataset,
            name=f"c{number}",
            fingerprint=f"f{number}",
            is_ready=True,
            turn_count=len(fields),
            meta=meta(number),
        )
        Turn.objects.bulk_create(
            Turn(conversation=conversation, index=index, **turn) for index, turn in enumerate(fields)
        )
    return dataset
