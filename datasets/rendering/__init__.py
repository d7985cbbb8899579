"""Turns and personas as HTML. Built without templates, because every submit waits for it."""

from datasets.rendering.personas import persona_sheet
from datasets.rendering.text import render_text
from datasets.rendering.turns import reply_name, role_name, turn_body

__all__ = ["persona_sheet", "render_text", "reply_name", "role_name", "turn_body"]
