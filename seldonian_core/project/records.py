"""How the record of spent rows lies in the database."""

import json
import sqlite3
from dataclasses import dataclass

import numpy as np

from seldonian_core.project.footprint import Column, Keys, Outline, View
from seldonian_core.project.row_states import LEVEL, OWN

KEY_TYPE, ROW_TYPE = np.dtype("<u8"), np.dtype("<u4")


@dataclass(frozen=True)
class Usage:
    """The part of a record that changes. `earlier` lists the records that it took states from."""

    states: np.ndarray
    share: float | None
    earlier: list[str]


def outline_to_json(outline: Outline) -> str:
    return json.dumps(outline, default=vars, separators=(",", ":"))


def outline_from_json(text: str) -> Outline:
    saved = json.loads(text)
    return Outline(saved["rows"], [Column(**one) for one in saved["columns"]], [View(**one) for one in saved["views"]])


@dataclass(frozen=True)
class Records:
    """The records, inside one transaction."""

    connection: sqlite3.Connection

    def has(self, record: str) -> bool:
        return bool(self.connection.execute("SELECT 1 FROM records WHERE key = ?", (record,)).fetchone())

    def not_ruled_out(self, key: str, content: str) -> list[tuple[str, str, int, bool]]:
        """The key, content and seed of each record that may bear on a table, and whether the user said that it does."""
        # An answer about two tables holds whichever of them is open now.
        return self.connection.execute(
            """
            WITH said AS MATERIALIZED (
                SELECT record AS about, related FROM links WHERE subject IN (:key, :content)
                UNION ALL
                SELECT other.key, related FROM records AS own
                JOIN links ON record = own.key JOIN records AS other ON other.content = subject
                WHERE own.content = :content
            )
            SELECT key, content, seed, count(about) > 0 FROM records LEFT JOIN said ON about = key
            GROUP BY key HAVING max(related) IS NOT 0 ORDER BY records.rowid
            """,
            {"key": key, "content": content},
        ).fetchall()

    def add(self, record: str, content: str, seed: int, outline: Outline, views: list[Keys]) -> None:
        row = (record, content, seed, outline_to_json(outline))
        self.connection.execute("INSERT INTO records VALUES (?, ?, ?, ?)", row)
        for place, view in enumerate(views):
            blobs = (np.asarray(view.keys, KEY_TYPE).data, np.asarray(view.rows, ROW_TYPE).data)
            self.connection.execute("INSERT INTO views VALUES (?, ?, ?, ?)", (record, place, *blobs))

    def outline(self, record: str) -> Outline:
        (text,) = self.connection.execute("SELECT outline FROM records WHERE key = ?", (record,)).fetchone()
        return outline_from_json(text)

    def lowest_keys(self, record: str, place: int, most: int) -> np.ndarray:
        (row,) = self.connection.execute(
            "SELECT rowid FROM views WHERE record = ? AND place = ?", (record, place)
        ).fetchone()
        with self.connection.blobopen("views", "keys", row, readonly=True) as blob:
            return np.frombuffer(blob.read(most * KEY_TYPE.itemsize), KEY_TYPE)

    def keys(self, record: str, place: int) -> Keys:
        keys, rows = self.connection.execute(
            "SELECT keys, rows FROM views WHERE record = ? AND place = ?", (record, place)
        ).fetchone()
        return Keys(np.frombuffer(keys, KEY_TYPE), np.frombuffer(rows, ROW_TYPE))

    def usage(self, record: str) -> Usage | None:
        row = self.connection.execute(
            "SELECT states, share, earlier FROM states WHERE record = ?", (record,)
        ).fetchone()
        return None if row is None else Usage(np.frombuffer(row[0], np.uint8), row[1], json.loads(row[2]))

    def merge_usage(self, record: str, usage: Usage) -> None:
        """The only way in which states are written, and it never lowers one."""
        old = self.usage(record) or usage
        states = merged_states(old.states, usage.states)
        share = max((share for share in (old.share, usage.share) if share is not None), default=None)
        earlier = json.dumps(sorted({*old.earlier, *usage.earlier} - {record}))
        self.connection.execute("REPLACE INTO states VALUES (?, ?, ?, ?)", (record, share, earlier, states.tobytes()))

    def link(self, subject: str, record: str, related: bool) -> None:
        """Remembers whether a table holds rows of a record. The first word on it stands."""
        self.connection.execute("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", (subject, record, related))


def merged_states(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.maximum(one & LEVEL, other & LEVEL) | ((one | other) & OWN)
