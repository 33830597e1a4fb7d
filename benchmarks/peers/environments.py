"""The contestants, and each peer's own environment under .peers/."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cases import Case, Gridworld
from benchmarks.rival_cases import HeldOutCase, ScoreCase

ROOT = Path(__file__).parents[2]
REQUIREMENTS = {
    "engine": ("seldonian-engine==0.8.11", "numpy<2", "scikit-learn<1.5", "pandas<2.2"),
    "fair": ("fairlearn==0.15.0",),
    "oxon": ("oxonfair==0.3", "lightgbm"),
    "risk": ("mapie==1.6.0", "pandas"),
}


@dataclass(frozen=True)
class Contestant:
    name: str
    worker: str
    variant: str = ""

    def takes(self, case: Case | Gridworld) -> bool:
        rivals = {HeldOutCase: (AUTO, OXONFAIR), ScoreCase: (AUTO, MAPIE)}
        if type(case) in rivals or self in (AUTO, OXONFAIR, MAPIE):
            return self in rivals.get(type(case), ())
        if isinstance(case, Gridworld):
            return self.worker == "engine" or self.variant == "linear"
        return case.classifies or self.worker != "fair"


STUDIO = Contestant("studio", "studio", "linear")
BOOSTED = Contestant("studio-boosted", "studio", "boosted")
ENGINE = Contestant("engine", "engine")
REDUCTION = Contestant("exponentiated-gradient", "fair", "reduction")
THRESHOLDS = Contestant("threshold-optimizer", "fair", "thresholds")
AUTO = Contestant("studio-auto", "studio", "auto")
OXONFAIR = Contestant("oxonfair", "oxon")
MAPIE = Contestant("mapie", "risk")
CONTESTANTS = {one.name: one for one in (STUDIO, BOOSTED, ENGINE, REDUCTION, THRESHOLDS, AUTO, OXONFAIR, MAPIE)}


def interpreter(worker: str, python_310: str | None = None) -> str:
    """The worker's Python, whose environment is made or brought up to date first."""
    if worker not in REQUIREMENTS:
        return sys.executable
    folder, wanted = ROOT / ".peers" / worker, REQUIREMENTS[worker]
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != "\n".join(wanted):
        base = (python_310 or _find_python_310()) if worker == "engine" else sys.executable
        subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        installed.write_text("\n".join(wanted))
    return str(python)


def _find_python_310() -> str:
    # A pyenv shim runs only the selected version, and other interpreters ignore this variable.
    selected = os.environ | {"PYENV_VERSION": "3.10"}
    for command in (["python3.10"], ["pyenv", "exec", "python3.10"]):
        if shutil.which(command[0]):
            asking = [*command, "-c", "import sys; print(sys.executable)"]
            found = subprocess.run(asking, env=selected, capture_output=True, text=True)
            if not found.returncode:
                return found.stdout.strip()
    raise SystemExit("The Seldonian Engine needs Python 3.10. Install it, or give its path with --python-310.")
