import pytest

import dev


@pytest.fixture
def commands(monkeypatch, tmp_path):
    """Records each command in place of running it. Playwright's download fails."""
    seen = []

    def succeeds(*command):
        seen.append(" ".join(map(str, command)))
        return "playwright" not in command

    monkeypatch.setattr(dev, "succeeds", succeeds)
    monkeypatch.setattr(dev, "VENV", tmp_path)
    monkeypatch.setenv("DEBIAN_FRONTEND", "")
    return seen


def machine(monkeypatch, programs, user):
    monkeypatch.setattr(dev.shutil, "which", lambda name: name in programs)
    monkeypatch.setattr(dev.os, "geteuid", lambda: user, raising=False)


def test_packages_are_installed_only_when_the_list_changes(commands):
    for wanted in ("a", "a", "b"):
        dev.install("app", wanted, wanted)
    assert [command[-1] for command in commands] == ["a", "b"]


def test_a_browser_on_the_path_is_enough(commands, monkeypatch):
    machine(monkeypatch, {"chromium"}, 0)
    dev.get_browser()
    assert not commands


def test_root_falls_back_to_apt(commands, monkeypatch):
    machine(monkeypatch, {"apt-get"}, 0)
    dev.get_browser()
    assert "playwright install chromium" in commands[0]
    assert commands[-1] == "apt-get install --yes --no-install-recommends chromium"


def test_other_users_are_told_what_to_install(commands, monkeypatch):
    machine(monkeypatch, {"apt-get"}, 1000)
    with pytest.raises(SystemExit, match="need Chromium"):
        dev.get_browser()
    assert len(commands) == 1
