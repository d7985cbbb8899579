from hypothesis import given, settings
from hypothesis import strategies as st

from datasets.masking import TOKENS, find_masks, mask_conversation
from tests.factories.masking import conversation

PIECES = [
    *TOKENS[:4],
    *("wren@example.com", "https://example.com/a", "claude.ai/share/x", "203.0.113.9"),
    *("+1 415 555 0134", "4111 1111 1111 1111", "GB82WEST12345698765432"),
    *("passport", "call ", "card", " at ", " dot ", "com", "www.", "2024-03-15", "1234567"),
    *("555", "0134", "０９０", "電話", "😀", "[MASKED: ", "é"),
    *" \n.,-@/:()[]+=$?",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join)
records = st.builds(
    lambda turns, key, value: conversation(*turns, id=key, meta={key: value, value: key}),
    st.lists(texts, min_size=1, max_size=3),
    texts,
    texts,
)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@seeded
@given(records)
def test_masking_twice_changes_nothing(record):
    once = mask_conversation(record, mode="patterns")
    assert mask_conversation(once, mode="patterns") == once


@seeded
@given(records)
def test_applying_found_masks_equals_masking(record):
    marked = find_masks(record, mode="patterns")
    assert mask_conversation(marked, mode="patterns") == mask_conversation(record, mode="patterns")


@seeded
@given(records)
def test_offsets_point_at_tokens_and_the_rest_is_unchanged(record):
    def outside(turn):
        edges = [0, *(mask[edge] for mask in turn["masks"] for edge in ("start", "end")), len(turn["text"])]
        assert edges == sorted(edges)
        return [turn["text"][start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]

    marked, result = find_masks(record, mode="patterns"), mask_conversation(record, mode="patterns")
    for before, after in zip(marked["turns"], result["turns"], strict=True):
        assert all(after["text"][mask["start"] : mask["end"]] == mask["token"] for mask in after["masks"])
        assert outside(before) == outside(after)
