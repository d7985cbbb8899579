"""Conversations as the masker takes them."""

from datasets.masking import mask_conversation


def turn(text, **more):
    return {"role": "user", "text": text, "speaker": None, "alternatives": [], "meta": {}} | more


def conversation(*turns, **more):
    turns = [turn(item) if isinstance(item, str) else item for item in turns]
    return {"id": "c1", "meta": {}, "personas": [], "turns": turns, "annotations": []} | more


def masked(*turns, **more):
    return mask_conversation(conversation(*turns, **more), mode="patterns")
