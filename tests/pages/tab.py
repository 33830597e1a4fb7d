"""Drives the app's pages with Streamlit's `AppTest`, which needs no server and no browser."""

import re
import time

from streamlit.testing.v1 import AppTest

from seldonian_core.project.project import Project
from seldonian_core.project.store import Store
from seldonian_core.ui.shell import Step

TEXTS = {"title", "subheader", "markdown", "caption", "info", "warning", "error", "success"}
PATIENCE = 120


def as_shown(markdown):
    return re.sub(r"\\(.)|:red\[\]|\*\*", lambda found: found[1] or "", markdown)


class Tab:
    """One tab. Widgets are found by the words on screen, and each action draws the page again."""

    def __init__(self, project=None):
        script = "from seldonian_core.ui.shell import run_app; run_app()"
        self.app = AppTest.from_string(script, default_timeout=PATIENCE)
        self.page = "Data"
        if project:
            self.app.query_params["project"] = project

    @property
    def address(self):
        return self.app.query_params["project"]

    @property
    def project(self):
        """As it is saved."""
        return Project(Store(), Store().load(self.address))

    def again(self, page=None):
        """A new tab at this address, as after a reload."""
        return Tab(self.address).go(page or self.page)

    def draw(self):
        self.app.run()
        assert not self.app.exception
        return self

    def go(self, page):
        self.page = page
        self.app.switch_page(str(Step[page.upper()].script))
        return self.draw()

    def widget(self, label, *kinds, nth=0):
        found = [one for kind in kinds for one in self.app.get(kind) if as_shown(one.label) == label]
        assert found, f'There is no "{label}" in:\n{self.text}'
        return found[nth]

    def click(self, label, nth=0):
        button = self.widget(label, "button", nth=nth)
        assert not button.disabled
        button.click()
        return self.draw()

    def set(self, label, value):
        kinds = ["selectbox", "multiselect", "radio", "button_group", "text_input", "number_input"]
        widget = self.widget(label, *kinds, "checkbox", "toggle")
        widget.set_value(str(value) if widget.type == "text_input" else value)
        return self.draw()

    def pick(self, words):
        """The option of a radio or a row of buttons that shows these words."""
        groups = [*self.app.radio, *self.app.get("button_group")]
        found = [group for group in groups if words in map(as_shown, group.options)]
        assert found, f'"{words}" is not among {[group.options for group in groups]}'
        found[0].set_value(words)
        return self.draw()

    def upload(self, label, name, content):
        self.widget(label, "file_uploader").set_value((name, content, "application/octet-stream"))
        return self.draw()

    def sees(self, words):
        """While work is shown to be under way, the page is drawn again, as a browser would have it."""
        deadline = time.monotonic() + PATIENCE
        while words not in self.text:
            assert self._is_working and time.monotonic() < deadline, f'There is no "{words}" in:\n{self.text}'
            time.sleep(0.1)
            self.draw()
        return self

    @property
    def _is_working(self):
        counting = len(self.app.get("progress")) > 0 and "Cancel" in self.buttons
        return counting or any("progressbar" in one.proto.body for one in self.app.get("html"))

    @property
    def buttons(self):
        return [as_shown(one.label) for one in (*self.app.button, *self.app.download_button)]

    @property
    def text(self):
        lines = [as_shown(one.value) for one in self.app.main if one.type in TEXTS]
        markup = [one.proto.body for one in self.app.get("html")]
        tables = [re.sub(r"(<[^>]*>)+", " ", body) for body in markup if "<table" in body]
        return "\n".join([*lines, *tables, *self.buttons])
