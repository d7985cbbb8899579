"""Schemes for the editor's tests, and a tab that talks to the server as the script does."""

import json
from itertools import count

from annotation.models.schemes import WorkingCopy
from annotation.schemes.engine import Scheme

TONE = """\
key: tone
title: Tone
questions:
  - key: rude
    type: boolean
    title: Rude
  - key: how
    type: choice
    title: How
    when: {question: rude, is: [yes]}
    choices:
      - key: curt
        name: Curt
      - key: mocking
        name: Mocking
"""


def question(key, type, **fields):
    return {"key": key, "type": type, "title": key.capitalize(), **fields}


def choices(*keys):
    return [{"key": key, "name": key.upper()} for key in keys]


def small(title="Mine", key="mine", **fields):
    return Scheme.model_validate(
        {"key": key, "title": title, "questions": [question("ok", "boolean")]} | fields
    )


# Every type, and every field with a value other than its default.
EVERYTHING = {
    "key": "everything",
    "title": "Everything",
    "summary": "Two\nlines.",
    "citation": "Nobody.",
    "compares_replies": True,
    "options": {"extra": {"title": "Extras", "help": "More questions."}},
    "questions": [
        question(
            "pick",
            "choice",
            prompt="Which?",
            help="Think.",
            example="This.",
            near_miss="That.",
            choices=[
                {
                    "key": "no",
                    "name": "010",
                    "definition": "D",
                    "example": "E",
                    "near_miss": "N",
                    "shortcut": "1",
                },
                *choices("2", "constructor"),
            ],
        ),
        question(
            "many", "multi", choices=choices("a", "b"), when={"question": "pick", "is_not": ["no", "2"]}
        ),
        question("fine", "boolean", required=False, option="extra"),
        question("level", "scale", min=-2, max=2, points={-2: "Awful", 2: "Superb"}),
        question("why", "text", when={"question": "level", "is": [-2, 0]}),
        question(
            "faults", "scores", questions=[question("slow", "scale", min=0, max=3, points={3: "Glacial"})]
        ),
        question("where", "spans", when={"question": "fine", "is": [False]}),
        question("line", "persona_line"),
        question("best", "alternative"),
        question("side", "derived", source="pick", mapping={"no": "against"}, otherwise="for"),
        question("moves", "group", questions=[question("next", "turn", points_to="user", later_only=True)]),
        question("day", "date", about="conversation", needs="implicit_persona"),
        question("age", "number", about="person", min=18, max=120),
    ],
}

_tabs = count()


class Tab:
    def __init__(self, client, address):
        self.client, self.address = client, address
        self.state = client.get(address).context["start"]["state"]
        self.name, self.sequence = f"tab{next(_tabs)}", 0

    @classmethod
    def open(cls, client, project, path, **fields):
        return cls(client, client.post(f"/projects/{project.pk}/{path}/", fields).url)

    @property
    def copy(self):
        return WorkingCopy.objects.get(pk=self.address.split("/")[-2])

    def send(self, *, yaml=None, to=None, **changes):
        self.sequence += 1
        body = {"data": self.state["data"] | changes, "yaml": yaml, "seen": self.state["revision"]}
        body |= {"tab": self.name, "sequence": self.sequence}
        response = self.client.post(to or f"{self.address}autosave/", json.dumps(body), "application/json")
        if response.status_code == 200 and not to:
            self.state = response.json()
        return response

    def save(self, **fields):
        return self.client.post(
            f"{self.address}save/", {"seen": self.state["revision"], **fields}, follow=True
        )
