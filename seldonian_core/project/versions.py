"""A project's earlier versions, for Undo and Redo. Its runs and the record of spent rows are no part of a version.

A version's files stay in the store under the slot "VERSION/SLOT", so they are kept for as long as it is.
"""

import json
from dataclasses import dataclass

from seldonian_core.project.store import Store

MOST_VERSIONS = 200


@dataclass(frozen=True)
class Versions:
    """Two stacks: the versions before the present one, and those that were `undone`. Change them in a transaction."""

    store: Store
    project: str

    def next_change(self, undone: bool) -> str | None:
        """What going to the top version of a stack would change."""
        return next((what for _, what in self._stack(undone)), None)

    def remember(self, what: str) -> None:
        """Keeps the present version, before `what` is changed."""
        for number, _ in [*self._stack(True), *self._stack(False)[MOST_VERSIONS - 1 :]]:
            self._forget(number)
        self._push(what, False)

    def restore(self, undone: bool, revision: int) -> None:
        """Goes from this revision to the top version of a stack, and puts the present one on the other stack."""
        with self.store.transaction() as connection:
            for number, what in self._stack(undone)[:1]:
                self._push(what, not undone)
                query = "SELECT name, document FROM versions WHERE id = ?"
                name, document = connection.execute(query, (number,)).fetchone()
                self.store.save(self.project, json.loads(document), revision)
                self.store.rename(self.project, name)
                for slot in self._slots():
                    self.store.drop_file(self.project, slot)
                for slot in self._slots(f"{number}/"):
                    self.store.copy_file(self.project, f"{number}/{slot}", slot)
                self._forget(number)

    def _stack(self, undone: bool) -> list[tuple[int, str]]:
        with self.store.transaction(write=False) as connection:
            query = "SELECT id, what FROM versions WHERE project = ? AND undone = ? ORDER BY id DESC"
            return connection.execute(query, (self.project, undone)).fetchall()

    def _slots(self, prefix: str = "") -> list[str]:
        with self.store.transaction() as connection:
            query = "SELECT slot FROM files WHERE project = ? AND slot LIKE ? AND slot NOT LIKE ?"
            found = connection.execute(query, (self.project, f"{prefix}%", f"{prefix}%/%"))
            return [slot.removeprefix(prefix) for (slot,) in found]

    def _push(self, what: str, undone: bool) -> None:
        with self.store.transaction() as connection:
            query = "INSERT INTO versions SELECT NULL, id, ?, ?, name, document FROM projects WHERE id = ?"
            number = connection.execute(query, (undone, what, self.project)).lastrowid
            for slot in self._slots():
                self.store.copy_file(self.project, slot, f"{number}/{slot}")

    def _forget(self, number: int) -> None:
        with self.store.transaction() as connection:
            connection.execute("DELETE FROM versions WHERE id = ?", (number,))
            for slot in self._slots(f"{number}/"):
                self.store.drop_file(self.project, f"{number}/{slot}")
