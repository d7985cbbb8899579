"""The labelling config without which Label Studio cannot show a task's results."""

import re
from dataclasses import dataclass, field
from xml.etree import ElementTree

from datasets.formats.label_studio_results import ANNOTATOR
from datasets.formats.writer import WriteOptions

CHAT = "chat"
_TAGS = {
    "paragraphlabels": "ParagraphLabels",
    "choices": "Choices",
    "number": "Number",
    "textarea": "TextArea",
}
_OPTION_TAGS = {"paragraphlabels": "Label", "choices": "Choice"}


@dataclass
class Control:
    name: str
    question: str
    # The `type` of its results.
    kind: str
    on_turns: bool
    labels: dict[str, None] = field(default_factory=dict)
    takes_several: bool = False


class Config:
    """Gains a control whenever a result needs one, so that it fits labels that follow no scheme too."""

    def __init__(self, options: WriteOptions) -> None:
        self._controls: dict[tuple[str, str, bool], Control] = {}
        self._names = {CHAT, ANNOTATOR}
        self._questions = [question for scheme in options.schemes for question in scheme["questions"]]

    def control(self, question: str, kind: str, on_turns: bool) -> Control:
        key = (question, kind, on_turns)
        if key not in self._controls:
            name = re.sub(r"[^\w-]", "_", question)
            while name in self._names:
                name += "_"
            self._names.add(name)
            control = self._controls[key] = Control(name, question, kind, on_turns)
            # Choices that nobody took are offered too, so that labelling can go on there.
            for asked in self._questions:
                if asked["key"] == question:
                    control.labels |= dict.fromkeys(choice["key"] for choice in asked.get("choices", ()))
                    control.labels |= dict.fromkeys(("true", "false") if asked["type"] == "boolean" else ())
                    control.takes_several |= asked["type"] == "multi"
        return self._controls[key]

    def as_xml(self) -> str:
        view = ElementTree.Element("View")
        chat = {"value": "$dialogue", "layout": "dialogue", "nameKey": "author", "textKey": "text"}
        ElementTree.SubElement(view, "Header", value="Annotator in Turnmark")
        ElementTree.SubElement(view, "TextArea", name=ANNOTATOR, toName=CHAT, rows="1", maxSubmissions="1")
        ElementTree.SubElement(view, "Paragraphs", {"name": CHAT, **chat})
        for control in self._controls.values():
            ElementTree.SubElement(view, "Header", value=control.name)
            tag = ElementTree.SubElement(view, _TAGS[control.kind], name=control.name, toName=CHAT)
            if control.kind in _OPTION_TAGS:
                tag.set("choice", "multiple" if control.takes_several else "single")
                for label in control.labels:
                    ElementTree.SubElement(tag, _OPTION_TAGS[control.kind], value=label)
            elif control.on_turns:
                tag.set("perRegion", "true")
        ElementTree.indent(view)
        return ElementTree.tostring(view, encoding="unicode") + "\n"
