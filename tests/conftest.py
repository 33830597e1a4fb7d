import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from seldonian_core.project.process_record import forget

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")

# Whole kinds of test that are slow, known by their file or name. Any other takes `@pytest.mark.slow`.
SLOW = re.compile(r"browser/|fuzz|(?<![a-z])kill|calibration|every_setting|grid_search|processes_that|experiment_shows")


def pytest_itemcollected(item):
    if SLOW.search(item.nodeid.partition("[")[0]):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_file():
    """Gives the path of a real data file, and skips the test where that folder is absent."""

    def find(name):
        if not (SHARED_DATA / name).exists():
            pytest.skip(f"needs ../shared/data/{name}")
        return SHARED_DATA / name

    return find


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("SELDONIAN_STUDIO_HOME", str(tmp_path / "home"))
    forget()


@pytest.fixture(scope="session")
def people():
    """Makes a table in which x, and so the outcome, is higher in group "a"."""

    def make(rows=4000, seed=0):
        rng = np.random.default_rng(seed)
        group, (x, z, noise) = rng.choice(["a", "b"], rows), rng.normal(size=(3, rows))
        x += 0.9 * (group == "a")
        grade = np.array(["low", "mid", "high"])[np.digitize(x + z + noise, [-0.3, 1.2])]
        yes = np.where(1.5 * (x + z) + rng.logistic(size=rows) > 0.7, "yes", "no")
        return pd.DataFrame(
            {"g": group, "x": x, "z": z, "y": yes, "amount": x + z + noise + 0.3 * (group == "a"), "grade": grade}
        )

    return make


@pytest.fixture(scope="session")
def ods():
    """Makes an OpenDocument spreadsheet from the XML of its rows."""

    def make(rows):
        spaces = " ".join(
            f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
        )
        sheet = f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>'
        with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            body = f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
            archive.writestr("content.xml", body)
        return saved.getvalue()

    return make


@pytest.fixture(params=["csv", "german", "gzip", "parquet", "jsonl", "xlsx", "xls", "ods", "sav", "dta", "xport"])
def saved_as(request, tmp_path, ods):
    """Gives the bytes of a table of text and numbers, in each format in turn."""
    import pyreadstat
    import xlwt

    def ods_cell(cell):
        if isinstance(cell, str):
            return f'<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>'
        number = "" if cell is None else f' office:value-type="float" office:value="{cell}"'
        return f"<table:table-cell{number}/>"

    def save(table):
        path, kind = tmp_path / "saved", request.param
        rows = [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
        if kind == "ods":
            # LibreOffice fills out the sheet with empty cells.
            rest = '<table:table-cell table:number-columns-repeated="1000"/></table:table-row>'
            filled = "".join(f"<table:table-row>{''.join(map(ods_cell, row))}{rest}" for row in rows)
            return ods(f'{filled}<table:table-row table:number-rows-repeated="1040000">{rest}')
        if kind == "xls":
            sheet = (book := xlwt.Workbook()).add_sheet("a")
            for (row, column), cell in np.ndenumerate(np.array(rows, object)):
                sheet.write(row, column, cell)
            book.save(path)
        elif kind == "xlsx":
            table.to_excel(path := path.with_suffix(".xlsx"), index=False)
        elif kind == "parquet":
            table.to_parquet(path)
        elif kind == "jsonl":
            table.to_json(path, orient="records", lines=True)
        elif kind == "german":
            table.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252", float_format="%.4f")
        elif kind in ("csv", "gzip"):
            table.to_csv(path, index=False, compression="gzip" if kind == "gzip" else None)
        else:
            getattr(pyreadstat, f"write_{kind}")(table, path)
        return path.read_bytes()

    return save
