"""Missing words, dates, headers of numbers, and what pandas notes about a table."""

import numpy as np
import pandas as pd
import pytest

from pu_svm._app.io.batch import date_unit
from pu_svm.exceptions import InputError, InputWarning

TABLE = "id,a,b\n-9999,-9999.0,Refused\n2,5,-9999\n"


def test_the_message_offers_missing_which_works(load):
    with pytest.raises(InputError, match=r"line 2: .* set --missing Refused;"):
        load("t.csv", TABLE).numbers("b")
    rows = load("t.csv", missing=["refused", -9999])
    np.testing.assert_array_equal(rows.number_block("ab", ["", ""]), [[np.nan] * 2, [5, np.nan]])
    assert rows.keys("b").tolist() == ["", ""]
    assert rows.ids("id")[0] == rows.arrow("id")[0].as_py() == "-9999"


def test_missing_can_name_its_column(load):
    rows = load("t.csv", TABLE, missing="A=-9999")
    assert (rows.texts("a")[0], rows.texts("b")[1]) == ("", "-9999")


@pytest.mark.parametrize(
    ("code", "kind"), [(-999.9, "f4"), (-999.9, "f8"), (99, "i2"), (np.inf, "f8")]
)
def test_missing_in_typed_columns(load, code, kind):
    rows = load({"x": np.array([code, 1], kind)}, missing=code)
    np.testing.assert_array_equal(rows.numbers("x"), [np.nan, 1])


def days(rows):
    return rows.numbers("day", date_unit([rows], "day")).tolist()


DAYS = pd.to_datetime(["2019-04-19 13:00", "2019-05-02 00:00", "2020-12-30 00:00"])
EXPECTED = ((DAYS - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%Y", "%m-%d-%Y", "%Y/%m/%d", "%Y-%m-%d"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"),
        *("%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y-%m-%dT%H:%MZ"),
    ],
)
def test_dates_are_read_where_the_column_shows_their_order(load, form):
    expected = EXPECTED if "%M" in form else np.floor(EXPECTED)
    assert days(load({"day": DAYS.strftime(form).tolist()})) == pytest.approx(expected, abs=1e-9)


def test_an_unclear_order_is_named_and_can_be_set(load):
    unclear = {"day": ["01/02/1970", "03/02/1970"]}
    with pytest.raises(InputError, match=r"'01/02/1970' could be .* dmy or mdy.*--date-order"):
        days(load(unclear))
    with pytest.raises(InputError, match=r"row 1: .*--date-order"):
        load(unclear).numbers("day", "date")
    assert days(load(unclear, date_order="dmy")) == [31, 33]
    assert load(unclear).numbers("day", "date mdy").tolist() == [1, 60]
    with pytest.raises(InputError, match="'01/13/1970' is no date in the order"):
        days(load({"day": ["13/01/1970", "01/13/1970"]}))


def test_far_dates_are_days(load):
    far = np.array(["12000-01-01", "1500-01-01"], "datetime64[s]")
    assert days(load({"day": far})) == far.astype("datetime64[D]").astype(int).tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "header",
    [
        "id,2023,2022,2021",
        "town,2023,2022,2021",
        "town,1990,2005,2006",
        "town,2020,1990,2005",
        "town,2024-01,2024-02,2024-03",
        "id,7,3,5",
    ],
)
def test_a_header_of_years(load, header):
    rows = load("t.csv", f"{header}\nS1,0.5,0.7,0.1\nS2,0.2,0.3,0.9\n")
    assert (list(rows.columns), len(rows)) == (header.split(","), 2)


def test_a_header_of_numbers_alone_is_stated_as_a_guess(load, recwarn):
    with pytest.warns(InputWarning, match="line 1: guessed .* --no-header"):
        assert len(load("t.csv", "1,2,3,4,5\n7,1,8,2,8\n3,1,4,1,5\n")) == 2
    assert (len(load("t.csv", header=True)), len(load("t.csv", header=False))) == (2, 3)
    assert not recwarn


def test_years_in_rows_are_no_header(load):
    assert len(load("t.csv", "a1,1990,1995\na2,2001,1980\na3,1970,1970\n")) == 3


def test_an_open_quote_does_not_mislead_the_separator(load):
    lines = [
        f"{n};so, then;{chr(34) * (n == 4)}some words{', more' * (n % 9 == 0)};1" for n in range(99)
    ]
    with pytest.raises(InputError, match="line 6: a quote is opened"):
        load("t.csv", "\n".join(["id;title;abstract;label", *lines]))


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (pd.RangeIndex(2), ()),
        (pd.RangeIndex(10, 14, 2, name="case"), ("case",)),
        (pd.Index([0.5, 0.7]), ("__index_level_0__",)),
        (pd.Index(["a", "b"], name="x"), ("__index_level_0__",)),
        (
            pd.MultiIndex.from_arrays([["k", "p"], [0, 0]], names=["set", None]),
            ("set", "__index_level_1__"),
        ),
    ],
)
def test_an_index_in_any_form_is_known_as_one(load, tmp_path, index, names):
    frame = pd.DataFrame({"x": [1.5, 2.5], "code": pd.Categorical([3, 4])}, index)
    frame.to_parquet(tmp_path / "t.parquet")
    for rows in (load(frame), load("t.parquet")):
        assert (rows.index_names, list(rows.columns)) == (names, ["x", "code", *names])
        assert (rows.kind("code"), rows.numbers("x").tolist()) == ("category", [1.5, 2.5])
        for level, name in enumerate(names):
            assert rows.arrow(name).to_pylist() == index.get_level_values(level).tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row", ["0,pile.csv,279", "0,pile.csv,1", "0,1,2"])
def test_a_first_row_that_starts_at_zero_is_no_header(load, row):
    rows = load("t.csv", f",file,row\n{row}\n1,pile.csv,8\n2,pile.csv,5\n")
    assert (rows.has("row"), len(rows)) == (True, 3)


def test_the_decimal_mark_applies_to_the_text_of_a_frame(load):
    rows = load(pd.DataFrame({"a": ["1.234"], "b": pd.Categorical([1.234])}), decimal=",")
    assert rows.number_block("ab", ["", ""]).tolist() == [[1234, 1.234]]
