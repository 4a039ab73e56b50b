"""Tables as laboratories and spreadsheets deliver them: what is used, and what is named as left out."""

import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from inline.errors import UserError
from inline.files.columns import select
from inline.files.feature_tables import read_features
from inline.files.lab_values import read_lab_values
from inline.files.tables import read_table
from tests.support import run, run_json


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="t.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"week {number}", number)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_each_column_is_used_or_named_with_the_cell_that_decided(saved):
    rows = (f"{n},{100 + n // 4},{n * n},{20 + n % 3},(1.{n % 2}),{f'piece {n}' if n else 0.2}," for n in range(12))
    table = read_table(saved("count,lot no,clock,fat,offset,bone,empty\n" + "\n".join(rows)))
    selection = select(table, table.columns, in_time_order=True)
    assert selection.used == ["fat", "offset"]
    assert selection.table.numbers("offset")[:2].tolist() == [-1.0, -1.1]
    assert selection.left_out == [
        "`bone` is mostly text, first on line 3: 'piece 1'",
        "`empty` is blank",
        "`count` counts the rows, from '0' on line 2",
        "`lot no` is named like an id or a time, from '100' on line 2",
        "`clock` only ever rises, as a clock or a counter does, from '0' on line 2",
    ]


@pytest.mark.parametrize(
    ("place", "row", "why"),
    [
        (0, ",%,kg", "line 2 holds units"),
        (2, "name,fat,weight", "line 4 repeats the header"),
        (4, "Average,21.5,3", "line 6 sums up other rows"),
        (4, "Max,23,5", "line 6 sums up other rows"),
        (4, "Standard deviation,1.3,1.8", "line 6 sums up other rows"),
        (4, ",86,12", "line 6 sums up other rows"),
    ],
)
def test_rows_that_are_no_measurements_are_named_and_left_out(saved, place, row, why):
    rows = ["a,20,1", "b,23,2", "c,21,4", "d,22,5"]
    rows.insert(place, row)
    table = read_features(saved("\n".join(["name,fat,weight", *rows])))
    assert table.values.tolist() == [[20, 1], [23, 2], [21, 4], [22, 5]]
    assert table.left_out[-1].startswith(why)


@pytest.mark.parametrize("cell", ["<0.1", "> 5", "12 kg", "500um", "ND"])
def test_a_column_of_numbers_with_signs_or_units_is_never_dropped(saved, cell):
    with pytest.raises(UserError, match=f"line 2: '{cell}' in `bone`"):
        read_lab_values(saved(f"id,fat,bone\nB1,20,{cell}\nC2,21,{cell}\nD3,22,0.3\n"))


@pytest.mark.parametrize(
    "text",
    [
        "count\n1\n0\n2\n3\n6\n",
        "id,fat\nA1,2.1\nB2,2.4\nC3,3.0\nE4,7.5\n",
        "operator,fat\nAnn,20\nAnn,21\nAnn,22\nMax,45\n",
        "id,flakiness index,iodine no.\nA1,12,60\nB2,14,61\n",
        "fat,defects\n" + "20,0\n21,0\n" * 6 + "20,1\n22,2\n",
    ],
)
def test_measurements_that_resemble_summaries_ids_or_clocks_are_kept(saved, text):
    table = read_table(saved(text))
    selection = select(table, table.columns, in_time_order=True)
    assert len(selection.table) == len(table)
    assert selection.used == [name for name in table.columns if name not in ("id", "operator")]


@pytest.mark.parametrize(
    ("cells", "words"), [(("#DIV/0!", "2", "3"), "not a number"), (("0.061", "7.4%", "3%"), r"0\.061 % or 6\.1 %")]
)
def test_a_first_row_that_is_unclear_is_refused_and_not_taken_for_units(saved, cells, words):
    with pytest.raises(UserError, match=f"line 2: .*{words}"):
        read_lab_values(saved("id,fat\nB1,{}\nC2,{}\nD3,{}\n".format(*cells)))


def test_values_beyond_what_can_be_measured_never_look_normal(saved):
    normal = saved("lead,cfu\n" + "".join(f"ND,{225 + 7 * n % 50}\n" for n in range(60)), "normal.csv")
    points = run_json("chart", saved("lead,cfu\nND,250\nND,>300\n9.5,250\n"), "--baseline", normal)
    assert [point["alarm"] for point in points] == [False, True, True]


def test_a_workbook_reads_as_its_csv(tmp_path, saved):
    rows = [
        [None, "Oven results"],
        [None, "Plant:", "North"],
        [None, "ID", "Moisture %", "Date"],
        [None, "B1", 4.125, datetime(2026, 3, 2)],
    ]
    rows += [[None, "C2", 7, datetime(2026, 3, 3)], [None, "D3", "1,5", datetime(2026, 3, 3)]]
    values = read_lab_values(workbook(tmp_path / "t.xlsx", rows, [["older"]]))
    assert values.entries == read_lab_values(saved("id,moisture %\nB1,4.125\nC2,7\nD3,1.5\n")).entries
    assert values.left_out[-1] == "only the sheet 'week 0' is read, and not week 1"
    assert values.left_out[0].startswith("`date` is mostly text, first on line 4: '2026-03-02")


@pytest.mark.parametrize(
    ("stored", "shown_as"), [(0.225, "0.0%"), (22.5, '0.0" %"'), (22.5, r"0.0\%"), ("22.5 %", "@")]
)
def test_a_per_cent_reads_as_it_is_shown(tmp_path, stored, shown_as):
    book = openpyxl.Workbook()
    book.active["B3"], book.active["C3"], book.active["B4"], book.active["C4"] = "id", "fat", "B1", stored
    book.active["C4"].number_format = shown_as
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").numbers("fat").tolist() == [22.5]


def test_fractions_under_a_per_cent_heading_are_refused_where_the_format_cannot_tell(tmp_path):
    cells = (
        'office:value-type="string" office:string-value="fat %"',
        'office:value-type="percentage" office:value="0.22"',
    )
    rows = "".join(f"<table:table-row><table:table-cell {cell}/></table:table-row>" for cell in cells)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="fat">{rows}</table:table>')
    with pytest.raises(UserError, match=r"0\.22 could mean 22 %"):
        read_table(tmp_path / "t.ods")


def test_a_broken_or_empty_workbook_is_refused(tmp_path, saved):
    with pytest.raises(UserError, match="truncated, damaged or not what its name says"):
        read_table(saved("a,b\n1,2\n", "t.xlsx"))
    with pytest.raises(UserError, match="no rows of data"):
        read_table(workbook(tmp_path / "empty.xlsx"))


def test_a_rise_from_below_what_can_be_measured_is_charted(tmp_path, saved):
    fat = np.random.default_rng(0).normal(22, 1, 200).round(2).tolist()
    normal = [["fat", "bone"], *([value, "<0.1" if n % 5 < 3 else 0.1 + n % 7 / 50] for n, value in enumerate(fat))]
    arguments = ("chart", saved("fat,bone\n22,<0.1\n22,9.5\n"), "--baseline", workbook(tmp_path / "n.xlsx", normal))
    assert [point["alarm"] for point in run_json(*arguments)] == [False, True]
    said = run(*arguments).stderr
    assert "'<0.1' and its like in `bone` count as their bounds" in said
    assert "This baseline catches one row that is" in said


@pytest.mark.parametrize("word", ["negative", "-", "0.1 U"])
@pytest.mark.parametrize("numbers_in_the_baseline", [0, 5])
def test_a_rise_from_a_word_is_never_passed_over(saved, word, numbers_in_the_baseline):
    lead = numbers_in_the_baseline * [0.2] + (40 - numbers_in_the_baseline) * [word]
    normal = saved("fat,lead\n" + "\n".join(f"{20 + n % 7},{own}" for n, own in enumerate(lead)), "normal.csv")
    with pytest.raises(UserError, match=f"(?=.*`lead`).*'{word}'"):
        run("chart", saved("fat,lead\n21,9.5"), "--baseline", normal)


def test_limits_codes_and_compact_dates_are_no_measurements(saved):
    rows = (f"s{n},2026030{1 + n % 2},{n % 3},{n % 5}.5-" for n in range(9))
    table = read_table(saved("name,made,operator,offset\nUSL,,,9\n" + "\n".join(rows) + "\nMittelwert,,,2"))
    selection = select(table, table.columns)
    assert (selection.used, selection.table.numbers("offset")[:2].tolist()) == (["offset"], [-0.5, -1.5])
    assert len(selection.table) == 9


@pytest.mark.parametrize("cell", ["#DIV/0!", "pending"])
def test_no_laboratory_value_is_lost_to_a_cell_that_holds_none(tmp_path, cell):
    rows = [["id", "moisture_pct", "d50_um"], ["A", cell, 700], ["B", 2.1, 710], ["C", cell, 705]]
    with pytest.raises(UserError, match=f"line 2.*{cell}"):
        read_lab_values(workbook(tmp_path / "oven.xlsx", rows))
