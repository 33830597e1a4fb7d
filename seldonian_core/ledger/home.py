"""The folder in which work is kept, and how files in it are made and kept from other accounts."""

import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from seldonian_core.errors import InputError

DATABASE, FILES = "studio.sqlite", "project-files"


def default_home() -> Path:
    if chosen := os.environ.get("SELDONIAN_STUDIO_HOME"):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    return user_data_path("seldonian-studio", appauthor=False)


def unusable(home: Path, error: Exception) -> InputError:
    return InputError(
        f'Cannot keep work in "{home}": {getattr(error, "strerror", None) or error}. Check that the disk has room and '
        "the folder can be written to, or set SELDONIAN_STUDIO_HOME to another folder."
    )


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Gives a private file to fill, which then appears whole at `path`, unless another process got there first."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(".draft", dir=path.parent)
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            yield draft
            sync(file.fileno())
        try:
            if os.name == "nt":
                draft.rename(path)
            else:
                path.hardlink_to(draft)  # renaming would replace a file here
        except OSError:
            if not path.exists():  # a disk without hard links
                draft.rename(path)
        sync_folder(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def sync(handle: int) -> None:
    """On macOS `fsync` stops at the drive's own cache, which a power cut empties."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # some file systems lack it
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
    os.fsync(handle)


def sync_folder(folder: Path) -> None:
    """A file's new name lasts only once its folder is written. Windows and some network disks cannot do that."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            sync(handle)
        finally:
            os.close(handle)


def keep_private(home: Path) -> None:
    """Restoring a backup can loosen permissions. The folder itself is left alone, as it may hold other things."""
    for path in (*home.glob(f"{DATABASE}*"), home / FILES):
        with suppress(OSError):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)


def remove_stray_copies(home: Path) -> None:
    """Version 0.1 unpacked a project into a temporary store here, which stayed if the command was killed."""
    for folder in home.glob("tmp" + "?" * 8):
        with suppress(OSError):
            names = {path.name.removesuffix("-wal").removesuffix("-shm") for path in folder.iterdir()}
            if names and names <= {DATABASE, FILES} and not _has_records(folder / DATABASE):
                shutil.rmtree(folder)


def _has_records(database: Path) -> bool:
    """A temporary store never had any, so this tells it from a home that happens to have such a name."""
    with suppress(sqlite3.DatabaseError), closing(connect(database)) as connection:
        return bool(connection.execute("SELECT 1 FROM records").fetchone())
    return False


def connect(database: Path, timeout: float = 5) -> sqlite3.Connection:
    """Never makes the file, since an empty one would stand in for one that was lost."""
    # With no host part, SQLite also takes the address of a Windows network share.
    address = "file://" + quote("/" + database.absolute().as_posix().removeprefix("/"))
    return sqlite3.connect(f"{address}?mode=rw", timeout=timeout, isolation_level=None, uri=True)
