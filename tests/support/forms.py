"""Reads a page's forms and sends them as a browser would, tokens and hidden fields too."""

from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

from django.urls import resolve


class PageForm:
    def __init__(self, client, page, action):
        self.client, self.page, self.address = client, page, urljoin(page, action).split("#")[0]
        match = resolve(urlsplit(self.address).path)
        self.route, self.view = match.view_name, match.func
        self.values, self.kinds, self.options, self.button = {}, {}, {}, None
        self.required = set()

    def send(self, **changes):
        """None unticks a box."""
        values = self.values | (self.button or {}) | changes
        sent = {name: value for name, value in values.items() if value is not None}
        headers = {"Accept": "text/html", "Referer": f"http://testserver{self.page}"}
        return self.client.post(self.address, sent, headers=headers)


class _Reader(HTMLParser):
    def __init__(self, client, page):
        super().__init__()
        self.client, self.page, self.forms = client, page, []
        self.form = self.select = self.textarea = None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        form, name = self.form, given.get("name")
        if tag == "form" and given.get("method") == "post":
            self.form = PageForm(self.client, self.page, given.get("action", ""))
            self.forms.append(self.form)
        elif form is None or "disabled" in given:
            return
        elif tag == "button" and form.button is None and given.get("type") != "button":
            form.button = {name: given.get("value", "")} if name else {}
        elif tag == "option" and self.select:
            form.options.setdefault(self.select, []).append(given["value"])
            if "selected" in given or not form.values[self.select]:
                form.values[self.select] = [given["value"]]
        elif name and tag in ("input", "select", "textarea") and given.get("type") != "file":
            kind = form.kinds[name] = given.get("type", "text" if tag == "input" else tag)
            values = form.values.setdefault(name, [])
            if "required" in given:
                form.required.add(name)
            if tag != "input":
                setattr(self, tag, name)
            elif kind not in ("checkbox", "radio"):
                values.append(given.get("value", ""))
            else:
                form.options.setdefault(name, []).append(given.get("value", "on"))
                values += [given.get("value", "on")] * ("checked" in given)

    def handle_data(self, data):
        if self.textarea:
            self.form.values[self.textarea] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("form", "select", "textarea"):
            setattr(self, tag, None)


def forms_in(client, response):
    request = response.wsgi_request
    reader = _Reader(client, request.get_full_path())
    reader.feed(response.text)
    return reader.forms


def open_form(client, page, route):
    """The first form of the page that posts to the route."""
    return next(form for form in forms_in(client, client.get(page)) if form.route == route)


def as_shown(response):
    values = {field.name: field.value() for field in response.context["form"]}
    return {name: value for name, value in values.items() if value is not None and value is not False}
