"""Only the address that the app prints reaches it."""

import http.client
import os
import signal
import stat
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlparse

import pytest

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "seldonian_core.cli"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")
SOCKET = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
SOCKET["Sec-WebSocket-Key"] = "c2l4dGVlbiBsZXR0ZXJzIQ=="


def ask(server, path, headers=None, method="GET"):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)) as connection:
        connection.request(method, path, headers=headers or {})
        answer = connection.getresponse()
        return answer.status, b"" if answer.status == 101 else answer.read()


def key_of(server):
    return urlparse(server.url).path


def test_without_the_key_no_route_answers(user, server):
    user.click("The first Seldonian tutorial").go("Projects").click("Export")
    with user.page.expect_download() as download:
        user.page.get_by_role("button", name="Download the project").click()
    key = key_of(server)
    media = urlparse(download.value.url).path.removeprefix(key)
    assert ask(server, key + media)[1].startswith(b"PK") and ask(server, f"{key}/_stcore/stream", SOCKET)[0] == 101
    assert [ask(server, path)[0] for path in ("/_stcore/health", f"{key}/", f"{key}/rules")] == [200] * 3
    for wrong in ("", key[:-1], f"{key}0", "/_stcore/health/.."):
        for path in ("/", "/rules", media, "/_stcore/metrics", "/_stcore/host-config", "/%C3%A9"):
            status, page = ask(server, wrong + path)
            assert status == 403 and b"printed in the terminal" in page and key[1:].encode() not in page
        assert b"printed in the terminal" in ask(server, f"{wrong}/_stcore/upload_file/a/b", method="PUT")[1]
        assert ask(server, f"{wrong}/_stcore/stream", SOCKET)[0] == 403
    # A cookie would also go to other accounts' ports.
    assert key[1:] not in str(user.page.context.cookies())


def test_other_host_names_are_refused_until_allowed(server, own_server, monkeypatch):
    def statuses(app, host):
        named = {"Host": host, "Origin": f"https://{host}"}
        return ask(app, f"{key_of(app)}/", named)[0], ask(app, f"{key_of(app)}/_stcore/stream", SOCKET | named)[0]

    assert statuses(server, "localhost:9000") == (200, 101)  # the near end of a forwarded port
    assert set(statuses(server, "studio.invalid")) <= {400, 403}
    monkeypatch.setenv("STREAMLIT_SERVER_ALLOWED_HOSTS", "studio.invalid 127.0.0.1")
    with own_server.running([*COMMAND, "--no-browser", "--port", own_server.port], ROOT):
        assert statuses(own_server, "studio.invalid") == (200, 101)
        assert set(statuses(own_server, "other.invalid")) <= {400, 403}


def test_an_open_tab_outlasts_a_restart_and_a_reload(own_server, open_tab):
    with own_server.running():
        user, first = open_tab(own_server).click("Student grades"), own_server.url
    user.page.wait_for_selector("[data-test-connection-state=PINGING_SERVER]")
    with own_server.running():
        user.page.wait_for_selector("[data-test-connection-state=CONNECTED]", timeout=90_000)
        user.settle().go("Projects").page.reload()
        assert user.sees("open here").page.url == f"{first}/projects?project={user.project.id}"


def test_two_apps_on_one_home_have_their_own_keys(server, own_server):
    own_server.home = server.home
    with own_server.running():
        assert ask(own_server, f"{key_of(server)}/")[0] == 403
        assert ask(own_server, f"{key_of(own_server)}/")[0] == ask(server, f"{key_of(server)}/")[0] == 200


@posix
def test_a_key_that_others_could_read_is_replaced(own_server):
    own_server.home.chmod(0o755)
    with own_server.running():
        first = key_of(own_server)
    (own_server.home / "access.key").chmod(0o644)
    with own_server.running():
        assert ask(own_server, f"{first}/")[0] == 403
    assert stat.S_IMODE((own_server.home / "access.key").stat().st_mode) == 0o600


@posix
def test_the_browser_is_opened_with_no_key_in_its_arguments(own_server, window, tmp_path, monkeypatch):
    noted = tmp_path / "arguments"
    for name in ("xdg-open", "open"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho "$@" > "{noted}.part"; mv "{noted}.part" "{noted}"\n')
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    own_server.home = tmp_path / "new" / "home"
    with own_server.running([*COMMAND, "--port", own_server.port], ROOT):
        own_server.wait_until(noted.exists, "No browser was opened.")
        assert key_of(own_server)[1:] not in noted.read_text()
        assert not [path for path in (own_server.home, *own_server.home.iterdir()) if path.stat().st_mode & 0o077]
        with window.new_page() as page:
            page.goto(noted.read_text().strip())
            page.get_by_text("Student grades").wait_for()
        own_server.process.send_signal(signal.SIGINT)
        assert own_server.process.wait(30) == 0 and "Traceback" not in own_server.log.read_text()
