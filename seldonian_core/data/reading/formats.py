"""Tells a file's format from its first bytes, and takes a table out of its packing."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from seldonian_core.data.columns import listed, quoted, text_key
from seldonian_core.data.limits import MAX_UPLOAD_BYTES, check_unpacked
from seldonian_core.errors import InputError

# Those of SPSS, Stata and SAS go by the names of their readers in pyreadstat.
_READ = {
    "parquet": rb"PAR1",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "sav": rb"\$FL[23]",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_NOT_READ = {
    "a PDF": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*",
    "a formatted document": rb"\{\\rtf",
    "a web page": rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype|html|table))",
    "XML": rb"(\xef\xbb\xbf)?\s*<\?xml",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar[\x00 ]",
    "compressed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "an SQLite database": rb"SQLite format 3\x00",
    "an Access database": rb"\x00\x01\x00\x00Standard ",
    "a Feather or Arrow file": rb"ARROW1\x00|FEA1\x00",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC[\x00-\x08\x0b\x0c\x0e-\x1f]",
    "an HDF5 file": rb"\x89HDF",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an R data file": rb"RD[AXB][23]\n|X\n\x00\x00",
    "a Weka (ARFF) file": rb"(?i:(%[^\n]*\n|\s)*@relation\s)",
    "a portable SPSS file (.por)": rb".{40}ASCII SPSS PORT FILE",
    "a SAS catalogue of labels, with no table": rb"\x00{12}\xc2\xea\x81\x63",
}
# A zip that holds one of these parts is a document.
_DOCUMENTS = {
    "xl/workbook.bin": "a binary workbook (.xlsb)",
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "an Apple Numbers or Pages document",
    "project.json": "an exported project",
}
_NO_TABLE = re.compile(r"(?i)(.*/)?(\.|__MACOSX/|readme|licen[cs]e).*|.*\.(pdf|md|docx?|html?|names|sas7bcat)|.*/")
_STREAMS: dict[str, Callable[[io.BytesIO], Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
PACKED = (*_STREAMS, "zip")


def format_of(content: bytes, name: str) -> str:
    """A key of `_READ`, or else "text". A format that is not read is refused by its name."""
    what = _first_match(_NOT_READ, content)
    found = _first_match(_READ, content) or "text"
    if found == "zip":
        with _unpacking(name), zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = set(archive.namelist())
        if "xl/workbook.xml" in parts or {"content.xml", "mimetype"} <= parts:
            return "workbook"
        what = next((what for part, what in _DOCUMENTS.items() if part in parts), None)
    if what:
        raise InputError(f"{quoted(name)} is {what}, which cannot be read. Save the table as CSV, .xlsx or Parquet.")
    return found


def is_plain_text(start: bytes) -> bool:
    """Whether a file that starts so could be a CSV."""
    return not (_first_match(_READ | _NOT_READ, start) or start.lstrip().startswith((b"{", b"[")))


def unpacked(content: bytes, packing: str, name: str) -> bytes:
    with _unpacking(name), _STREAMS[packing](io.BytesIO(content)) as stream:
        inner = stream.read(MAX_UPLOAD_BYTES + 1)
    check_unpacked(len(inner), MAX_UPLOAD_BYTES)
    return inner


def zipped_tables(content: bytes, name: str) -> list[str]:
    """The files in a zip that may be tables, the largest first."""
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = sorted(archive.infolist(), key=lambda part: -part.file_size)
    check_unpacked(sum(part.file_size for part in parts), MAX_UPLOAD_BYTES)
    if tables := [part.filename for part in parts if not _NO_TABLE.fullmatch(part.filename)]:
        return tables
    raise InputError(f"{quoted(name)} holds no table, only {listed(part.filename for part in parts) or 'nothing'}.")


def unzipped(content: bytes, table: str, name: str) -> tuple[bytes, bytes | None]:
    """One file of a zip, and the catalogue of SAS labels if there is one."""
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(content)) as archive:

        def read(part: zipfile.ZipInfo) -> bytes:
            # Only with these methods, and a size to read, does zipfile stop at the size that the file declares.
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise NotImplementedError
            with archive.open(part) as stream:
                return stream.read(part.file_size + 1)

        catalogues = (part for part in archive.infolist() if PurePosixPath(part.filename).suffix == ".sas7bcat")
        return read(archive.getinfo(table)), next(map(read, catalogues), None)


def find_sheet(sheets: list[str], sheet: str | int) -> str:
    """A sheet of a workbook, or a file in a zip."""
    for name in sheets:
        if text_key(name) == text_key(sheet):
            return name
    if isinstance(sheet, int) and 0 <= sheet < len(sheets):
        return sheets[sheet]
    raise InputError(f"There is no sheet {quoted(sheet)}. The sheets are {listed(sheets, 20)}.")


def _first_match(patterns: dict[str, bytes], content: bytes) -> str | None:
    return next((key for key, start in patterns.items() if re.match(start, content[: 2**14], re.DOTALL)), None)


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(
            f"{quoted(name)} cannot be unpacked: it is damaged, has a password, or is packed in an unusual way. "
            "Open it in its own program, and save the table as CSV or .xlsx."
        ) from error
