"""Tags for the markup that many pages share. They need no `load`, and their HTML is in templates/components/.

{% page_head _("Batches") %}
  {% translate "A sentence under the title." %}
  {% slot "actions" %}<a class="button" href="…">…</a>{% endslot %}
{% endpage_head %}

{% table label=_("Workers") css="folding" %}
  <thead><tr>{% column _("Worker") %}{% column _("Turns") css="number" %}{% actions_column %}</tr></thead>
  <tbody>…</tbody>
{% endtable %}

{% empty_state _("No batches yet") %}<p>…</p>{% endempty_state %}
"""

from typing import Literal, cast

from django import template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

register = template.Library()


def _slots(context: template.Context) -> dict[str, SafeString]:
    state = cast(dict[str, dict[str, SafeString]], context.render_context.dicts[-1])
    return state.setdefault("slots", {})


@register.simple_block_tag(takes_context=True)
def slot(context: template.Context, content: SafeString, name: Literal["title", "heading", "actions"]) -> str:
    """Hands markup to the `page_head` around it."""
    _slots(context)[name] = content
    return ""


@register.simple_block_tag(takes_context=True)
def page_head(context: template.Context, content: SafeString, title: object = "") -> str:
    """The content stands under the title.

    A title that needs tags of its own goes in the slot "title". The slot "heading" replaces both.
    """
    slots = _slots(context).copy()
    _slots(context).clear()
    return render_to_string("components/page_head.html", {"title": title, "lede": content, **slots})


@register.simple_block_tag
def table(
    content: SafeString, label: str = "", labelled_by: str = "", css: str = "", table_css: str = ""
) -> str:
    """Scrolls sideways when it is too wide. With a label, or a heading's id, a keyboard can scroll it too."""
    names = {"label": label, "labelled_by": labelled_by, "css": css, "table_css": table_css}
    return render_to_string("components/table.html", {"content": content, **names})


@register.inclusion_tag("components/column.html")
def column(title: object, css: str = "") -> dict[str, object]:
    return {"title": title, "css": css}


@register.inclusion_tag("components/actions_column.html")
def actions_column() -> dict[str, object]:
    """Heads a column of buttons, for screen readers only."""
    return {}


@register.simple_block_tag
def empty_state(content: SafeString, title: str = "") -> str:
    return render_to_string("components/empty_state.html", {"title": title, "content": content})
