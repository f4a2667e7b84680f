import pyarrow as pa
import pytest

from pu_svm._io.writing import columns_needed, write_table
from pu_svm.exceptions import InputError, InputWarning

RIS = """Provider: a database

TY  - JOUR
T1  - Pores of the
membrane
AU  - Ash, A.
AU  - Birch, B.
N2  - First part.
N2  - Second part.
KW  - pores
ions
Y1  - 2019///
JF  - Pore Letters
DO  - https://doi.org/10.1000/Pore.1
UR  - https://pubmed.ncbi.nlm.nih.gov/123/
Z9  - a field of its own
ER  -

TY  - BOOK
TI  - No abstract
ER  -
"""
MEDLINE = """
PMID- 123
OWN - NLM
DP  - 2019 Mar
TI  - Pores of the
      membrane
LID - S01 [pii]
LID - 10.1000/Pore.1 [doi]
AB  - First part.
      Second part.
FAU - Ash, A.
AU  - Ash A
FAU - Birch, B.
AU  - Birch B
JT  - Pore Letters
MH  - pores
OT  - ions

PMID- 124
TI  - No abstract
"""
FIRST = {
    "title": "Pores of the membrane",
    "abstract": "First part. Second part.",
    "keywords": "pores; ions",
    "authors": "Ash, A.; Birch, B.",
    "year": "2019",
    "journal": "Pore Letters",
    "doi": "10.1000/Pore.1",
    "pmid": "123",
    "type": "JOUR",
    "url": "https://pubmed.ncbi.nlm.nih.gov/123/",
}


def first(rows):
    return {name: rows.texts(name)[0] for name in rows.columns if name != "ris"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["t.ris", "t.txt", "t.nbib"])
@pytest.mark.parametrize(
    "content",
    [RIS, RIS.replace("  -", " -"), RIS.replace("\n", "\r\n").encode("utf-16"), MEDLINE],
    ids=range(4),
)
def test_every_export_gives_the_same_columns(load, name, content):
    rows = load(name, content)
    assert (first(rows), len(rows), rows.is_references) == (FIRST, 2, True)
    assert rows.texts("abstract")[1] == ""


@pytest.mark.parametrize(("content", "kept"), [(RIS, "Z9  - a field of"), (MEDLINE, "OWN: NLM")])
def test_records_go_back_with_their_own_fields(load, tmp_path, content, kept):
    rows = load("in.txt", content)
    columns = {name: rows.arrow(name) for name in columns_needed("o.ris", rows.columns)}
    write_table(tmp_path / "o.ris", [pa.table({"rank": [1, 2]} | columns)])
    again = load("o.ris")
    assert (first(again), len(again)) == (FIRST, 2)
    assert kept in again.texts("ris")[0]
    assert again.texts("ris")[1].endswith("N1  - rank: 2")


def test_a_table_with_titles_becomes_records(load, tmp_path):
    table = {name.title(): [text, "x\nER  - \nTY  - JOUR"] for name, text in FIRST.items()}
    write_table(tmp_path / "o.ris", [pa.table(table)])
    assert (first(load("o.ris")), len(load("o.ris"))) == (FIRST, 2)
    with pytest.raises(InputError, match="a column 'title'"):
        write_table(tmp_path / "none.ris", [pa.table({"x": [1]})])
    assert not (tmp_path / "none.ris").exists()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("parts", [(RIS, MEDLINE), (MEDLINE, RIS), (RIS[:-1], RIS[22:])])
def test_exports_that_were_joined(load, parts):
    assert load("t.txt", "".join(parts)).texts("title").tolist()[::2] == [FIRST["title"]] * 2


def test_no_record_is_lost_in_silence(load):
    with pytest.warns(InputWarning, match="line (3|18): the record has no ER line"):
        assert len(load("t.ris", RIS.replace("ER  -\n", ""))) == 2
    with pytest.raises(InputError, match=r"line 3: .* does not start with a TY line"):
        load("t.ris", RIS.replace("TY  - BOOK\n", ""))


@pytest.mark.filterwarnings("ignore::pu_svm.exceptions.InputWarning")
@pytest.mark.parametrize(
    ("name", "n_records"),
    [
        *((f"{tool}.ris", 10) for tool in ("endnote", "rayyan", "scopus", "zotero")),
        ("pubmed.ris", 50),
        ("pubmed-set.nbib", 75),
        ("baseline.xlsx", 100),
        ("baseline_embase.xlsx", 10),
    ],
)
def test_real_exports(load, data_dir, name, n_records):
    rows = load(data_dir / "references" / name)
    assert len(rows) == n_records
    assert all(rows.texts("title"))
    assert sum(doi.startswith("10.") for doi in rows.texts("doi")) >= 0.8 * n_records


def test_a_wrapped_line_that_starts_with_er_does_not_end_the_record(load):
    rows = load(
        "t.ris", "TY  - JOUR\nAB  - Most were\nER - positive tumours.\nTI  - Pores\nER  - \n"
    )
    assert (rows.texts("abstract")[0], rows.texts("title")[0]) == (
        "Most were ER - positive tumours.",
        "Pores",
    )


def test_a_databases_own_column_names_become_fields(tmp_path):
    table = pa.table({"Article Title": ["Pores"], "Publication Year": ["2019"]})
    write_table(
        path := tmp_path / "t.ris", [table.select(columns_needed(path, table.schema.names))]
    )
    assert path.read_text().splitlines()[1:3] == ["TI  - Pores", "PY  - 2019"]


def test_text_that_sticks_to_an_er_ends_no_record(load):
    rows = load("t.ris", "TY  - JOUR\nAB  - One\nER  -{\nTY two\nTI  - Pores\nER  -\t\n")
    assert rows.texts("title").tolist() == ["Pores"]
