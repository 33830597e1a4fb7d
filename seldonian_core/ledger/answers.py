"""Lets the user change their answer to whether a table holds earlier rows, until a test rests on it.

A row that is counted as used gets no mark of its own when it is looked at. So while an answer can change, the rows
that were looked at are kept beside it, and they stay read whatever the answer becomes.
"""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from seldonian_core.ledger.records import unpacked_mask
from seldonian_core.ledger.table_hashes import content_of


@dataclass(frozen=True)
class OpenAnswer:
    """Whether a table `includes` the rows of these records. `seen` is in the order of the table's hashes."""

    records: list[str]
    includes: bool
    seen: np.ndarray


@dataclass(frozen=True)
class Answers:
    """The answer about one table, inside one transaction."""

    connection: sqlite3.Connection
    subject: str
    rows: int

    def find(self) -> OpenAnswer | None:
        query = "SELECT records, includes, seen FROM answers WHERE subject = ?"
        found = self.connection.execute(query, (self.subject,)).fetchone()
        return found and OpenAnswer(json.loads(found[0]), bool(found[1]), unpacked_mask(found[2], self.rows))

    def put(self, answer: OpenAnswer) -> None:
        row = (self.subject, json.dumps(answer.records), answer.includes, np.packbits(answer.seen).tobytes())
        self.connection.execute("REPLACE INTO answers VALUES (?, ?, ?, ?)", row)

    def note_use(self, rows: np.ndarray, spent: bool, related: Iterable[str]) -> None:
        """Rows of a related table may have been seen through this one, so its answer is final from now on."""
        final = {content_of(key) for key in related} - {self.subject} | ({self.subject} if spent else set())
        self.connection.executemany("DELETE FROM answers WHERE subject = ?", [(subject,) for subject in final])
        if answer := self.find():
            self.put(OpenAnswer(answer.records, answer.includes, answer.seen | rows))

    def withdraw(self, answer: OpenAnswer) -> int | None:
        """Forgets the answer and the table's records, which took states from it. Gives the seed of their split."""
        execute, subject = self.connection.execute, (self.subject,)
        seed = execute("SELECT seed FROM records WHERE content = ? ORDER BY rowid", subject).fetchone()
        for table in ("views", "states"):
            execute(f"DELETE FROM {table} WHERE record IN (SELECT key FROM records WHERE content = ?)", subject)
        execute("DELETE FROM records WHERE content = ?", subject)
        for record in answer.records:
            execute("DELETE FROM links WHERE subject = ? AND record = ?", (self.subject, record))
        return seed and seed[0]
