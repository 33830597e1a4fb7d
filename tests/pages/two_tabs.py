"""Two tabs that click on whatever they show, and what must hold after every step.

The machine keeps its own account of what each tab last showed, of every version of the work, and of the rows that
were labelled, read and spent. The app's bookkeeping is only ever compared with that.
"""

import os
import shutil
import tempfile
from collections import Counter

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from seldonian_core.project.history import History
from seldonian_core.project.project import Project
from seldonian_core.project.sources import load_file
from seldonian_core.project.state import Entry
from seldonian_core.project.store import Store
from seldonian_core.project.workflow import open_ledger
from seldonian_core.qsa.settings import CommonSettings
from tests.pages.tab import Tab, as_shown

PAGES = ["Data", "Rules", "Train", "Result", "Use", "Experiments"]
SPENDING = ("Certify", "Run the audit", "Run it as exploratory", "Freeze", "Take ")
JOBS = ["Train a model", "Audit an existing model", "Find a cut-off for my own score", "Learn a policy from a log"]
TYPED = ["0.3", "0.6", "40", "", "ACC >= 0.55", "PR <= 0.9", "gap(PR, g) <= 0.5", "mine", "(("]
# These leave the project, or take minutes.
LEFT_OUT = ("Undo", "Redo", "Got it", "Run the experiment")
COUNTS = Counter()
TAB, CHOICE = st.integers(0, 1), st.integers(0, 9_999)


def _cases(rows, seed):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows)).round(6)
    outcome = np.where(2 * x + z + rng.logistic(size=rows) > 0, "yes", "no")
    guess = np.where(x > 0, "yes", "no")
    return pd.DataFrame({"g": rng.choice(["a", "b"], rows), "x": x, "z": z, "guess": guess, "y": outcome})


_FIRST = _cases(400, 0)
TABLES = [
    _FIRST,
    _FIRST.sort_values("z"),
    pd.concat([_cases(300, 1), _FIRST]),
    _cases(400, 2),
    _cases(300, 3).drop(columns="y"),
    _cases(300, 4).replace({"yes": "approved", "no": "denied"}),
]


class TwoTabs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.outer_home = os.environ.get("SELDONIAN_STUDIO_HOME", "")
        os.environ["SELDONIAN_STUDIO_HOME"] = self.home = tempfile.mkdtemp()
        self.store = Store()
        project = Project.create(self.store)
        load_file(project, _FIRST.to_csv(index=False).encode(), "cases.csv")
        project.choose(target="y", model="linear")
        project.put_rule(Entry("ACC >= 0.6"))
        self.id, self.other = project.id, Project.create(self.store, "Bystander")
        self.tabs = [Tab(self.id).go("Data"), Tab(self.id).go("Rules")]
        self.shown = [self.saved.revision] * 2
        self.before, self.after = [], []  # what Undo and Redo must lead to
        self.found, self.used, self.certified, self.ledgers = [], {}, {}, {}
        self.log, self.begun = [], False

    def teardown(self):
        for tab in self.tabs:
            for job in list(tab.app.session_state["desk"].jobs.values()):
                job.stopping.set()
                job.ended.wait()
        os.environ["SELDONIAN_STUDIO_HOME"] = self.outer_home
        shutil.rmtree(self.home)

    @property
    def saved(self):
        return self.store.load(self.id)

    @property
    def project(self):
        return Project(self.store, self.saved)

    def settle(self, number):
        """As a browser's polls do, it draws the page again until long work has ended."""
        tab = self.tabs[number].draw()
        while busy := [job for job in list(tab.app.session_state["desk"].jobs.values()) if not job.ended.is_set()]:
            busy[0].ended.wait()
            tab.draw()
        if tab._is_working:
            return self.settle(number)
        self.shown[number] = self.saved.revision
        assert tab.address == self.id
        return tab

    def act(self, number, what, do):
        """An action on an old version must change nothing and say so. Any other must be one step for Undo."""
        old, found, stale = self.saved, len(self.store.runs(self.id)), self.shown[number] != self.saved.revision
        steps = self.steps()
        self.log.append((number, what, stale))
        do()
        tab = self.settle(number)
        if stale:
            COUNTS["refused"] += 1
            assert "nothing was done" in tab.text, self.log
            assert (self.steps(), len(self.store.runs(self.id))) == (steps, found), self.log
            assert self.saved.document == old.document, self.log
            while "Got it" in tab.buttons:
                tab.click("Got it")
            self.settle(number)
        elif what not in ("Undo", "Redo") and (self.saved.document != old.document or self.steps() != steps):
            COUNTS["changes"] += 1
            self.before, self.after = [*self.before, old], []
        return not stale

    def steps(self):
        with self.store.transaction(write=False) as connection:
            return connection.execute("SELECT id FROM versions").fetchall()

    def visit(self, number, page):
        """Merely looking at a page changes nothing."""
        old = self.saved.document
        self.log.append((number, page))
        self.tabs[number].go(page)
        tab = self.settle(number)
        assert self.saved.document == old, self.log
        if page == "Use" and any(run.document["model"] for run in self.store.runs(self.id)):
            assert "Download the model" in tab.buttons, self.log
        return tab

    def press(self, number, button):
        return self.act(number, as_shown(button.label), button.click)

    def buttons(self, number, *starts):
        # Other buttons only change what is viewed, and an example opens as another project.
        acting = [one for one in self.tabs[number].app.button if str(one.key).startswith("act-")]
        found = [one for one in acting if not one.disabled and "-example-" not in one.key]
        if starts:
            return [one for one in found if as_shown(one.label).startswith(starts)]
        return [one for one in found if one.label not in LEFT_OUT]

    def groups(self, number, option):
        app = self.tabs[number].app
        return [one for one in (*app.radio, *app.get("button_group")) if option in map(as_shown, one.options)]

    def choose(self, number, option):
        for group in self.groups(number, option)[:1]:
            if group.value != option:
                self.act(number, option, lambda group=group: group.set_value(option))

    @rule(number=TAB, page=st.sampled_from(PAGES))
    def go(self, number, page):
        self.visit(number, page)

    @rule(number=TAB, page=st.sampled_from(PAGES))
    def reload(self, number, page):
        self.store.touch(self.other.id)
        self.tabs[number] = Tab(self.tabs[number].address)
        self.visit(number, page)

    @rule(number=TAB, choice=CHOICE)
    def click(self, number, choice):
        if buttons := self.buttons(number):
            self.press(number, buttons[choice % len(buttons)])

    @rule(number=TAB, choice=CHOICE, value=CHOICE)
    def edit(self, number, choice, value):
        kinds = ("selectbox", "multiselect", "radio", "button_group", "text_input", "checkbox", "toggle")
        widgets = [one for kind in kinds for one in self.tabs[number].app.get(kind) if not one.disabled]
        # The machine knows rows by their values, which another layout of the file would change.
        layout = ("names row", "Rows that are not cases", "merge-")
        if not (widgets := [one for one in widgets if not str(one.key).startswith(layout)]):
            return
        widget = widgets[choice % len(widgets)]
        if widget.type in ("checkbox", "toggle"):
            new = not widget.value
        elif widget.type == "text_input":
            new = TYPED[value % len(TYPED)]
        elif not widget.options:
            return
        else:
            new = widget.options[value % len(widget.options)]
            new = as_shown(new) if widget.type in ("radio", "button_group") else new
            new = sorted({new} ^ set(widget.value)) if widget.type == "multiselect" else new
        if new != widget.value:
            self.act(number, f"{widget.label} = {new}", lambda: widget.set_value(new))

    @rule(number=TAB, table=st.sampled_from(range(len(TABLES))))
    def upload(self, number, table):
        boxes = [one for one in self.tabs[number].app.file_uploader if "Replace" in one.label]
        box = boxes[0] if boxes else self.visit(number, "Data").app.file_uploader[0]
        labelled, old = self.labelled(), self.project.state
        file = (f"table {table}.csv", TABLES[table].to_csv(index=False).encode(), "text/csv")
        if self.act(number, file[0], lambda: box.set_value(file)):
            COUNTS["uploads"] += 1
            new, rows = self.project.state, set(TABLES[table]["x"])
            assert (new.source.name, new.rules, new.roles) == (file[0], old.rules, old.roles), self.log
            if new.choices.outcome == old.choices.outcome and table < 3:
                kept = {cell: bad for cell, bad in labelled.items() if cell[1] in rows}
                COUNTS["labels followed"] += len(kept)
                assert kept.items() <= self.labelled().items(), self.log

    def labelled(self):
        project = self.project
        marks, x = project.labels.marks if project.labels else {}, project.stored_table["x"]
        return {(name, x[place]): bad for name, own in marks.items() for place, bad in own.items()}

    @rule(number=TAB, job=st.sampled_from(JOBS))
    def try_another_job(self, number, job):
        self.visit(number, "Data")
        old = self.project.state.choices
        self.choose(number, job)
        self.choose(number, old.wording.choice)
        assert self.project.state.choices == old, self.log

    @rule(number=TAB)
    def label(self, number):
        self.visit(number, "Rules")
        self.choose(number, "Label outcomes")
        self.choose(number, "By hand, on a random sample")
        for words in ("Draw the sample", "The unticked"):
            for button in self.buttons(number, words)[:1]:
                COUNTS["label clicks"] += self.press(number, button)

    @rule(number=TAB)
    def run(self, number):
        if not self.buttons(number, *SPENDING):
            self.visit(number, "Train")
        for button in self.buttons(number, *SPENDING)[:1]:
            rules, found = [one.text for one in self.project.state.rules if one.on], len(self.found)
            self.press(number, button)
            for run in History.of(self.project).runs[found:]:
                COUNTS["runs"] += 1
                assert button.label.startswith("Take") or [one.text for one in run.result.settings.rules] == rules

    @rule(number=TAB, redo=st.booleans())
    def undo(self, number, redo):
        word, old = "Redo" if redo else "Undo", self.saved
        source, target = (self.after, self.before) if redo else (self.before, self.after)
        if not source:
            return
        if not self.buttons(number, word):
            self.visit(number, "Result")
        if self.press(number, self.buttons(number, word)[0]):
            COUNTS["undone or redone"] += 1
            assert self.saved.document == source.pop().document, self.log
            target.append(old)

    @invariant()
    def the_other_project_is_untouched(self):
        COUNTS["steps"] += self.begun
        self.begun = True
        assert self.store.load(self.other.id).revision == 1 and len(self.store.projects()) == 2, self.log

    @invariant()
    def the_history_only_grows(self):
        found = [run.document for run in self.store.runs(self.id)]
        assert repr(found[: len(self.found)]) == repr(self.found), self.log
        self.found = found

    @invariant()
    def used_rows_stay_used_and_certify_once(self):
        project = self.project
        table, key = project.stored_table, project.state.source.key
        assert set(table["x"]) == set(TABLES[int((project.state.source.name + " 0").split()[1][0])]["x"]), self.log
        ledger = self.ledgers.get(key) or self.ledgers.setdefault(key, open_ledger(self.store, table, CommonSettings()))
        known = ledger.recognise()
        for x, state in zip(table["x"].tolist(), known.states.tolist(), strict=True):
            assert known.question or state >= self.used.get(x, 0), self.log
            self.used[x] = max(self.used.get(x, 0), 0 if known.question else state)
        for attempt in known.attempts:
            if attempt.passed and (rows := ledger.safety_rows(attempt)) is not None:
                assert {self.certified.setdefault(x, attempt.id) for x in table["x"][rows]} <= {attempt.id}, self.log


def explore(number, sessions, steps):
    """Gives the counts of what was done so far."""
    options = settings(
        max_examples=sessions,
        stateful_step_count=steps,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: TwoTabs()), settings=options)
    return COUNTS
