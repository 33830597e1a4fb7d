"""Which rows of a sheet are names, and which are cases."""

import io

import numpy as np
import pandas as pd
import pytest

import seldonian_core as sc
from seldonian_core.data.reading.files import read_content
from seldonian_core.data.reading.options import ReadingQuestion, ReadOptions

RNG = np.random.default_rng(0)
STUDENTS = pd.DataFrame(
    {
        "id": np.arange(101, 161),
        "sex": RNG.choice(["female", "male"], 60),
        "school": RNG.choice(["north", "south"], 60),
        "test": RNG.integers(400, 800, 60),
        "gpa": RNG.integers(100, 400, 60) / 100,
    }
)
NAMES, BODY = STUDENTS.to_csv(index=False, lineterminator="\n").split("\n", 1)
GPA, TEST = STUDENTS["gpa"].sum(), STUDENTS["test"].sum()
QUESTIONS = "Response ID,What is your sex?,Where did you study?,What was your score?,What is your GPA?\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(5)) + "\n"


def read(text, **options):
    return sc.read_table(io.BytesIO(text.encode()), **options)


def german(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        "Admissions report;Exported:;31.01.2024;;\n" + german(f"{NAMES}\n{BODY}"),
        f"Admissions,Exported:,2024-01-31,By:,Ann\n{NAMES}\n{BODY}",
        f"Admissions,Year,2024,Term,1\n{NAMES}\n{BODY}",
        f",About the student,,Results,Later\n{NAMES}\n{BODY}",
        f"{NAMES}\n{BODY},,,{TEST},{GPA:.2f}\n",
        f"{NAMES}\n{BODY},,,,{GPA:.0f}\n",
        f'{NAMES}\n{BODY}\n,All,,"{TEST:,}",{GPA / 60:.2f}\n',
        german(f"{NAMES}\n{BODY}Итого,,,{TEST},{GPA:.2f}\n"),
        f"{NAMES}\n{QUESTIONS}{IMPORT_IDS}{BODY}",
        f"{NAMES}\n,Response,Response,Open-Ended Response,Open-Ended Response\n{BODY}",
        f"{NAMES}\n,,,-,-\n{BODY}",
        f"{NAMES}\n{BODY}".replace(",", " "),
        STUDENTS.to_string(index=False),
        STUDENTS.set_axis(range(1, 61)).to_csv(sep=" ", index_label=False),
        f"{NAMES}\n{BODY},Average,,600,2.5\n",
        "# Admissions\n" + STUDENTS.to_csv(sep=" ", index=False, quoting=2),
    ],
    ids=lambda text: text[:20] + text[-12:],
)
def test_only_the_cases_are_read(text):
    pd.testing.assert_frame_equal(read(text), STUDENTS)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (f"{NAMES}\n{QUESTIONS}{BODY}", 2),
        (f"{NAMES}\n,,,points,out of four\n{BODY}", 2),
        (f"{NAMES}\n{BODY},,,{TEST / 60:.2f},{GPA / 60:.2f}\n", 62),
    ],
    ids=["questions", "units", "averages"],
)
def test_a_doubtful_row_is_asked_about(text, row):
    with pytest.raises(ReadingQuestion, match=rf"Row {row} .*skip_rows=\[{row}\]") as asked:
        read(text)
    pd.testing.assert_frame_equal(read(text, skip_rows=[row]), STUDENTS)
    assert list(asked.value.answers.values()) == [ReadOptions(skip_rows=(row,)), ReadOptions(keep_rows=(row,))]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (f"{NAMES}\n{BODY}Mean,,,600,2.5\nSD,,,115,0.8\n", (62, 63)),
        (f"{NAMES}\n{BODY},,,{TEST},{GPA:.2f}\n,,,60,60\n", (62, 63)),
        (f"{NAMES}\nTotal,all,all,{TEST},{GPA:.2f}\n{BODY}", (2,)),
        (
            f"{NAMES}\n{BODY}".replace("\n121,", "\nNorth Total,,,9,9\n121,").replace(
                "\n141,", "\nSubtotal,,,9,9\n141,"
            ),
            (22, 43),
        ),
        (f"{NAMES}\n{BODY}161,male,north,{TEST},3\n", (62,)),
    ],
    ids=["spread", "counts", "on top", "subtotals", "by chance"],
)
def test_rows_of_statistics_are_asked_about_together(text, rows):
    with pytest.raises(ReadingQuestion) as asked:
        read(text)
    assert list(asked.value.answers.values()) == [ReadOptions(skip_rows=rows), ReadOptions(keep_rows=rows)]
    pd.testing.assert_frame_equal(read(text, skip_rows=rows), STUDENTS)
    assert len(sc.read_table(io.StringIO(text), keep_rows=rows, text="id")) == 60 + len(rows)


def test_a_total_may_be_rounded_and_a_case_may_be_called_total():
    assert len(read("name,gpa\n" + "Ann,2.52\n" * 30 + ",76\n")) == 30
    assert len(read("film,year,stars\nTotal Recall,1990,\n" + "Up,2009,\nJaws,1975,4\n" * 5)) == 11
    assert len(read("sex,year,n\n" + "Total,2020,9\nMale,2020,4\nFemale,2020,5\n" * 5)) == 15


def test_a_survey_of_only_words_loses_its_extra_names():
    names, asked, body = "a,b,c,d,e\n", "Who?,Why?,How?,When?,Where?\n", "p,q,r,s,t\nu,v,w,x,y\n" * 10
    assert len(read(names + asked + IMPORT_IDS + body)) == 20
    with pytest.raises(ReadingQuestion, match=r"skip_rows=\[2\]"):
        read(names + asked + body)


def test_a_case_that_looks_like_a_total_can_be_kept():
    assert read(f"{NAMES}\n{BODY}161,male,north,{TEST},3\n", keep_rows=[62])["test"].iloc[-1] == TEST
    assert len(read(f"{NAMES}\n{BODY}161,male,north,{TEST * 2},3\n")) == 61
    assert read("x\n1\n2\n3\n6\n")["x"].tolist() == [1, 2, 3, 6]


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "?,male,north,?,2.5\n" + BODY,
        "NA,male,north,NA,NA\n" + BODY,
        ",male,north,,\n" + BODY,
        "1,2,3\n4,1,7\n2,2,9\n",
        "0,1\n1,1\n0,0\n0,1\n1,0\n",
        "vhigh,small,unacc\nvhigh,med,unacc\nlow,small,acc\nlow,big,acc\nmed,big,good\n",
        "2024-01-31,Ann\n2024-02-01,Bob\n2024-02-02,Cy\n",
        "1.5\n2.5\n3.25\n",
        '18.0   8   307.0\t"chevrolet malibu"\n15.0   8   350.0\t"buick skylark 320"\n9.5    4    97.0\t"ford"\n',
    ],
    ids=lambda text: text[:12],
)
def test_a_file_with_no_names_is_asked_about_and_keeps_its_first_row(text):
    with pytest.raises(ReadingQuestion, match="names_row=0"):
        read(text)
    table, spaced = read(text, names_row=0), "\t" in text
    assert table.shape == (text.count("\n"), 4 if spaced else text.split("\n")[0].count(",") + 1)
    assert table.columns[0] == "column_1"


@pytest.mark.parametrize("names", ["country,1990,2000,2010", "country,2024-01,2024-02,2024-03", "country,0,1,2"])
def test_years_and_months_can_be_names(names):
    assert list(read(f"{names}\nPeru,5.5,6,7\nChad,3,4.5,8\n")) == names.split(",")


def test_the_row_of_names_can_be_chosen():
    assert read("a,b\nc,d\ne,f\ng,h\n", names_row=2).to_dict("list") == {"c": ["e", "g"], "d": ["f", "h"]}
    for row, cause in ((9, "Row 9 is empty"), (-1, "from 1"), ("2", "from 1"), (4, "no table")):
        with pytest.raises(sc.InputError, match=cause):
            read("a,b\nc,d\ne,f\ng,h\n", names_row=row)


def test_the_first_lines_show_no_case():
    reading = read_content(f"Admissions\n\n{NAMES}\n{BODY}".encode(), "t.csv")
    case = ("(number)", "(text)", "(text)", "(number)", "(number)")
    assert (reading.names_row, reading.first_lines) == (3, (("Admissions",), (), tuple(STUDENTS), *[case] * 4))


@pytest.mark.parametrize("separator", ["\t", ";", "|"])
@pytest.mark.parametrize("name", ["name", "last, first"])
def test_commas_in_the_cells_of_two_columns_separate_nothing(separator, name):
    cells = {name: ["Lee, Ann", "Roy, Bo", "Kim, Cy"], "home": ["Ulm, BW, DE", "Rye, NY, US", "Ayr, SC, UK"]}
    assert read(pd.DataFrame(cells).to_csv(sep=separator, index=False)).to_dict("list") == cells


@pytest.mark.parametrize(
    "cells", [["full name", "Ann Lee", "Bo Roy"], ["address", "12 High St", "3 Low Rd"], ["due on", "31 Jan 2024"]]
)
def test_spaces_in_the_cells_of_one_column_separate_nothing(cells):
    table = read("\n".join(cells))
    assert (list(table), len(table)) == (cells[:1], len(cells) - 1)


def test_one_column_of_decimal_commas():
    assert read("pay\n1,5\n2\n-1.000,25\n")["pay"].tolist() == [1.5, 2, -1000.25]


def test_a_survey_of_words_alone_loses_its_second_row_of_names():
    answers = "".join(f"{'yes' if row % 2 else 'no'},{'often' if row % 3 else 'never'}\n" for row in range(30))
    table = read_content(f"Do you cycle?,How often?\nResponse,Response\n{answers}".encode(), "survey.csv").table
    assert len(table) == 30
