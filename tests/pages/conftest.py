"""Drives the app's pages with Streamlit's `AppTest`, which needs no server and no browser."""

import re
import time

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from seldonian_core.project.project import Project
from seldonian_core.project.sources import load_example, load_file
from seldonian_core.project.state import Entry
from seldonian_core.project.store import Store
from seldonian_core.ui.shell import Step

TEXTS = {"title", "subheader", "markdown", "caption", "info", "warning", "error", "success"}
PATIENCE = 120


def as_shown(markdown):
    return re.sub(r"\\(.)|:red\[\]|\*\*", lambda found: found[1] or "", markdown)


class Tab:
    """One tab. Widgets are found by the words on screen, and each action draws the page again."""

    def __init__(self):
        script = "from seldonian_core.ui.shell import run_app; run_app()"
        self.app = AppTest.from_string(script, default_timeout=PATIENCE)

    def draw(self):
        self.app.run()
        assert not self.app.exception
        return self

    def go(self, page):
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
        kinds = ["selectbox", "multiselect", "radio", "button_group", "text_input"]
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


@pytest.fixture
def tab():
    """A tab on an app with no saved work."""
    return Tab()


@pytest.fixture
def example(tab):
    """Opens one of the bundled examples."""

    def load(name):
        load_example(Project.create(Store()), name)
        return tab

    return load


@pytest.fixture
def loaded(tab):
    """Opens a table, with these rules, on the Data page."""

    def load(table, *rules):
        project = Project.create(Store())
        load_file(project, table.to_csv(index=False).encode(), "cases.csv")
        for rule in rules:
            project.put_rule(Entry(rule))
        return tab.go("Data")

    return load


@pytest.fixture
def training(loaded, people):
    """Predicting "y", which a good model gets right about four times in five."""
    return lambda *rules: loaded(people(2_000)[["g", "x", "z", "y"]], *rules).set("What should the model predict?", "y")


@pytest.fixture
def audit(loaded):
    """Auditing a model that selects exactly 30% of women and 60% of men."""
    rng = np.random.default_rng(0)
    hired = np.repeat(["yes", "no", "yes", "no"], [300, 700, 600, 400])
    table = pd.DataFrame({"sex": np.repeat(["female", "male"], 1_000), "hired": hired, "test": rng.random(2_000)})

    def start(*rules):
        tab = loaded(table.sample(frac=1, random_state=0), *rules).pick("Audit an existing model")
        tab.set("Which column holds the model's answers or scores?", "hired")
        return tab.set("Was the audited model built or tuned on these rows?", "No")

    return start


@pytest.fixture
def log():
    """Single steps taken at random, in which an offer pays more than waiting."""
    rng = np.random.default_rng(0)
    action = rng.choice(["offer", "wait"], 1_500)
    reward = (0.5 * (action == "offer") + 0.5 * rng.random(1_500)).round(4)
    return pd.DataFrame({"state": rng.choice(["new", "old"], 1_500), "action": action, "reward": reward, "odds": 0.5})


@pytest.fixture
def policy(loaded, log):
    def start(*rules):
        tab = loaded(log, *rules).pick("Learn a policy from a log")
        return tab.set("Chance that the logged policy gave that action", "odds")

    return start


@pytest.fixture
def certified():
    """Runs the safety test on a project that is expected to pass."""
    return lambda tab: tab.go("Train").sees("chance of passing").click("Certify").sees("With 95% confidence")
