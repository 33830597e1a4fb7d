"""The command line destroys nothing, and ends with a message whatever becomes of its output."""

import errno
import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import seldonian_core as sc
from seldonian_core.cli import main

RUN = ["run", "rows.csv", "--target", "आय", "--rule", "MSE <= 2", "--out", "out"]


def rows(seed, count=1500):
    x, noise = np.random.default_rng(seed).normal(size=(2, count))
    return pd.DataFrame({"x": x, "आय": x + noise})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows(0).to_csv("rows.csv", index=False)
    sc.train(rows(1), "आय", "MSE <= 2").model.save("mine")


def written():
    return sorted(path.name for path in Path("out").iterdir())


def command(arguments, stdout, **environment):
    environment = os.environ | {"PYTHONPATH": str(Path(sc.__file__).parents[1])} | environment
    words = [sys.executable, "-m", "seldonian_core.cli", *arguments]
    done = subprocess.run(words, stdout=stdout, stderr=subprocess.PIPE, env=environment, timeout=120)
    assert b"Traceback" not in done.stderr and b"Exception" not in done.stderr
    return done


@pytest.mark.parametrize(
    ("data", "out"), [("w.xlsx", "w.xlsx"), ("rows.csv", "./rows.csv"), ("rows.csv", "mine"), ("rows.csv", "older")]
)
def test_predictions_never_replace_an_input_or_a_model(data, out, capsys):
    rows(0, 9).to_excel("w.xlsx", index=False)
    Path("older").write_bytes(Path("mine").read_bytes())
    before = Path(out).read_bytes()
    assert main(["predict", "mine", data, "--out", out]) == 2
    assert Path(out).read_bytes() == before and "is kept" in capsys.readouterr().err


def test_a_second_model_keeps_the_first_with_its_report():
    assert main(RUN) == 0
    first = Path("out/model.json").read_bytes()
    assert main(RUN) == 0 and written() == ["model.json", "report.html"]
    rows(2).to_csv("rows.csv", index=False)
    assert main(RUN) == 0
    assert Path("out/model.earlier-1.json").read_bytes() == first != Path("out/model.json").read_bytes()
    for which in ("", ".earlier-1"):
        digest = hashlib.sha256(Path(f"out/model{which}.json").read_bytes()).hexdigest()
        assert digest in Path(f"out/report{which}.html").read_text("utf-8")


def test_a_disk_that_fills_leaves_the_earlier_files_whole(monkeypatch, capsys):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert main(RUN) == main(["predict", "mine", "rows.csv", "--out", "out/scored.csv"]) == 0
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    rows(2).to_csv("rows.csv", index=False)
    monkeypatch.setattr(os, "fsync", full)
    assert main(RUN) == main(["predict", "mine", "rows.csv", "--out", "out/scored.csv"]) == 2
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    assert capsys.readouterr().err.count("No space left") == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_printing_to_a_full_disk_fails(unbuffered):
    rows(0, 3).to_csv("few.csv", index=False)
    with Path("/dev/full").open("wb") as full:
        done = command(["predict", "mine", "few.csv"], full, PYTHONUNBUFFERED=unbuffered)
    assert done.returncode == 2 and b"No space left" in done.stderr


def test_a_console_that_is_not_utf8():
    done = command([*RUN, "--rule", "MEAN(आय) <= 9"], subprocess.PIPE, PYTHONIOENCODING="cp437")
    assert done.returncode == 0 and done.stdout.startswith(b"Certified") and sc.load_model("out/model.json")


@pytest.mark.skipif(os.name == "nt", reason="a closed pipe is another error there")
def test_the_model_is_saved_though_nobody_reads_the_output():
    reader, writer = os.pipe()
    os.close(reader)
    done = command(RUN, writer)
    os.close(writer)
    assert done.returncode == 141 and b"cut short" in done.stderr and sc.load_model("out/model.json")


@pytest.mark.parametrize(
    ("during", "saved"),
    [("project.workflow.rehearse", []), ("commands.output._save_model", ["model.json", "report.html"])],
)
def test_ctrl_c_waits_for_the_saving(during, saved, monkeypatch, capsys):
    usual = pytest.importorskip(f"seldonian_core.{during.rpartition('.')[0]}").__dict__[during.rpartition(".")[2]]
    with monkeypatch.context() as patch:
        patch.setattr(f"seldonian_core.{during}", lambda *own: signal.raise_signal(signal.SIGINT) or usual(*own))
        assert main(RUN) == 130
    assert written() == saved and "Stopped" in capsys.readouterr().err
    assert main(RUN) == 0
