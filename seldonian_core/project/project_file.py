"""A project as one file: a zip of a JSON index, the record of spent rows, a saved model and, if wanted, the table."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from typing import Annotated

import msgspec
import pandas as pd

from seldonian_core.data.columns import prepare
from seldonian_core.data.examples import EXAMPLES
from seldonian_core.data.features import FEWEST_ROWS_PER_CATEGORY, Feature, NumberFeature
from seldonian_core.data.limits import MAX_PROJECT_INDEX_BYTES, MAX_ROWS, MAX_UPLOAD_BYTES
from seldonian_core.data.reading.parquet import read_parquet
from seldonian_core.data.types import retyped
from seldonian_core.errors import InputError
from seldonian_core.ledger.ledger_file import export_record, import_record, sealed_copy
from seldonian_core.models.loading import MAX_MODEL_BYTES, read_model
from seldonian_core.project.history import read_finding
from seldonian_core.project.project import CURRENT_MODEL, TABLE, Project
from seldonian_core.project.rows import ledger_of
from seldonian_core.project.state import ProjectState, from_document, to_document
from seldonian_core.project.store import Document, Store

FORMAT, VERSION, SUFFIX = "seldonian-studio project", 1, ".seldonian"
_INDEX, _RECORD, _MODEL, _TABLE = "project.json", "record.zip", "current-model.json", "table.parquet"
_MOST_BYTES = {
    _INDEX: MAX_PROJECT_INDEX_BYTES,
    _MODEL: MAX_MODEL_BYTES,
    _RECORD: MAX_UPLOAD_BYTES,
    _TABLE: MAX_UPLOAD_BYTES,
}
# A project that came without its table keeps the record in this slot, so that it can be passed on again.
RECORD_SLOT = "imported record"
_DAMAGED = "This project file is damaged or cut short. Export the project again."
_FOREIGN = "This is not a project exported by Seldonian Studio, or it is cut short. Export the project again."


class _Run(msgspec.Struct):
    document: Document
    created: Annotated[float, msgspec.Meta(ge=1e6, le=1e10)]


class _Index(msgspec.Struct):
    name: str
    runs: list[_Run]
    state: Document = msgspec.field(name="work")


@dataclass(frozen=True, eq=False)
class ProjectFile:
    """What a file holds. All but the record has been checked."""

    name: str
    state: ProjectState
    runs: list[_Run]
    record: bytes | None
    current_model: bytes | None
    table: pd.DataFrame | None


def export_project(store: Store, project_id: str, with_data: bool = True) -> bytes:
    """The uploaded file never travels: it may hold sheets and rows that are no part of the table."""
    with store.transaction():
        project = Project(store, store.load(project_id))
        state, model = project.state, store.file(project_id, CURRENT_MODEL)
        with_data = with_data and state.source is not None
        if state.source:
            record: bytes | None = export_record(ledger_of(project), seal=not with_data)
        else:
            record = (imported := store.file(project_id, RECORD_SLOT)) and sealed_copy(imported)
        table = store.file(project_id, TABLE) if with_data else None
        runs = [{"document": run.document, "created": run.created} for run in store.runs(project_id) if with_data]
    if not with_data:
        state, model = _without_rows(state), model and _without_cells(model)
    state = replace(
        state,
        source=state.source and replace(state.source, sheets=(), first_lines=()),
        current_model=_digest(model),
        forms={},
    )
    index = {"format": FORMAT, "version": VERSION, "name": project.name, "work": to_document(state), "runs": runs}
    parts = {_INDEX: json.dumps(index).encode(), _RECORD: record, _MODEL: model, _TABLE: table}
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for name, part in parts.items():
            if part is not None:
                _check_size(name, len(part))
                # Hashes and Parquet do not shrink.
                packing = zipfile.ZIP_DEFLATED if name.endswith(".json") else zipfile.ZIP_STORED
                archive.writestr(zipfile.ZipInfo(name), part, packing)
    _check_size("", saved.tell())
    return saved.getvalue()


def _digest(model: bytes | None) -> str | None:
    return None if model is None else hashlib.sha256(model).hexdigest()


def _without_rows(state: ProjectState) -> ProjectState:
    """The source's notes and options quote cells, and labels and marks each say something of one row."""
    return replace(state, source=None, labels={}, marks={})


def _without_cells(content: bytes) -> bytes:
    """An input's lowest and highest value, its rare categories and a certificate's periods are cells of rows.

    The predictions stay the same, except that a rare category now counts as an unseen one.
    """
    model = read_model(content)
    encoder = model.features.encoder
    match model.certificate:
        case {"counts": {"candidate": int(rows)}} if 0 < rows <= MAX_ROWS:
            rare = (FEWEST_ROWS_PER_CATEGORY - 0.5) / rows
        case _:
            rare = 0.01
    features = tuple(_blunted(feature, rare) for feature in encoder.features)
    habits = msgspec.structs.replace(encoder.habits, empty=())
    blunted = replace(model.features, encoder=replace(encoder, features=features, habits=habits))
    return replace(model, features=blunted, certificate={}).to_json().encode()


def _blunted(feature: Feature, rare: float) -> Feature:
    """A category is rare if its share of the rows is below `rare`."""
    if isinstance(feature, NumberFeature):
        reach = 3 * feature.scale
        return msgspec.structs.replace(feature, low=feature.mean - reach, high=feature.mean + reach)
    *named, pooled, blank = feature.shares
    if named and not pooled and named[-1] < rare:
        # A lone rare category is kept by name. Its column becomes that of the pool.
        return msgspec.structs.replace(feature, common=feature.common[:-1], rare=(), shares=(*named, blank))
    return msgspec.structs.replace(feature, rare=())


def import_project(store: Store, content: bytes) -> Project:
    """A new project. Its record is merged into this machine's, and if anything is wrong nothing is kept."""
    found = read_project(content)
    with store.transaction():
        if found.record is not None:
            import_record(store, found.record)
        return add_project(store, found)


def add_project(store: Store, found: ProjectFile) -> Project:
    """Saves everything but the record of spent rows, which the caller must import."""
    with store.transaction():
        taken = any(saved.name == found.name.strip() for saved in store.projects())
        name = store.free_name(f"{found.name} (imported)") if taken else found.name
        saved = store.create(name, to_document(found.state))
        for run in found.runs:
            store.add_run(saved.id, run.document, run.created)
        if found.table is not None:
            store.put_table(saved.id, TABLE, found.table)
        elif found.record is not None:
            store.put_file(saved.id, RECORD_SLOT, found.record)
        if found.current_model is not None:
            store.put_file(saved.id, CURRENT_MODEL, found.current_model)
    return Project(store, saved)


def read_project(content: bytes) -> ProjectFile:
    _check_size("", len(content))
    if not content.startswith(b"PK\x03\x04"):
        raise InputError(_FOREIGN)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            index = _read_index(_part(archive, _INDEX))
            record, model, table = (_part(archive, name) for name in (_RECORD, _MODEL, _TABLE))
        state = replace(from_document(index.state), forms={})
        _check_work(state)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError) as error:
        raise InputError(_DAMAGED) from error
    # A table with no record would make its spent rows fresh.
    if (state.source is None) != (table is None) or (table is not None and record is None):
        raise InputError(_DAMAGED)
    if state.current_model != _digest(model):
        raise InputError(_DAMAGED)
    if model is not None:
        read_model(model)
    for run in index.runs:
        read_finding(run.document)
    if table is not None and not table.startswith(b"PAR1"):
        raise InputError(_DAMAGED)
    rows = None if table is None else prepare(read_parquet(table))
    if rows is not None:
        retyped(rows, state.choices.types)
    return ProjectFile(index.name, state, index.runs, record, model, rows)


def _part(archive: zipfile.ZipFile, name: str) -> bytes | None:
    if name not in archive.namelist():
        return None
    about = archive.getinfo(name)
    _check_size(name, about.file_size)
    # Only with these methods, and a size to read, does zipfile stop unpacking at the size that the file declares.
    if about.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(_DAMAGED)
    with archive.open(about) as part:
        return part.read(about.file_size + 1)


def _check_size(name: str, size: int) -> None:
    if size > (most := _MOST_BYTES.get(name, MAX_UPLOAD_BYTES)):
        what = f'The part "{name}" of this project file unpacks to' if name else "This project file has"
        raise InputError(f"{what} more than {most >> 20:,} MB, which is the limit. Export it without its data.")


def _read_index(content: bytes | None) -> _Index:
    saved = json.loads(content or "null")
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise InputError(_FOREIGN)
    if isinstance(saved.get("version"), int) and saved["version"] > VERSION:
        raise InputError("This project was exported by a newer Seldonian Studio. Upgrade to open it.")
    if saved.get("version") != VERSION:
        raise InputError(_DAMAGED)
    # JSON can spell half a character, which no page or database can hold.
    json.dumps(saved, ensure_ascii=False).encode()
    return msgspec.convert(saved, _Index)


def _check_work(state: ProjectState) -> None:
    """What the pages take for granted of work that they saved themselves."""
    if len({entry.id for entry in state.rules}) < len(state.rules):
        raise InputError(_DAMAGED)
    if state.source and state.source.example not in (None, *EXAMPLES):
        raise InputError(_DAMAGED)
    for answers in (state.answers, *state.shelf.values()):
        msgspec.convert(answers.get("audited"), tuple[str | None, str, float | None] | None)
