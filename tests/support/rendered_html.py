"""Reads rendered text back as the browser's script does."""

from html.parser import HTMLParser

VOID = ("br", "hr")


class Reading(HTMLParser):
    """`source` is what the HTML stands for, `shown` what it displays, and `runs` each text node's offset."""

    def __init__(self, html):
        super().__init__()
        self.source, self.shown, self.runs, self.tags, self.open = "", "", [], [], []
        assert "\r" not in html
        self.feed(html)
        self.close()
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        self.source += attributes.get("data-src", "")
        if tag not in VOID:
            self.open.append((tag, "data-src" in attributes))

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        self.shown += data
        if not any(stands_in for _, stands_in in self.open):
            self.runs.append((len(self.source), data))
            self.source += data


def turn(text, role="assistant", alternatives=(), **fields):
    others = [{"text": other, "meta": {"model": "other-model"}} for other in alternatives]
    return {"role": role, "text": text, "speaker": None, "alternatives": others, "meta": {}} | fields


def masks_in(text, token="[MASKED: USER CONTENT]", **fields):
    starts = [start for start in range(len(text)) if text.startswith(token, start)]
    return [
        {"start": start, "end": start + len(token), "token": token, "entity": number, **fields}
        for number, start in enumerate(starts, 1)
    ]
