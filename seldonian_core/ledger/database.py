"""The SQLite file behind saved projects and the record of spent rows: its tables and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from seldonian_core.errors import InputError
from seldonian_core.ledger.home import DATABASE, FILES, connect, default_home, drafting, keep_private, unusable

_WAIT_SECONDS = 120
_PAGE_BYTES = 4096
_MARKER = "studio.started"
_OF_PROJECT = "project TEXT NOT NULL REFERENCES projects ON DELETE CASCADE"
_FIRST_SCHEMA = [
    "TABLE projects (id TEXT PRIMARY KEY, name TEXT, document TEXT, revision INTEGER, changed REAL)",
    f"TABLE files ({_OF_PROJECT}, slot TEXT, digest TEXT, PRIMARY KEY (project, slot))",
    f"TABLE runs (id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_PROJECT}, document TEXT, created REAL)",
    "TABLE records (key TEXT PRIMARY KEY, content TEXT, seed INTEGER, outline TEXT)",
    "TABLE views (record TEXT, place INTEGER, keys BLOB, rows BLOB, UNIQUE (record, place))",
    "TABLE states (record TEXT PRIMARY KEY, share REAL, earlier TEXT, states BLOB)",
    "TABLE links (subject TEXT, record TEXT, related INTEGER, PRIMARY KEY (subject, record))",
    "TABLE attempts (id TEXT PRIMARY KEY, record TEXT, created REAL, document TEXT, rows BLOB)",
    "INDEX records_by_content ON records (content)",
    "INDEX links_by_record ON links (record)",
    "INDEX attempts_by_record ON attempts (record)",
]
# All SQL on this file keeps to SQLite 3.9 with no extension, since Python uses the system's own SQLite.
# Each step leads from one version to the next. A new store takes them all.
_STEPS = [
    [f"CREATE {part}" for part in _FIRST_SCHEMA],
    [
        "ALTER TABLE records ADD sealed INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE states ADD covers TEXT NOT NULL DEFAULT '{}'",
        "CREATE INDEX sealed_records ON records (key) WHERE sealed",
        "CREATE TABLE unswept (project TEXT)",
        f"CREATE TABLE versions (id INTEGER PRIMARY KEY AUTOINCREMENT, {_OF_PROJECT}, undone, what, name, document)",
        f"CREATE TABLE notes ({_OF_PROJECT}, name TEXT, value TEXT, PRIMARY KEY (project, name))",
        "CREATE TABLE answers (subject TEXT PRIMARY KEY, records TEXT, includes INTEGER, seen BLOB)",
    ],
]
VERSION = len(_STEPS)


class Conflict(InputError):
    """Another tab or process got there first. Nothing was changed."""


class Database:
    """Safe to share between threads: each outermost transaction has its own connection."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.home = default_home() if home is None else Path(home)
        self.path = self.home / DATABASE
        self._local = threading.local()
        with self._plain_errors():
            # These signs come after the database, so they are looked for before it: another process may be starting.
            existed = any((self.home / name).exists() for name in (_MARKER, FILES, f"{DATABASE}-wal"))
            if not existed and not self.path.exists():
                self._create()
            keep_private(self.home)
            with self._connection() as connection:
                version = self._version(connection)
                if _tables(version) - {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}:
                    raise self._damaged()
                if version < VERSION:
                    self._upgrade(connection)
            if not (self.home / _MARKER).exists():
                (self.home / _MARKER).touch(mode=0o600)

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All inside is saved together or not at all, and writers take turns. An inner one joins the outer one."""
        if (outer := getattr(self._local, "connection", None)) is not None:
            yield outer
            return
        with self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            self._version(connection)
            self._local.connection, self._local.removed = connection, False
            try:
                yield connection
            finally:
                self._local.connection = None
            connection.commit()
            if self._local.removed:
                self._clear_away(connection)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A connection for this thread alone. What is not committed on it is undone."""
        with self._plain_errors(), closing(self._connect()) as connection:
            yield connection

    def _clear_away(self, connection: sqlite3.Connection) -> None:
        """Runs after a commit that removed something. The journal would otherwise keep a copy."""
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _connect(self) -> sqlite3.Connection:
        # SQLite takes an empty file for a new database, and fills a page that is cut short with zeros.
        size = self.path.stat().st_size if self.path.exists() else 0
        if not size or size % _PAGE_BYTES:
            raise self._damaged()
        connection = connect(self.path, _WAIT_SECONDS)
        # A result is shown right after its rows are recorded as spent, so a commit must outlast a power cut.
        for setting in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {setting}")
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise InputError(f'The saved work in "{self.home}" is from a newer Seldonian Studio. Upgrade to open it.')
        if version < 1:
            raise self._damaged()
        return version

    def _create(self) -> None:
        """The file appears complete or not at all, so one that is incomplete has been damaged."""
        with drafting(self.path) as draft, closing(connect(draft)) as connection:
            connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            self._upgrade(connection)
            connection.execute("PRAGMA journal_mode = WAL")

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        connection.execute("BEGIN IMMEDIATE")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        for reached, steps in enumerate(_STEPS[version:], version + 1):
            for step in (*steps, f"PRAGMA user_version = {reached}"):
                connection.execute(step)
        connection.commit()

    def _damaged(self) -> InputError:
        return InputError(
            f'The saved work in "{self.path}" is damaged or missing. Restore that file from a backup. Or start afresh, '
            f'which forgets which rows are spent: rename the whole folder "{self.home}", and start again.'
        )

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise
        except (sqlite3.DatabaseError, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                raise InputError("Another window is still saving. Wait for it to finish, and try again.") from error
            # One kind of damage to the header has the same code as a statement that SQLite does not understand.
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or str(error) == "unsupported file format":
                raise self._damaged() from error
            if code == sqlite3.SQLITE_ERROR:
                raise InputError(
                    f"SQLite {sqlite3.sqlite_version} refused a request from Seldonian Studio ({error}). Keep your "
                    "saved work as it is. Use a Python with a newer SQLite, or report this message."
                ) from error
            raise unusable(self.home, error) from error


def _tables(version: int) -> set[str]:
    return {step.split()[2] for steps in _STEPS[:version] for step in steps if step.startswith("CREATE TABLE")}
