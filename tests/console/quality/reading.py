"""Pages as a person reads them, and their forms as a browser sends them."""

from lxml import html

from tests.console import reading


class Page:
    def __init__(self, client, answer):
        self.client, self.status, self.source = client, answer.status_code, answer.text
        self.tree = html.fromstring(answer.text, base_url=str(answer.url))
        self.tree.make_links_absolute()

    def text(self, part="main"):
        return reading.words(self.tree.get_element_by_id(part))

    def follow(self, words):
        link = next(
            anchor for anchor in self.tree.iter("a") if words in (_words(anchor), anchor.get("aria-label"))
        )
        return Page(self.client, self.client.get(link.get("href")))

    def press(self, words, fields=None):
        button = next(
            candidate
            for candidate in self.tree.iter("button")
            if words in (_words(candidate), candidate.get("aria-label"))
        )
        form, sent = next(button.iterancestors("form")), {}
        areas = {area.name for area in form.iter("textarea")}
        for name, value in form.form_values():
            typed = value.removeprefix("\n").replace("\n", "\r\n") if name in areas else value
            sent.setdefault(name, []).append(typed)
        assert set(fields or ()) <= {field.name for field in form.inputs}
        sent |= {button.get("name"): button.get("value")} if button.get("name") else {}
        return Page(self.client, self.client.post(form.action or form.base_url, data=sent | (fields or {})))

    def field(self, name):
        return self.tree.xpath("//*[@name=$name]", name=name)[0].value


def _words(element):
    return " ".join(element.text_content().split())


def visit(console, role, path, **parameters):
    client = console.client(role)
    return Page(client, client.get(path, params=parameters))
