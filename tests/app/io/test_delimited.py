import bz2
import csv
import gzip
import io
import lzma
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pu_svm._app.io import cells, tables
from pu_svm._app.io.limits import MAX_COLUMNS
from pu_svm._app.io.readers import delimited
from pu_svm._base.source import Source
from pu_svm.exceptions import InputError, InputWarning

CLEAN = "name,size,count\nZoë,1234.5,3\nAl,-0.25,4\nBo,7,\n"
SEMICOLONS = "name;size;count\nZoë;1.234,5;3\nAl;-0,25;4\nBo;7;\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory, chunks_of):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="t.csv", **options):
        chunks = chunks_of(folder / name, content, **options)
        return chunks[0] if len(chunks) == 1 else chunks

    return read


SAME_TABLE = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "windows": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "title": "Sizes, as of May\n\n" + CLEAN,
    "padded title": "Sizes,,\n,,\nExported:,2024-01-02,\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "padding": CLEAN.replace(",", " ,  "),
    "quotes": '"name" , "size","count"\n"Zoë", "1,234.5" ,"3"\n"Al","-0.25","4"\n"Bo","7",""\n',
    "trailing separators": CLEAN.replace("\n", ",\n").replace("count,", "count"),
    "upper case": CLEAN.replace("name,size", "NAME,Size"),
    "joined files": CLEAN.replace("Al", "\ufeffname,size,count\nAl"),
    "totals": CLEAN + "Total,1241.25,7\n",
    "accounting": CLEAN.replace("-0.25", "(0.25)").replace("7,", "7,#N/A"),
}


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_as_people_save_it(read, form):
    rows = read(SAME_TABLE[form])
    assert rows.texts("name").tolist() == ["Zoë", "Al", "Bo"]
    assert rows.numbers("size").tolist() == [1234.5, -0.25, 7]
    np.testing.assert_array_equal(rows.numbers("count"), [3, 4, np.nan])
    assert rows.row.tolist() == [1, 2, 3]


@pytest.mark.parametrize("form", ["title", "padded title", "windows", "joined files", "totals"])
def test_nothing_is_left_out_or_guessed_in_silence(read, form):
    with pytest.warns(InputWarning, match=r"t\.csv"):
        read(SAME_TABLE[form])


@pytest.mark.parametrize(
    ("content", "named", "n_rows"),
    [
        ("1.5,2,g\n2.5,3,h\n", False, 2),
        ("Letter,1,2,3,4\nT,2,8,3,5\nI,5,12,3,7\n", True, 2),
        ("0,1,2\n0.5,0.1,0.7\n0.2,0.3,0.9\n", True, 2),
        ("0,1\n1,1\n0,0\n", False, 3),
        ("town,2019,2020\nAa,5,6\nBb,7,9\n", True, 2),
        (",x,y\n0,0.5,1\n1,0.7,2\n", True, 2),
        ("Aa,,\nBb,2,3\nCc,4,5\n", False, 3),
        ("ham\tsee you\nspam\twin now\nham\tok\n", False, 3),
        ("id\ttext\nA1\tsee you\nA2\twin now\n", True, 2),
        ("A0\thello\nA1\tsee you\nA2\twin now\n", False, 3),
        ("1,5;2,5\n3,5;4,5\n", False, 2),
        ("1 2.5  3\n4 5.5  7\n", False, 2),
    ],
)
def test_header_is_told_from_data(read, content, named, n_rows):
    rows = read(content)
    assert (rows.named, len(rows)) == (named, n_rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [
        ",file,row,title,abstract,verdict\na,p.csv,x,text,b,yes\nb,p.csv,2,c,d,\nc,p.csv,3,c,d,\n",
        ",title,summary\nash,Pores,None yet\n" + "k,Ions,a text that has very many words\n" * 2,
        "name,city,kind,\nAnn,Paris,,\nBob,Rome,text,a note\nCid,Oslo,a,\n",
    ],
)
def test_a_header_with_a_blank_is_no_title(read, content):
    rows = read(content)
    assert rows.line.tolist() == [2, 3, 4]


def test_a_title_of_nearly_full_width_is_no_header(read):
    with pytest.warns(InputWarning, match="1 line above"):
        assert list(read("Sales,North,Draft,\nw,x,y,z\n1,2,3,4\n5,6,7,9\n").columns) == [*"wxyz"]


def test_unnamed_columns_in_front_are_an_index(read):
    assert read(",,x,\n7,0.5,1,\n7,0.25,2,\n").index_names == ("column1", "column2")


def test_header_can_be_set(read):
    assert len(read("a,b\n1,2\n", header=False)) == 2
    assert list(read("7,3\n1,2\n", header=True).columns) == ["7", "3"]


def test_row_names_as_r_writes_them(read):
    with pytest.warns(InputWarning, match="row names"):
        rows = read('"x","y"\n"r1",1,2\n"r2",3,4\n"r3",5,6\n')
    assert rows.numbers("x").tolist() == [1, 3, 5]


def test_repeated_names_keep_both_columns(read):
    with pytest.warns(InputWarning, match="several columns"):
        assert list(read("x,x\n1,2\n").columns) == ["x", "x (2)"]


def test_stray_quotes_swallow_no_rows(read):
    texts = ['"open', "plain", 'closed"', '"said" he', '5" nail']
    rows = read("".join(f"ham\t{text}\n" for text in texts), "t.tsv")
    assert rows.texts("column2").tolist() == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n3\n5,6\n", "line 3: found 1 cell where the table has 2"),
        ("a,b\n1,2\n3,4,5\n5,6\n", "line 3: found 3 cells"),
        ("1,2\n3,4,5\n5,6,7\n", "line 1: found 2 cells"),
        ('a,b\n1,2\n3,"x\n5,6\n', "line 3: a quote is opened and not closed"),
        ('a,b\n1,2\n3,"1,234"\n', "line 3: '1,234' in column 'b' .* --decimal"),
        ("a;b\n1;2\n3;1.234\n", "line 3: '1.234' in column 'b' .* --decimal"),
        ("a,b\n1,2\n3,1_0\n", "line 3: '1_0' in column 'b' is not a number"),
        ("a,b\n1,2\n3,inf\n", "line 3: 'inf' in column 'b' is not finite"),
        ("a,b\n", "no data rows"),
        ("", "no data rows"),
        ("," * MAX_COLUMNS + "1\n", "line 1: more columns than the limit"),
        (bytes(range(256)), "not text"),
    ],
    ids=range(12),
)
def test_doubt_is_refused_with_its_place(read, content, message):
    with pytest.raises(InputError, match=rf"t\.csv.*{message}"):
        read(content).numbers("b")


def test_options_settle_doubt(read):
    assert read("a;b\n3;1.234\n", decimal=",").numbers("b").tolist() == [1234]
    assert read("a,b\nдым,1\n".encode("cp1251"), encoding="cp1251").texts("a").tolist() == ["дым"]


def test_chunks_number_their_rows_on(read, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK_ROWS", 2)
    chunks = read("a,b\n" + "1,2\n\n" * 5)
    assert [rows.row.tolist() for rows in chunks] == [[1, 2], [3, 4], [5]]
    assert chunks[2].line.tolist() == [10]


def test_prose_is_one_document_a_line(read):
    documents = ["Well, this is the first of them", "Second", "And a third, longer, one"]
    assert read("\n\n".join(documents), "t.txt").texts("text").tolist() == documents


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1\u00a0234,5", (1234.5, "")),
        ("1'234.5", (1234.5, "")),
        ("1,234,567", (1234567, "")),
        ("12,34,567", (1234567, "")),
        ("\u22125", (-5, "")),
        ("5-", (-5, "")),
        ("\uff11\uff12", (12, "")),
        ("1,5E+03", (1500, "")),
        ("-$3.50", (-3.5, "$")),
        ("12 kg", (12, "kg")),
        ("12%", (12, "%")),
        ("1.2.3", None),
        ("31.01.2024", None),
        ("10-19", None),
        ("--5", None),
    ],
)
def test_numbers_as_people_write_them(cell, number):
    assert cells.split_number(cell) == number


@settings(max_examples=150)
@given(
    st.lists(st.text('ab ,;"\né', max_size=8).map(str.strip), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(read, texts, delimiter):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([("n", "text"), *enumerate(texts)])
    assert read(stream.getvalue()).texts("text").tolist() == texts


@settings(max_examples=300)
@given(st.text('a1.,;\t "\r\n:', max_size=30), st.sampled_from(["t.csv", "t"]))
def test_any_text_gives_even_columns_or_an_input_error(read, text, name):
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        try:
            rows = read(text, name)
        except InputError:
            return
    assert {len(column) for column in rows.columns.values()} == {len(rows)}


@pytest.mark.parametrize(
    ("name", "n_rows", "n_columns", "named"),
    [
        ("swissprot/P", 2453, 1, True),
        ("swissprot/Q", 348, 1, True),
        ("swissprot/N", 4558, 1, True),
        ("a9a-train.libsvm", 32561, 1, True),
        ("a9a-test.libsvm", 16281, 1, True),
        ("w8a.libsvm", 49749, 1, True),
        ("r8-train.tsv", 5485, 2, False),
        ("sms-spam.tsv", 5574, 2, False),
        ("spambase.csv", 4601, 58, True),
        ("magic04.csv", 19020, 11, False),
        ("letter.csv", 20000, 17, True),
        ("pendigits-train.csv", 7494, 17, True),
        ("usps-train.csv.gz", 7291, 257, False),
        ("bradypus.csv.gz", 1116, 15, True),
    ],
)
@pytest.mark.filterwarnings("error")
def test_real_files_are_read_as_they_are(chunks_of, data_dir, name, n_rows, n_columns, named):
    chunks = chunks_of(data_dir / name)
    assert (chunks[-1].row[-1], len(chunks[0].columns), chunks[0].named) == (
        n_rows,
        n_columns,
        named,
    )


@pytest.mark.parametrize("header", ["a,b,c,d,name\n", ""])
@pytest.mark.parametrize("cell", ["sp|P1|X_HUMAN", "Mozilla (X11; Linux)"])
def test_another_separator_inside_the_cells_splits_nothing(read, header, cell):
    rows = read(header + "".join(f"{k}.5,2.5,3,4,{cell}\n" for k in range(20)))
    assert rows.texts([*rows.columns][-1]).tolist() == [cell] * 20


@pytest.mark.parametrize(
    ("separator", "cell"), [(",", "moss;fern;wall;brick"), ("\t", "A1,B2,C3,D4"), (";", "a|b|c")]
)
def test_a_column_of_lists_stays_whole(read, separator, cell):
    rows = read(f"id{separator}list\n" + "".join(f"r{k}{separator}{cell}\n" for k in range(30)))
    assert rows.texts("list").tolist() == [cell] * 30


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_short_table_of_signs_is_not_taken_for_utf_16(read, encoding):
    assert read("id,price\n£5,½\n£6,¼\n".encode(encoding)).texts("id").tolist() == ["£5", "£6"]


def test_a_column_that_contradicts_the_decimal_mark_is_refused(read):
    with pytest.raises(InputError, match=r"line 3: '1.2345' in column 'b' .* --decimal"):
        read("a;b\n1;1.234\n3;1.2345\n", decimal=",").numbers("b")


@pytest.mark.parametrize("text", ['say "hi", twice', '"all"', 'one\nand "two"', 'a \\ and "b"'])
def test_quotes_may_be_escaped_with_a_backslash(load, text):
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    rows = load("t.csv", f'id,text,x\n1,"{escaped}",2\n2,"plain",3\n3,"C:\\",4\n')
    assert rows.texts("text").tolist() == [text, "plain", "C:\\"]


@pytest.mark.parametrize("units", [",,-,-", ",,kg,cm", "-,(name),[kg],%"])
def test_a_row_of_units_is_left_out(load, units):
    with pytest.warns(InputWarning, match="line 2: left out the row of units"):
        rows = load("t.csv", f"id,kind,mass,size\n{units}\n1,a,2.5,3\n2,b,4,5\n3,a,1,7\n")
    assert rows.numbers("mass").tolist() == [2.5, 4, 1]


@pytest.mark.parametrize("first", [",,NA,NA", ",b,-,-", "7,,kg,cm", ",,,-"])
def test_a_first_row_with_gaps_is_no_row_of_units(load, first):
    assert len(load("t.csv", f"id,kind,mass,size\n{first}\n1,a,2.5,3\n2,b,4,-\n3,a,1,7\n")) == 4


def test_the_search_for_a_closing_quote_gives_up(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINES_IN_CELL", 50)
    (tmp_path / "t.csv").touch()
    lines = enumerate(['1,"\n', *["1,2\n"] * 999], 1)
    with pytest.raises(InputError, match="line 1: a quote is opened and not closed"):
        next(delimited.split_records(Source(tmp_path / "t.csv"), lines, ","))
    assert next(lines)[0] < 60
