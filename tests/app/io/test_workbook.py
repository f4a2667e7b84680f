import datetime
import re
import zipfile

import numpy as np
import openpyxl
import pytest
import xlwt

from pu_svm._app.io.data_file import open_files
from pu_svm._app.io.options import ReadOptions
from pu_svm._app.io.readers import workbook
from pu_svm.exceptions import InputError, InputWarning

ROWS = [
    ["id", "size", "flag", "day", "note"],
    ["007", 1.234, True, datetime.date(2024, 1, 31), "one\ntwo"],
    [8, 2, False, datetime.datetime(2024, 2, 1, 12), None],
]


@pytest.fixture
def save(tmp_path):
    def save(name="t.xlsx", **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.sheet_state = "hidden" if title == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / name)
        return tmp_path / name

    return save


def rewrite(path, changes):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (parts | {n: f(parts.get(n)) for n, f in changes.items()}).items():
            archive.writestr(name, content)
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"delimiter": ";"}])
def test_cells_keep_their_meaning(load, save, options):
    rows = load(save("no extension", hidden=[[1]], data=ROWS, empty=[]), **options)
    assert rows.texts("id").tolist() == ["007", "8"]
    assert rows.numbers("size").tolist() == [1.234, 2]
    assert (rows.kind("flag"), rows.numbers("flag").tolist()) == ("boolean", [1, 0])
    assert rows.numbers("day", "date").tolist() == [19753, 19754.5]
    assert rows.texts("note").tolist() == ["one\ntwo", ""]


def test_titles_margins_and_totals(load, save):
    table = [[], ["Sizes"], [], ["name", "size"], ["a", 1], ["b", "oops"], ["Total", 1]]
    with pytest.warns(InputWarning, match="above the table|totals"):
        rows = load(save(data=[[None, *row] for row in table]))
    assert rows.texts("name").tolist() == ["a", "b"]
    with pytest.raises(InputError, match="line 6: 'oops'"):
        rows.numbers("size")


def test_the_choice_of_sheet_is_stated_and_can_be_made(load, save):
    path = save(notes=[["Read me"]], first=ROWS, Second=[["x"], [1.5], [2.5]])
    with pytest.warns(InputWarning, match="read the sheet 'first', and not 'notes', 'Second'"):
        assert load(path).has("id")
    for sheet in ("second", 3, "3"):
        np.testing.assert_array_equal(load(path, sheet=sheet).numbers("x"), [1.5, 2.5])
    with pytest.raises(InputError, match="no sheet 'third'; its sheets: 'notes', 'first'"):
        load(path, sheet="third")


SHEET = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda xml: xml + b" " * 2**25, "unpacks to 32 MiB, past the limit"),
        (lambda xml: xml.replace(b'r="B3"', b'r="XFD1048576"'), "spans more than the limit"),
        (lambda xml: xml.replace(b'r="B3"', b"r = 'xfd1048576'"), "spans more than the limit"),
        (
            lambda xml: (
                re.sub(rb' r="[A-Z]+\d"', b"", xml)
                .replace(b'row r="3"', b'row r="1048576"')
                .replace(b"<c ", b"<c/>" * 50 + b"<c ")
            ),
            "spans more than the limit",
        ),
        (lambda xml: xml[:-200], "cannot be read as a workbook"),
    ],
    ids=["padding", "far cell", "far cell, spelt oddly", "far row", "cut"],
)
def test_bombs_and_damage_are_refused(load, save, change, message):
    with pytest.raises(InputError, match=message):
        load(rewrite(save(data=ROWS), {SHEET: change}))


def test_one_long_text_in_many_cells_is_refused(load, tmp_path, monkeypatch):
    import xlsxwriter

    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 2**20)
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["long " * 6000] * 50)
    with pytest.raises(InputError, match="has text past the limit"):
        load("t.xlsx")


def test_each_path_can_name_its_sheet(save):
    path = save(known=[["x"], [1]], pile=[["x"], [2], [3]])
    files = open_files([f"{path}:{sheet}" for sheet in ("Pile", "known", 2)], ReadOptions(sheet=1))
    assert [len(next(file.chunks())) for file in files] == [2, 1, 2]
    assert files[0].identity == files[2].identity != files[1].identity
    assert next(files[1].chunks()).file == f"{path}:known"


def test_parts_may_be_named_with_backslashes(load, save, tmp_path):
    with zipfile.ZipFile(save(data=ROWS)) as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name.replace("/", "\\"), old.read(name))
    assert len(load("b.xlsx")) == 2


def test_a_sheet_past_the_limit_does_not_stop_another(load, save):
    path = save(data=ROWS, notes=[["end"]])
    rewrite(path, {"xl/worksheets/sheet2.xml": lambda xml: xml.replace(b'r="A1"', b'r="Z1048576"')})
    assert len(load(path, sheet=1)) == 2
    with pytest.warns(InputWarning, match="and not 'notes'"):
        assert len(load(path)) == 2
    with pytest.raises(InputError, match="the sheet 'notes' spans more than the limit"):
        load(path, sheet="notes")


def test_an_xls_workbook_reads_as_the_same_xlsx_does(load, save, tmp_path):
    book, as_date = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    book.add_sheet("about").write(0, 0, "A line of copyright")
    sheet = book.add_sheet("data")
    for row, values in enumerate(ROWS):
        for column, value in enumerate(values):
            sheet.write(row, column, value, *[as_date] * isinstance(value, datetime.date))
    book.save(tmp_path / "t.xls")
    assert dict(load("t.xls:data").columns) == dict(load(save(data=ROWS)).columns)
    with pytest.raises(InputError, match=r"cut\.xls: cannot be read as a workbook"):
        load("cut.xls", (tmp_path / "t.xls").read_bytes()[:700])
