"""A server and a browser for tests that use the app as a person does."""

import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlparse

import pytest
from playwright.sync_api import expect, sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from seldonian_core.project.project import Project
from seldonian_core.project.store import Store

ROOT = Path(__file__).parents[2]
expect.set_options(timeout=90_000)
# The browser calls back when it has drawn a frame and has nothing left to do.
IS_DRAWN = """async () => {
    await new Promise(done => requestAnimationFrame(() => requestIdleCallback(done)));
    return document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'
        && !document.querySelector('[data-stale=true], [data-testid=stSkeleton], .working')
        && !document.getAnimations().some(one => one.playState === 'running' && one.effect.getTiming().iterations < 2);
}"""


def wait_until(condition, failure, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(0.01)


class Server:
    """`streamlit run app.py`, started from another directory so that only the app's own settings apply.

    `origin` is what anyone on the computer can guess, and `url` the address that the app printed.
    """

    wait_until = staticmethod(wait_until)

    def __init__(self, home):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.home, self.origin, self.log = home, f"http://127.0.0.1:{self.port}", home / "server.log"

    @contextmanager
    def running(self, command=None, folder=None):
        usual = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", f"--server.port={self.port}"]
        command = [str(word) for word in command or [*usual, "--server.headless=true"]]
        environment = os.environ | {"SELDONIAN_STUDIO_HOME": str(self.home), "STREAMLIT_LOGGER_ENABLE_RICH": "false"}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, cwd=folder or self.home, env=environment, stdout=log, stderr=log)
        try:
            self.wait_until(self._answers, "The app did not start.")
            self.url = re.findall(r"URL: (\S+)/", self.log.read_text())[-1]
            yield self
        finally:
            self.process.kill()
            self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.origin}/_stcore/health").close()
        except OSError:
            return False
        return True

    def forget(self):
        """Empties the saved projects and the record of spent rows."""
        with closing(sqlite3.connect(Store(self.home).path, timeout=60)) as connection, connection:
            for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                connection.execute(f"DELETE FROM {table}")


class Runs:
    """Follows the messages between a tab and the server, to know whether a run of the page's script is owed."""

    def __init__(self):
        self.asked, self.changes, self.waiting, self.running = 0, 0, None, False

    def follow(self, socket):
        self.waiting, self.running = None, False
        socket.on("framesent", lambda frame: self._sent(BackMsg.FromString(frame)))
        socket.on("framereceived", lambda frame: self._received(ForwardMsg.FromString(frame)))

    def _sent(self, message):
        # The server may ignore a poll for progress, so none is waited for.
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            self.asked, self.changes, self.waiting = self.asked + 1, self.changes + 1, message.rerun_script

    def _received(self, message):
        self.changes += 1
        if message.HasField("new_session"):
            self.running, fragments = True, message.metadata.run.fragment_ids
            if self.waiting is not None and (not fragments or self.waiting.fragment_id in fragments):
                self.waiting = None
        elif message.HasField("script_finished"):
            self.running = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN

    @property
    def are_over(self):
        return self.waiting is None and not self.running


class User:
    """One tab. Each action waits for the page to settle, and `clicks` counts what a mouse would need."""

    def __init__(self, context, server):
        self.page, self.server, self.clicks, self.hosts = context.new_page(), server, 0, set()
        self.runs = Runs()
        self.page.on("websocket", self.runs.follow)
        self.page.on("request", lambda request: self.hosts.add(urlparse(request.url).hostname))

    def visit(self, path=""):
        self.page.goto(f"{self.server.url}/{path}")
        expect(self.page.locator("h1")).to_be_visible()
        return self.settle()

    def settle(self):
        """Waits until the server has ended every run that was asked for, and the browser has drawn the last."""
        wait_until(self._is_settled, "The page never settled.")
        assert not self.page.get_by_test_id("stException").count(), self.server.log.read_text()[-3000:]
        return self

    def _is_settled(self):
        before = self.runs.changes
        return self.page.evaluate(IS_DRAWN) and self.runs.are_over and self.runs.changes == before

    @contextmanager
    def causing_a_run(self):
        """For a widget that tells the server of a change only after a pause of its own."""
        before = self.runs.asked
        yield
        wait_until(lambda: self._is_settled() and self.runs.asked > before, "The server was told of no change.")
        self.settle()

    def press(self, locator):
        locator.click()
        self.clicks += 1
        return self.settle()

    def within(self, key=None):
        """The page, or the container or widget with this key."""
        return self.page.locator(f".st-key-{key}") if key else self.page.get_by_test_id("stMain")

    def click(self, words, within=None, nth=0):
        """A button, option, checkbox, tab or expander that shows exactly these words."""
        found = self.within(within).locator("button, label, summary, a, [role=tab]").filter(visible=True)
        return self.press(found.filter(has=self.page.get_by_text(words, exact=True)).nth(nth))

    def go(self, title):
        return self.press(self.page.get_by_test_id("stTopNavLink").filter(has_text=title).filter(visible=True).first)

    def _widget(self, kinds, label, within, nth):
        widgets = self.within(within).locator(", ".join(f"[data-testid={kind}]" for kind in kinds))
        named = self.page.get_by_test_id("stWidgetLabel").get_by_text(label, exact=True)
        return widgets.filter(has=named).filter(visible=True).nth(nth)

    def choose(self, label, *options, within=None, nth=0):
        """Picks from a list, scrolling as a wheel would. Opening it is a click, and so is each option."""
        widget = self._widget(["stSelectbox", "stMultiSelect"], label, within, nth)
        for option in options:
            if not self.page.get_by_role("listbox").count():
                # Scrolling the page closes an open list, so it is done first.
                widget.evaluate("widget => widget.scrollIntoView({block: 'center'})")
                self.settle().press(widget.locator("input"))
            wanted = self.page.get_by_role("option").filter(has=self.page.get_by_text(option, exact=True))
            for turn in range(40):
                if wanted.count():
                    break
                self.page.get_by_role("listbox").hover()
                self.page.mouse.wheel(0, 200 if turn else -10_000)
                self.settle()
            self.press(wanted.first)
        if self.page.get_by_role("listbox").count():
            self.page.keyboard.press("Escape")
        return self.settle()

    def type(self, label, text, within=None, nth=0):
        box = self._widget(["stTextInput", "stNumberInput"], label, within, nth).locator("input")
        box.fill(str(text))
        box.press("Enter")
        self.clicks += 1
        return self.settle()

    def upload(self, path, within=None):
        """Counts as two clicks: the button, and the file."""
        with self.causing_a_run(), self.page.expect_response(lambda response: "upload_file" in response.url):
            self.within(within).locator("input[type=file]").first.set_input_files(path)
        self.clicks += 2
        return self

    def sees(self, words, within=None):
        expect(self.within(within).get_by_text(words).filter(visible=True).first).to_be_visible()
        return self

    @property
    def text(self):
        return self.within().inner_text()

    @property
    def project(self):
        """The project as it is saved on disk."""
        store = Store(self.server.home)
        return Project(store, store.projects()[0])


def launch(playwright):
    """The machine's own Chromium, or else Playwright's."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    return playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("app")).running() as running:
        yield running


@pytest.fixture
def own_server(tmp_path):
    """A server that the test starts and stops itself: `with own_server.running():`."""
    return Server(tmp_path)


@pytest.fixture(scope="session")
def window(browser):
    """Shared by all tests for its cache. The app keeps nothing in the browser."""
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    context.set_default_timeout(60_000)
    return context


@pytest.fixture
def open_tab(window):
    """Opens a tab on a server. Every test fails if one of its tabs asks another host for anything."""
    users = []

    def open_tab(server, path="", dark=False):
        users.append(User(window, server))
        users[-1].page.emulate_media(color_scheme="dark" if dark else "light")
        return users[-1].visit(path)

    yield open_tab
    for user in users:
        user.page.close()
    assert all(user.hosts <= {"127.0.0.1", None} for user in users)


@pytest.fixture
def user(server, open_tab):
    """Someone on the first screen of an app with no saved work."""
    server.forget()
    return open_tab(server)
