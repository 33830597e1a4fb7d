"""Runs trials in a worker, judges them, and keeps each raw result so that none is run twice."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.cases import DELTA, Case, Gridworld
from benchmarks.peers.environments import ROOT, Contestant, interpreter
from benchmarks.peers.workers.serving import save_table

RESULTS = ROOT / "benchmarks" / "results"
Record = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """`seconds` of CPU time and `gigabytes` of address space are the limits on one trial."""

    seconds: int
    gigabytes: int
    python_310: str | None


def results_file(contestant: Contestant) -> Path:
    return RESULTS / f"{contestant.name}.json"


def saved(contestant: Contestant) -> list[Record]:
    path = results_file(contestant)
    return json.loads(path.read_text()) if path.exists() else []


def save(contestant: Contestant, records: list[Record]) -> None:
    RESULTS.mkdir(exist_ok=True)
    draft = results_file(contestant).with_suffix(".part")
    draft.write_text("[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n")
    draft.replace(results_file(contestant))


def broke(record: Record, deployment: str = "shipped") -> bool:
    return bool(record["solved"] and record[deployment]["breaks"])


class Series:
    """One contestant's trials on one case, for one part of the benchmark."""

    def __init__(self, contestant: Contestant, case: Case | Gridworld, part: str, options: Options, folder: Path):
        self.contestant, self.case, self.part, self.options, self.folder = contestant, case, part, options, folder
        self._records = saved(contestant)
        self._worker: subprocess.Popen[str] | None = None

    def trial(self, number: int, rows: int | None = None, room: float = 1.0) -> Record:
        key = {"part": self.part, "case": self.case.name, "rows": rows, "room": room, "trial": number}
        for record in self._records:
            if key.items() <= record.items():
                return record
        worker = self._worker or self._start()
        assert worker.stdin and worker.stdout
        save_table(self.case.sample(rows, number), self.folder / "sample.npz")
        print(json.dumps(self._job() | {"room": room, "trial": number}), file=worker.stdin, flush=True)
        line = worker.stdout.readline()
        record = key | (json.loads(line) if line else self._ended(worker))
        if record["solved"]:
            with np.load(self.folder / "deployed.npz") as deployed:
                record |= {name: self.case.judged(said, number) for name, said in deployed.items()}
        self._records.append(record)
        print(self.contestant.name, json.dumps(record), flush=True)
        return record

    def _job(self) -> Record:
        case = self.case
        job = {"variant": self.contestant.variant, "arguments": case.arguments, "limit": case.limit, "delta": DELTA}
        names = ("discount",) if isinstance(case, Gridworld) else ("target", "inputs", "group", "groups", "measure")
        return job | {name: getattr(case, name) for name in names}

    def _start(self) -> subprocess.Popen[str]:
        if isinstance(self.case, Case):
            save_table(self.case.population, self.folder / "population.npz")
        name, options = self.contestant.worker, self.options
        command = [interpreter(name, options.python_310), "-W", "ignore", "-m", f"benchmarks.peers.workers.{name}"]
        one_thread = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
        self._worker = subprocess.Popen(
            [*command, str(self.folder), str(options.seconds), str(options.gigabytes)],
            cwd=ROOT,
            env=os.environ | one_thread,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        return self._worker

    def _ended(self, worker: subprocess.Popen[str]) -> Record:
        """Only the time limit is held against a contestant. Any other end is a fault in the set-up."""
        self._worker = None
        if worker.wait() != -signal.SIGPROF:
            raise SystemExit(f"The worker for {self.contestant.name} ended with status {worker.returncode}.")
        return {"solved": False, "error": f"Over {self.options.seconds} s"}

    def close(self) -> None:
        save(self.contestant, self._records)
        if self._worker:
            self._worker.kill()
            self._worker.communicate()


@contextmanager
def open_series(contestant: Contestant, case: Case | Gridworld, part: str, options: Options) -> Iterator[Series]:
    with TemporaryDirectory() as folder:
        series = Series(contestant, case, part, options, Path(folder))
        try:
            yield series
        finally:
            series.close()
