"""Each format, as another library writes it."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import pickle
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
import xlwt

import seldonian_core as sc
from seldonian_core.data.columns import prepare

TABLE = pd.DataFrame({"town": ["Köln", "Ulm", "Ulm"], "code": ["007", "12", "7"], "pay": [1.125, np.nan, 20.0]})
CSV = TABLE.to_csv(index=False).encode()


def read(content, **options):
    return sc.read_table(io.BytesIO(content), **options)


def zipped(files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return saved.getvalue()


def parquet(columns, **options):
    pyarrow.parquet.write_table(pa.table(columns), saved := io.BytesIO(), **options)
    return saved.getvalue()


def test_every_format_gives_the_same_table(saved_as):
    pd.testing.assert_frame_equal(read(saved_as(TABLE)), TABLE)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_packed_file(pack):
    pd.testing.assert_frame_equal(read(pack(CSV)), TABLE)
    for content, cause in ((pack(CSV)[:-9], "damaged"), (pack(pack(CSV)), "packed twice")):
        with pytest.raises(sc.InputError, match=cause):
            read(content)


def test_a_zip_gives_its_largest_table_or_the_one_named():
    content = zipped({"README.txt": "x" * 999, "__MACOSX/._a.csv": "x" * 999, "b.csv": "n\n1\n", "d/a.csv": CSV})
    pd.testing.assert_frame_equal(read(content), TABLE)
    assert read(content, sheet="b.csv").to_dict("list") == {"n": [1]}
    with pytest.raises(sc.InputError, match="holds no table"):
        read(zipped({"notes.pdf": "x"}))


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, lambda text: zipped({"a.csv": text})])
def test_a_file_that_unpacks_past_the_limit_is_refused(pack, monkeypatch):
    monkeypatch.setattr("seldonian_core.data.reading.formats.MAX_UPLOAD_BYTES", 2**20)
    with pytest.raises(sc.InputError, match="more than 1 MB"):
        read(pack(b"1\n" * 2**20))


@pytest.mark.parametrize(("rows", "columns", "letters"), [(10**6, 30, 1), (10**5, 10, 10**4)])
def test_an_open_document_sheet_that_repeats_past_the_limit_is_refused(rows, columns, letters, ods):
    cell = f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string">'
    row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}<text:p>{"x" * letters}</text:p>'
    with pytest.raises(sc.InputError, match="which is the limit"):
        read(ods(row + "</table:table-cell></table:table-row>"))


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels_stand_for_their_numbers(write, tmp_path):
    stored = pd.DataFrame({"sex": [1, 2, 1, 2], "mood": [1, 2, 3, 3], "day": datetime.date(2024, 1, 31)})
    labels = {"sex": {1: "male", 2: "female"}, "mood": {1: "low", 3: "high"}}
    write(stored, tmp_path / "survey", variable_value_labels=labels)
    assert sc.read_table(tmp_path / "survey").to_dict("list") == {
        "sex": ["male", "female"] * 2,
        "mood": ["low", "2", "high", "high"],
        "day": [pd.Timestamp(2024, 1, 31)] * 4,
    }


def test_json_as_python_writes_it():
    records = [{"id": 2**62 + 1, "x": float("nan")}, {"id": 2**62 + 2, "x": 1.125, "late": "a"}]
    for text in (json.dumps(records, indent=1), "\r\n".join(map(json.dumps, records))):
        table = read(text.encode("utf-8-sig"))
        assert (table["id"].tolist(), table["x"][1]) == ([str(2**62 + 1), str(2**62 + 2)], 1.125)
        assert table.isna().to_numpy().tolist() == [[False, True, True], [False] * 3]


@pytest.mark.parametrize("content", [b'{"a": [1]}', b'{"a": 1}\n{"a"', b'{"a":' + b"[" * 10**5, b"[[1, 2]]"], ids=len)
def test_json_that_is_no_table_is_refused(content):
    with pytest.raises(sc.InputError, match="JSON is not a table"):
        read(content)


def test_a_format_that_is_not_read_is_named():
    pyarrow.feather.write_feather(TABLE, feather := io.BytesIO())
    np.save(array := io.BytesIO(), [1])
    for content, name in {
        feather.getvalue(): "Feather",
        array.getvalue(): "NumPy",
        pickle.dumps(TABLE): "pickle",
        gzip.compress(b"RDX3\nX\n"): "R data",
        b"SQLite format 3\0": "SQLite",
        b"% Iris\n\n@RELATION iris\n": "ARFF",
        zipped({"word/document.xml": ""}): "Word",
        TABLE.to_html().encode(): "web page",
    }.items():
        with pytest.raises(sc.InputError, match=name):
            read(content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8", "UTF8"])
def test_a_byte_order_mark_under_a_named_encoding(encoding):
    pd.testing.assert_frame_equal(read(CSV.decode().encode("utf-8-sig"), encoding=encoding), TABLE)


@pytest.mark.parametrize("last", ["café", "é", "£"])
def test_a_letter_in_the_last_byte(last):
    assert read(f"n,word\n1,a\n2,{last}".encode("cp1252"))["word"][1] == last


def test_a_cell_that_the_workbook_types_as_a_number_is_that_number():
    mixed = pd.DataFrame({"v": [1.125, 2.375, "2,5", 4], "w": [1.125, 2.375, 3.625, 4], "text": "1,5"})
    mixed.to_excel(saved := io.BytesIO(), index=False)
    table = read(saved.getvalue())
    assert (table["v"].tolist(), table["w"].tolist()) == ([1.125, 2.375, 2.5, 4], [1.125, 2.375, 3.625, 4])


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.decimal128(19, 0), pa.decimal128(38, 10)], ids=str)
def test_long_identifiers_in_parquet_stay_distinct(kind):
    ids = [1234567890123456789 + n for n in range(1000)]
    cells = pa.array([*(map(Decimal, ids) if pa.types.is_decimal(kind) else ids), None], kind)
    assert prepare(read(parquet({"id": cells})))["id"].dropna().tolist() == list(map(str, ids))


def test_sparks_last_day():
    last = datetime.datetime(9999, 12, 31)
    for content in (parquet({"until": [last]}, use_deprecated_int96_timestamps=True), b"until\n9999-12-31\n"):
        assert prepare(read(content))["until"].tolist() == [pd.Timestamp(last)]


def test_more_spellings_of_empty_apply_to_parquet():
    assert read(parquet({"x": [1.0, -999.0], "k": ["-999", "a"]}), empty=[-999]).isna().sum().tolist() == [1, 1]


@pytest.mark.parametrize("text", ["1960-01", "1960/01", "Jan 1960", "01/1960", "1960M01", "January 1960"])
def test_a_month_is_a_date(text):
    assert read(f"month,n\n{text},1\n".encode())["month"][0] == pd.Timestamp(1960, 1, 1)


@pytest.mark.parametrize(
    "cells",
    [["12 marbles 40"], ["3 decks 52", "1 mayor 20"], ["Marathon 12, 2024"], ["2009-10", "2010-11"], ["2024-02-30"]],
)
def test_words_and_school_years_are_no_dates(cells):
    assert read(pd.DataFrame({"v": cells}).to_csv(sep=";", index=True).encode())["v"].tolist() == cells


def test_codes_keep_their_spelling():
    codes = ["1.1", "1.10", "250", "250.0", "1.1"]
    assert prepare(read("\n".join(["code", *codes]).encode(), text=["code"]))["code"].tolist() == codes
    diagnoses = [*map(str, range(401, 600)), "V57", "E888", "250.10", "250.1"]
    assert read("\n".join(["diagnosis", *diagnoses]).encode())["diagnosis"].tolist() == diagnoses
    with pytest.raises(sc.InputError, match=r'If its values are codes, keep them as text \(text=\["diagnosis"\]\)'):
        read("\n".join(["diagnosis", *diagnoses[:-3]]).encode())


def test_a_file_that_crashes_its_reader_gives_a_message():
    sheet = (book := xlwt.Workbook()).add_sheet("a")
    sheet.write(0, 0, 1.5)
    sheet.write(65535, 255, 1.123456789)
    book.save(saved := io.BytesIO())
    # The last cell is moved from column 255 to 65,535, so that the sheet spans four billion cells.
    content = saved.getvalue().replace(b"\x03\x02\x0e\x00\xff\xff\xff\x00", b"\x03\x02\x0e\x00\xff\xff\xff\xff")
    assert content != saved.getvalue()
    with pytest.raises(sc.InputError, match="damaged"):
        read(content)


def test_an_old_workbook_can_ask_its_questions():
    sheet = (book := xlwt.Workbook()).add_sheet("a")
    for row, column in np.ndindex(3, 2):
        sheet.write(row, column, row + column / 2)
    book.save(saved := io.BytesIO())
    with pytest.raises(sc.InputError, match="looks like a case") as asked:
        read(saved.getvalue())
    assert [options.names_row for options in asked.value.answers.values()] == [0, 1]


def test_damaged_files_give_a_table_or_a_message(saved_as):
    rng, whole, refused = np.random.default_rng(0), saved_as(TABLE), 0
    for turn in range(4):
        content = bytearray(whole[: rng.integers(1, len(whole))] if turn % 2 else whole)
        content[rng.integers(len(content))] = rng.integers(256)
        try:
            read(bytes(content))
        except sc.InputError:
            refused += 1
    assert refused


def test_a_stata_float_is_the_decimal_that_it_shows():
    saved = io.BytesIO()
    pd.DataFrame({"pay": np.float32([0.1, 0.7, np.nan, 2.3])}).to_stata(saved, write_index=False)
    np.testing.assert_array_equal(read(saved.getvalue())["pay"], [0.1, 0.7, np.nan, 2.3])


def test_a_portable_spss_file_is_refused_by_name(tmp_path):
    pyreadstat.write_por(pd.DataFrame({"PAY": [1.5, 2.0], "TOWN": ["Ulm", "Ayr"]}), tmp_path / "t.por")
    with pytest.raises(sc.InputError, match="portable SPSS"):
        sc.read_table(tmp_path / "t.por")


@pytest.mark.parametrize(
    ("encoding", "towns"), [("cp1251", "Москва Казань"), ("cp932", "東京都 大阪府"), ("gbk", "北京市 上海市")]
)
def test_another_alphabet_is_asked_about(encoding, towns):
    content = ("town,n\n" + "".join(f"{town},1\n" for town in towns.split() * 20)).encode(encoding)
    with pytest.raises(sc.InputError, match=towns[:2]) as asked:
        read(content)
    assert read(content, encoding=next(iter(asked.value.answers.values())).encoding)["town"][1] == towns.split()[1]


@pytest.mark.parametrize("word", ["€€€", "Conceição", "Größe", "créée", "“Él”", "jäätelö", "«été»", "Þórður"])
def test_western_words_raise_no_question(word):
    assert read(f"word,n\n{word},1\nb,2\n".encode("cp1252"))["word"][0] == word


@pytest.mark.parametrize("text", ["n;x\n1;-999.0\n2;3.5\n", "n;x\n1;-999,00\n2;3,5\n"])
def test_a_code_for_empty_is_known_however_it_is_written(text):
    np.testing.assert_array_equal(read(text.encode(), empty=["-999"])["x"], [np.nan, 3.5])


def test_a_long_number_among_fractions_is_an_amount():
    assert read(b"x\n150000000000000000\n2.5\n")["x"].tolist() == [1.5e17, 2.5]


def test_dates_as_sas_and_stata_write_them():
    dates = read(b"day\n01JAN2020\n15feb2021:08:30:00\n")["day"]
    assert dates.tolist() == [pd.Timestamp("2020-01-01"), pd.Timestamp("2021-02-15 08:30")]
