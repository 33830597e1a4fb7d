"""Saved projects, with their tables and runs."""

import hashlib
import io
import json
import os
import sqlite3
import tempfile
import threading
import time
import uuid
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, cast

import pandas as pd

from seldonian_core.data.columns import prepare
from seldonian_core.errors import InputError
from seldonian_core.ledger.database import Conflict, Database
from seldonian_core.ledger.home import FILES, remove_stray_copies, sync, sync_folder
from seldonian_core.ledger.records import Records

__all__ = ["Conflict", "SavedProject", "SavedRun", "Stale", "Store"]

Document = dict[str, Any]


class Stale(Conflict):
    """A change was made to a version of a project that is no longer its latest."""

    def __init__(self) -> None:
        super().__init__("This project was changed in another tab, so nothing was done. It is now up to date here.")


@dataclass(frozen=True)
class SavedProject:
    """`revision` counts the saves of the document. `changed` is in seconds since 1970."""

    id: str
    name: str
    document: Document
    revision: int
    changed: float


@dataclass(frozen=True)
class SavedRun:
    id: int
    document: Document
    created: float


class Store(Database):
    """The user's saved work. Every call is atomic, and `with store.transaction():` makes several calls one."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        super().__init__(home)
        remove_stray_copies(self.home)
        with self._connection() as connection:
            if _unswept(connection):
                self._clear_away(connection)  # a deletion was cut short

    @staticmethod
    def in_memory() -> "Store":
        """A new, empty store that lasts as long as this object, and writes nothing to the disk."""
        return _MemoryStore()

    def create(self, name: str, document: Document) -> SavedProject:
        project = uuid.uuid4().hex
        with self.transaction() as connection:
            row = (project, _checked_name(name), json.dumps(document), time.time())
            connection.execute("INSERT INTO projects VALUES (?, ?, ?, 1, ?)", row)
            return self.load(project)

    def load(self, project: str) -> SavedProject:
        with self.transaction(write=False) as connection:
            row = connection.execute("SELECT * FROM projects WHERE id = ?", (project,)).fetchone()
        if row is None:
            raise InputError("This project has been deleted. Open another, or start a new one.")
        return _project(*row)

    def projects(self) -> list[SavedProject]:
        """Every project, the one changed last first."""
        with self.transaction(write=False) as connection:
            return [_project(*row) for row in connection.execute("SELECT * FROM projects ORDER BY changed DESC")]

    def save(self, project: str, document: Document, revision: int) -> int:
        """Replaces the document that was loaded as `revision`, and gives the new revision."""
        with self.transaction() as connection:
            if self.load(project).revision != revision:
                raise Stale
            connection.execute(
                "UPDATE projects SET document = ?, revision = ?, changed = ? WHERE id = ?",
                (json.dumps(document), revision + 1, time.time(), project),
            )
        return revision + 1

    def touch(self, project: str) -> None:
        """Makes this the project that the app opens when its address names none."""
        with self.transaction() as connection:
            connection.execute("UPDATE projects SET changed = ? WHERE id = ?", (time.time(), project))

    def free_name(self, name: str) -> str:
        """This name, with a number if a project has it already."""
        taken = {saved.name for saved in self.projects()}
        return next(new for n in count(1) if (new := f"{name} ({n})" if n > 1 else name) not in taken)

    def note(self, project: str, name: str, value: Any) -> None:
        """Keeps what the app has observed. It is no part of the user's work, so it is not undone or exported."""
        if self.noted(project, name) != value:
            with self.transaction() as connection:
                self.load(project)
                connection.execute("REPLACE INTO notes VALUES (?, ?, ?)", (project, name, json.dumps(value)))

    def noted(self, project: str, name: str) -> Any:
        with self.transaction(write=False) as connection:
            found = connection.execute("SELECT value FROM notes WHERE project = ? AND name = ?", (project, name))
            return json.loads((found.fetchone() or ["null"])[0])

    def rename(self, project: str, name: str) -> None:
        with self.transaction() as connection:
            self.load(project)
            connection.execute("UPDATE projects SET name = ? WHERE id = ?", (_checked_name(name), project))

    def duplicate(self, project: str, name: str) -> SavedProject:
        with self.transaction() as connection:
            copy = self.create(name, self.load(project).document)
            pair = (copy.id, project)
            connection.execute(
                "INSERT INTO files SELECT ?, slot, digest FROM files WHERE project = ? AND slot NOT LIKE '%/%'", pair
            )
            connection.execute("INSERT INTO notes SELECT ?, name, value FROM notes WHERE project = ?", pair)
            connection.execute(
                "INSERT INTO runs SELECT NULL, ?, document, created FROM runs WHERE project = ? ORDER BY id", pair
            )
        return copy

    def delete(self, project: str, records_in_use: Collection[str] = ()) -> None:
        """Removes the project, its runs, and the files that no other project uses. Its rows stay spent.

        Every record of spent rows is sealed but those named, which `deleting.delete_project` works out.
        """
        with self.transaction() as connection:
            connection.execute("DELETE FROM projects WHERE id = ?", (project,))
            Records(connection).seal_all_but(records_in_use)
            connection.execute("INSERT INTO unswept VALUES (?)", (project,))
            self._local.removed = True

    def add_run(self, project: str, document: Document, created: float | None = None) -> int:
        with self.transaction() as connection:
            self.load(project)
            row = (project, json.dumps(document), created or time.time())
            return cast(int, connection.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?)", row).lastrowid)

    def runs(self, project: str, after: int = 0) -> list[SavedRun]:
        """The project's runs, re-checks and experiments with an id above `after`, oldest first."""
        with self.transaction(write=False) as connection:
            rows = connection.execute("SELECT * FROM runs WHERE project = ? AND id > ? ORDER BY id", (project, after))
            return [SavedRun(run, json.loads(document), created) for run, _, document, created in rows]

    def put_file(self, project: str, slot: str, content: bytes) -> None:
        """Keeps bytes under a name of the caller's choice, such as "upload", in place of what was there."""
        digest = hashlib.sha256(content).hexdigest()
        # Files are written and cleared away under the database's write lock, so that the two never cross.
        with self.transaction() as connection:
            self.load(project)
            self._write(digest, content)
            self.drop_file(project, slot)
            connection.execute("INSERT INTO files VALUES (?, ?, ?)", (project, slot, digest))

    def file(self, project: str, slot: str) -> bytes | None:
        with self.transaction() as connection:
            row = connection.execute("SELECT digest FROM files WHERE project = ? AND slot = ?", (project, slot))
            if (found := row.fetchone()) is None:
                return None
            content = self._read(found[0])
        if hashlib.sha256(content).hexdigest() != found[0]:
            raise InputError("The saved copy of this project's table is damaged or missing. Upload the file again.")
        return content

    def copy_file(self, project: str, slot: str, to: str) -> None:
        """Gives a file a second name, which takes no room."""
        with self.transaction() as connection:
            query = "REPLACE INTO files SELECT project, ?, digest FROM files WHERE project = ? AND slot = ?"
            connection.execute(query, (to, project, slot))

    def drop_file(self, project: str, slot: str) -> None:
        with self.transaction() as connection:
            if connection.execute("DELETE FROM files WHERE project = ? AND slot = ?", (project, slot)).rowcount:
                self._local.removed = True

    def put_table(self, project: str, slot: str, table: pd.DataFrame) -> None:
        self.put_file(project, slot, prepare(table).to_parquet(index=False))

    def table(self, project: str, slot: str) -> pd.DataFrame | None:
        """The table given to `put_table`, prepared."""
        content = self.file(project, slot)
        return None if content is None else prepare(pd.read_parquet(io.BytesIO(content)))

    @property
    def _folder(self) -> Path:
        return self.home / FILES

    def _write(self, digest: str, content: bytes) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.write(content)
            file.flush()
            sync(file.fileno())
        Path(file.name).replace(self._folder / digest)
        for folder in (self._folder, self.home):
            sync_folder(folder)

    def _read(self, digest: str) -> bytes:
        path = self._folder / digest
        return path.read_bytes() if path.exists() else b""

    def _clear_away(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN IMMEDIATE")
        used = {digest for (digest,) in connection.execute("SELECT digest FROM files")}
        for path in self._folder.glob("*"):
            if path.name not in used and path.is_file():
                path.unlink()
        deleted = _unswept(connection)
        connection.commit()
        if deleted:
            # Even with `secure_delete`, a page can keep scraps of rows that were once moved out of it.
            connection.execute("VACUUM")
        super()._clear_away(connection)
        connection.executemany("DELETE FROM unswept WHERE project = ?", deleted)


class _MemoryStore(Store):
    """One connection, which threads take in turn."""

    def __init__(self) -> None:
        self._local, self._turn = threading.local(), threading.Lock()
        self._contents: dict[str, bytes] = {}
        self._shared = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._shared.close)
        # Large sorts would otherwise spill into temporary files.
        for setting in ("temp_store = MEMORY", "foreign_keys = ON"):
            self._shared.execute(f"PRAGMA {setting}")
        self._upgrade(self._shared)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._turn:
            try:
                yield self._shared
            finally:
                self._shared.rollback()

    def _write(self, digest: str, content: bytes) -> None:
        self._contents[digest] = content

    def _read(self, digest: str) -> bytes:
        return self._contents[digest]

    def _clear_away(self, connection: sqlite3.Connection) -> None:
        self._contents = {
            digest: self._contents[digest] for (digest,) in connection.execute("SELECT digest FROM files")
        }


def _unswept(connection: sqlite3.Connection) -> list[tuple[str]]:
    """The deleted projects of which something may still be on the disk."""
    return connection.execute("SELECT project FROM unswept").fetchall()


def _project(project: str, name: str, document: str, revision: int, changed: float) -> SavedProject:
    return SavedProject(project, name, json.loads(document), revision, changed)


def _checked_name(name: str) -> str:
    if not name.strip():
        raise InputError("A project needs a name. Type one.")
    return name.strip()
