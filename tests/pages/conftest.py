import numpy as np
import pandas as pd
import pytest

from seldonian_core.project.project import Project
from seldonian_core.project.sources import load_example, load_file
from seldonian_core.project.state import Entry
from seldonian_core.project.store import Store
from tests.pages.tab import Tab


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
